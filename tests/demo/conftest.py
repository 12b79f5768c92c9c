from tests.browser import browser, page  # noqa: F401
from tests.demo.server import built_demo, demo  # noqa: F401
