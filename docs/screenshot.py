"""Photograph the demo for the manual: `python -m docs.screenshot shop|admin [DEMO_DIR]`.

It works on a copy of that folder, or on a new shop.
"""

import io
import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

from tests.admin.walking import Walker
from tests.browser import FLAGS, USER_AGENT
from tests.demo.server import Demo

IMAGES = Path(__file__).parent / "images"
HEIGHTS = {"overview": 622, "preview": 760, "person": 470, "evaluation": 470}


def photograph(walker: Walker, name: str) -> None:
    content = walker.page.locator("#content").bounding_box()
    clip = content | {"height": min(content["height"], HEIGHTS[name])}
    picture = Image.open(io.BytesIO(walker.page.screenshot(clip=clip))).convert("RGB")
    small = picture.quantize(128, Image.Quantize.MAXCOVERAGE, kmeans=3, dither=Image.Dither.NONE)
    small.save(IMAGES / f"admin-{name}.png", optimize=True)


def shop(demo: Demo, page: Page) -> None:
    page.set_viewport_size({"width": 1280, "height": 915})
    page.goto(f"{demo.url}/demo/shoppers/")
    page.get_by_role("button", name="The home baker").click()
    page.wait_for_url(f"{demo.url}/", wait_until="networkidle")
    page.screenshot(path=IMAGES / "shop.png")


def admin(demo: Demo, page: Page) -> None:
    page.set_viewport_size({"width": 1320, "height": 1000})
    page.set_default_timeout(300_000)
    walker = Walker(demo, page)
    for name, path in walker.sights().items():
        walker.open(path)
        photograph(walker, name)
    walker.open(f"evaluation/add/?placement={walker.id_of('placement', 'others-also-bought')}")
    for rival in ("bought-together", "content"):
        page.get_by_label(rival, exact=True).check()
    walker.press("Start")
    photograph(walker, "evaluation")


def main(what: str, source: str = "") -> None:
    visit = {"shop": shop, "admin": admin}[what]
    with (
        tempfile.TemporaryDirectory() as folder,
        (Demo(source).copy(folder) if source else Demo(folder)).serving() as demo,
        sync_playwright() as driver,
    ):
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        visit(demo, browser.new_page(user_agent=USER_AGENT))


if __name__ == "__main__":
    main(*sys.argv[1:])
