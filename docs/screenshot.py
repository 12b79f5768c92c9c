"""Photograph the demo for the README: `python -m docs.screenshot [DEMO_DIR]`.

It works on a copy of that folder, or on a new shop.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.browser import FLAGS, USER_AGENT
from tests.demo.server import Demo

TARGET = Path(__file__).parent / "images" / "shop.png"


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        (Demo(sys.argv[1]).copy(folder) if sys.argv[1:] else Demo(folder)).serving() as demo,
        sync_playwright() as driver,
    ):
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page = browser.new_page(viewport={"width": 1280, "height": 915}, user_agent=USER_AGENT)
        page.goto(f"{demo.url}/demo/shoppers/")
        page.get_by_role("button", name="The home baker").click()
        page.wait_for_url(f"{demo.url}/", wait_until="networkidle")
        page.screenshot(path=TARGET)


if __name__ == "__main__":
    main()
