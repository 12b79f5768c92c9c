"""A merchandiser's day on the demo, in a real browser."""

import csv
import time

import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.admin.walking import Walker

pytestmark = pytest.mark.slow


@pytest.fixture
def walker(demo, page):
    page.set_default_timeout(120_000)  # a build runs while the page waits
    return Walker(demo, page)


def test_from_a_new_strategy_to_the_shop_and_back(demo, page, walker):
    url, bicycle = demo.product(kind="Bicycles")
    _, helmet = demo.product(kind="Helmets")

    def in_the_shop():
        page.goto(url)
        return page.locator("[data-placement=similar-items] .name").all_inner_texts()

    at_first = in_the_shop()
    walker.open("strategy/add/")
    page.get_by_role("link", name="price", exact=True).click()
    page.get_by_label("Name").fill("same-price")
    page.get_by_label("Tolerance").fill("0")
    walker.press("Save and continue editing")
    assert "greater than 0" in page.locator(".field-param_tolerance").inner_text()
    page.get_by_label("Tolerance").fill("0.1")
    walker.press("Save and continue editing")

    page.get_by_role("link", name="Try it").click()
    page.get_by_label("Placement", exact=True).select_option(label="similar-items")
    walker.pick("items", bicycle)
    walker.press("Show")
    walker.press("Run a trial")
    now, tried = (
        c.locator("li strong").all_inner_texts() for c in page.locator(".recs-section").all()
    )
    assert now[:4] == at_first[:4] != tried[:4]

    walker.press("Use in this placement")
    assert "A build is needed" in page.locator(".recs-notice").inner_text()
    assert in_the_shop() == at_first
    page.go_back()
    walker.press("Build now")
    assert in_the_shop()[:4] == tried[:4]

    walker.open("rule/add/")
    page.get_by_label("Name").fill("Helmets first")
    page.get_by_label("Action").select_option("pin")
    assert page.get_by_label("Position").is_visible()
    assert not page.get_by_label("Strength").is_visible()
    walker.pick("target", helmet)
    page.locator("#id_placement").select_option(label="similar-items")
    walker.press("Save")
    assert in_the_shop()[:3] == [helmet, *[name for name in tried if name != helmet][:2]]

    walker.open("run/")
    walker.press("Roll back to build 1")
    assert "paused" in page.locator("#recs-body").inner_text()
    assert in_the_shop()[1:3] != tried[:2]

    walker.open("audience/")
    walker.pick("item", bicycle)
    page.get_by_label("People", exact=True).fill("5")
    walker.press("Find people")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    with open(download.value.path(), encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 5
    assert all(row["username"] and row["reason"] for row in rows)


def test_the_matching_mug_is_pinned_previewed_and_explained_on_the_real_page(demo, page, walker):
    (url, teapot), placement = demo.product(kind="Teapots"), "others-also-bought"
    page.goto(url)
    twin = page.locator("[data-placement=similar-items] .name").last.inner_text()
    walker.open("rule/add/")
    page.get_by_label("Name").fill("Its twin")
    page.get_by_label("Action").select_option("pin")
    walker.pick("target", twin)
    walker.pick("item", teapot)
    page.locator("#id_placement").select_option(label=placement)
    page.locator("#id_ends_at_0").fill("2999-01-01")
    walker.press("Save and continue editing")
    page.locator("#recs-body").get_by_role("link", name="Preview").click()
    previewed = page.locator(".recs-results strong").all_inner_texts()
    pictures = page.locator(".recs-results img")
    pictures.first.evaluate("image => image.decode()")
    assert (previewed[0], pictures.count()) == (twin, len(previewed))
    page.get_by_role("link", name="Explain this product’s page").click()
    shelf = page.locator(f"[data-placement={placement}]")
    assert shelf.locator(".name").all_inner_texts() == previewed
    assert "Rule: Its twin" in shelf.locator(".recs-explanation").first.inner_text()
    assert page.locator(".recs .name").all_inner_texts().count(twin) == 1
    shelf.locator("a").first.click()
    page.locator(".recs-explanation").first.wait_for()


def test_weights_that_were_learned_are_locked_until_the_mode_is_fixed(page, walker):
    walker.open(f"strategy/{walker.id_of('strategy', 'for-you')}/change/")
    assert not page.locator("#id_parts-0-weight").is_editable()
    page.get_by_label("Mode").select_option("fixed")
    assert page.locator("#id_parts-0-weight").is_editable()


def test_a_click_and_its_order_are_in_the_charts(demo, page, walker):
    def figures():
        walker.open("dailycount/?placement=trending")
        tiles = page.locator(".recs-tiles div").all_inner_texts()
        return dict(tile.replace(",", "").split("\n") for tile in tiles)

    before = figures()
    page.goto(demo.url)
    page.locator("[data-placement=trending] a").first.click()
    deadline = time.monotonic() + 10
    clicked = "SELECT 1 FROM recframework_click WHERE placement = 'trending' AND at > ?"
    while not demo.sql(clicked, walker.began) and time.monotonic() < deadline:
        page.wait_for_timeout(50)
    walker.press("Add to cart")
    page.get_by_role("link", name="Check out").click()
    page.get_by_label("Email").fill("admin@example.com")
    walker.press("Place order")
    after = figures()
    for name in ("Clicks", "Orders"):
        assert int(after[name]) == int(before.get(name, 0)) + 1
    assert float(after["Revenue"]) > float(before.get("Revenue", 0))


def test_progress_is_live(demo, page, walker):
    columns = "kind, status, options, plan, manifest, report, error, rejected, created_at"
    values = "'trial', 'queued', '{}', '{}', '{}', '{}', '', 0, ?"
    [(run,)] = demo.sql(
        f"INSERT INTO recframework_run ({columns}) VALUES ({values}) RETURNING id", walker.began
    )
    walker.open(f"run/{run}/change/")
    demo.sql("UPDATE recframework_run SET status = 'failed', error = 'No room' WHERE id = ?", run)
    page.get_by_text("No room").wait_for(timeout=15_000)
    assert not page.locator("[data-live]").count()


def test_our_own_layouts_are_accessible_and_fit_a_phone(page, walker):
    page.set_viewport_size({"width": 375, "height": 740})
    for name, scheme in (("overview", "light"), ("preview", "dark"), ("person", "light")):
        page.emulate_media(color_scheme=scheme)
        walker.open(walker.sights()[name])
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, name
        violations = Axe().run(page, context="#recs-body").response["violations"]
        assert not [v["id"] for v in violations if v["impact"] in ("serious", "critical")], name


def test_the_demo_has_an_experiment_to_read_and_one_to_start(demo, page, walker):
    page.goto(f"{demo.url}/demo/shoppers/")
    walker.press("See the experiments")
    page.get_by_role("link", name="simulated-cart-holdout").last.click()
    assert "Simulated: " in page.inner_text("#recs-body")
    assert "“also-bought” wins" in page.inner_text("#recs-body")
    assert not Axe().run(page, "#recs-body").violations_count
    walker.open(f"experiment/{walker.id_of('experiment', 'for-you-against-content')}/change/")
    walker.press("Start")
    page.goto(demo.url)
    page.go_back()
    assert demo.sql("SELECT count(*) FROM recframework_participant") == [(1,)]
    walker.press("End it and change nothing")
