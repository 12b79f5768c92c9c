"""Real Chromium for tests: `from tests.browser import browser, page` in a conftest.py."""

import os
import shutil

import pytest

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# Headless Chromium names itself as such, and tracking drops it as a bot.
USER_AGENT = (
    "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/140.0.0.0 Safari/537.36"
)


@pytest.fixture(scope="module")
def browser():
    """Per module, because Playwright's event loop would break async tests that come later."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (path := os.environ.get("CHROMIUM") or shutil.which("chromium")):
        pytest.skip("Chromium is not on PATH, and CHROMIUM does not name it")
    with pytest.MonkeyPatch.context() as patch, playwright.sync_playwright() as driver:
        # Django takes that event loop for a sign that the test is async code.
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        chromium = driver.chromium.launch(
            executable_path=path, args=[*FLAGS, f"--user-agent={USER_AGENT}"]
        )
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A page in a fresh profile. An uncaught error in a script fails the test."""
    context = browser.new_context()
    context.set_default_timeout(15_000)
    errors = []
    context.on("weberror", lambda error: errors.append(error.error))
    yield context.new_page()
    context.close()
    assert not errors
