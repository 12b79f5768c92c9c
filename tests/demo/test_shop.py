"""The demo in a real browser. The tests share one shop, and each is a visitor of its own."""

import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode
from urllib.request import Request, urlopen

import pytest
from axe_playwright_python.sync_playwright import Axe

pytestmark = pytest.mark.slow

PHONE, DESKTOP = {"width": 375, "height": 740}, {"width": 1280, "height": 900}


def shelf(page, placement):
    return page.locator(f"[data-placement={placement}]")


def names(page, placement):
    return shelf(page, placement).locator(".name").all_inner_texts()


def headings(page):
    return page.locator(".recs h2").all_inner_texts()


def kinds(demo, titles, field="kind"):
    known = dict(demo.sql(f"SELECT name, {field} FROM shop_product"))
    return [known[title] for title in titles]


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name).first.click()


def become(page, demo, name):
    page.goto(f"{demo.url}/demo/shoppers/")
    press(page, name)


def eventually(demo, query):
    deadline = time.monotonic() + 10
    while not (rows := demo.sql(query)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return rows


@pytest.fixture
def plain_page(browser):
    """A browser without JavaScript."""
    with browser.new_context(java_script_enabled=False) as context:
        yield context.new_page()


def test_from_the_first_view_to_checkout(demo, page):
    page.goto(demo.url)
    assert "simulated" in page.locator(".banner").inner_text()
    assert headings(page) == ["Trending", "Also trending"]
    at_first = names(page, "for-you")

    url, bicycle = demo.product(kind="Bicycles")
    page.goto(url)
    assert headings(page) == ["Similar items", "Others also bought", "Others also viewed"]
    assert kinds(demo, names(page, "similar-items")[:3]) == ["Bicycles"] * 3
    shown = page.locator(".recs .name").all_inner_texts()
    assert len({bicycle, *shown}) == len(shown) + 1
    assert all(page.locator(".recs .reason").all_inner_texts())

    page.goto(demo.url)
    assert headings(page) == ["For you", "Trending", "Recently viewed"]
    for_you = names(page, "for-you")
    assert for_you != at_first
    cycling = {"Bicycles", "Helmets", "Bike locks", "Bike bells", "Water bottles"}
    assert sum(kind in cycling for kind in kinds(demo, for_you[:6])) >= 4

    shelf(page, "for-you").locator("a").first.click()
    press(page, "Add to cart")
    assert headings(page) == ["Goes well with your cart"]
    assert for_you[0] not in names(page, "cart")
    assert eventually(demo, "SELECT 1 FROM recframework_click WHERE placement = 'for-you'")

    page.get_by_role("link", name="Check out").click()
    page.get_by_label("Email").fill("guest@example.com")
    press(page, "Place order")
    assert for_you[0] in page.locator(".notice").inner_text()
    page.goto(demo.url)
    assert for_you[0] not in names(page, "for-you")

    assert demo.sql("SELECT sum(impressions) FROM recframework_dailycount")[0][0] > 0
    page.get_by_role("link", name="Admin").click()
    press(page, "Open the admin")
    page.goto(f"{demo.url}/admin/shop/order/")
    page.locator("#result_list tbody a").first.click()
    assert page.get_by_label("Email").input_value() == "guest@example.com"


def test_the_shop_follows_a_visitor_from_one_interest_to_the_next(demo, plain_page):
    page = plain_page

    def look_at(kind):
        query = "SELECT name FROM shop_product WHERE kind = ? AND stock > 0 ORDER BY id LIMIT 3"
        for (name,) in demo.sql(query, kind):
            page.goto(demo.product(name=name)[0])
        page.goto(demo.url)

    def category_of_most():
        query = (
            "SELECT p.name, c.name FROM shop_product p JOIN shop_category c ON c.id = category_id"
        )
        shown = Counter(map(dict(demo.sql(query)).get, names(page, "for-you")))
        return next(category for category, count in shown.items() if count > 6)

    look_at("Tents")
    press(page, f"Not interested in {(card := names(page, 'for-you')[0])}")
    assert card not in names(page, "for-you") + names(page, "trending")
    assert category_of_most() == "Camping"
    look_at("Bicycles")
    assert category_of_most() == "Cycling"

    [(department,)] = demo.sql("SELECT slug FROM shop_department WHERE name LIKE 'Outdoor%'")
    for path in (f"departments/{department}/", "search/?q=e"):
        page.goto(f"{demo.url}/{path}")
        count = page.locator(".toolbar h2").inner_text()
        page.get_by_label("Sort by").select_option("Best for you")
        press(page, "Apply")
        assert page.locator(".toolbar h2").inner_text() == count
        first = page.locator(".listing .name").all_inner_texts()
        assert kinds(demo, first[:4]).count("Bicycles") >= 3  # they looked at tents too
        page.get_by_role("link", name="Next").click()
        assert not set(first) & set(page.locator(".listing .name").all_inner_texts())


def test_a_search_teaches_the_shop_until_it_forgets(demo, plain_page):
    page = plain_page
    page.goto(demo.url)
    page.get_by_label("Search products").fill("tent")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert "Tents" in kinds(demo, page.locator(".listing .name").all_inner_texts())
    page.goto(demo.url)
    assert "Tents" in kinds(demo, names(page, "for-you")[:3])

    page.goto(demo.product(kind="Tents")[0])
    page.get_by_role("link", name="What we know about you").click()
    assert "Tents" in page.locator(".interests").inner_text()
    assert page.locator("main .chips").inner_text() == "tent"
    assert "no-store" in page.reload().headers["cache-control"]
    press(page, "Forget me")
    assert page.locator(".interests").count() == 0
    page.goto(demo.url)
    assert headings(page) == ["Trending", "Also trending"]


def test_an_account_keeps_history_wishes_and_ratings(demo, plain_page):
    page = plain_page
    page.goto(demo.product(kind="Teapots")[0])
    teapot = page.url
    page.get_by_role("link", name="Log in to save or rate").click()
    page.get_by_role("link", name="Sign up").click()
    page.get_by_label("Username").fill("newcomer")
    for field in page.locator("[type=password]").all():
        field.fill("a long password")
    press(page, "Sign up")
    assert page.url == teapot
    page.goto(demo.url)
    assert headings(page) == ["For you", "Trending", "Recently viewed"]

    unwanted, liked = names(page, "for-you")[:2]
    press(page, f"Not interested in {unwanted}")
    assert unwanted not in names(page, "for-you")

    page.goto(demo.product(name=liked)[0])
    press(page, "Save to wish list")
    press(page, "5 stars")
    assert "You gave it 5 of 5" in page.locator(".rate").inner_text()
    page.get_by_role("link", name="Wish list", exact=True).click()
    assert page.locator(".grid .name").all_inner_texts() == [liked]
    assert liked not in names(page, "for-you")

    page.goto(f"{demo.url}/you/")
    press(page, "Log out")
    assert headings(page) == ["Trending", "Also trending"]
    page.goto(f"{demo.url}/login/")
    page.get_by_label("Username").fill("newcomer")
    page.get_by_label("Password").fill("a long password")
    press(page, "Log in")
    assert headings(page) == ["For you", "Trending", "Recently viewed"]


def test_the_last_one_in_stock(demo, plain_page):
    page = plain_page
    page.goto(demo.product(kind="Vases")[0])
    vase, last = page.url, names(page, "similar-items")[0]
    demo.sql("UPDATE shop_product SET stock = 1 WHERE name = ?", last)
    become(page, demo, "The homebody")
    page.goto(demo.product(name=last)[0])
    press(page, "Add to cart")
    press(page, "One more")
    assert "only 1" in page.locator(".message").inner_text()
    page.goto(f"{demo.url}/checkout/")
    page.get_by_label("Email").fill("homebody@example.com")
    press(page, "Place order")
    page.goto(vase)
    assert last not in page.locator("main").inner_text()


def test_a_double_click_makes_one_order(demo, plain_page):
    page = plain_page
    page.goto(demo.product(kind="Mugs")[0])
    press(page, "Add to cart")
    page.goto(url := f"{demo.url}/checkout/")
    form = {"email": "twice@example.com"}
    form["csrfmiddlewaretoken"] = page.locator("[name=csrfmiddlewaretoken]").input_value()
    cookies = "; ".join(f"{each['name']}={each['value']}" for each in page.context.cookies())

    def click(_):
        with urlopen(Request(url, urlencode(form).encode(), {"Cookie": cookies})) as response:
            return response.url

    with ThreadPoolExecutor(3) as pool:
        assert {*pool.map(click, range(3)), click(0)} == {f"{url}thanks/"}
    assert demo.sql("SELECT count(*) FROM shop_order WHERE email = ?", form["email"]) == [(1,)]


def test_a_cart_tells_what_has_sold_out_or_gone(demo, plain_page):
    page, (url, name) = plain_page, demo.product(kind="Clocks")
    page.goto(url)
    press(page, "Add to cart")
    demo.sql("UPDATE shop_product SET stock = 0 WHERE name = ?", name)
    page.reload()
    assert "Sold out" in page.locator(".lines").inner_text()
    demo.sql("UPDATE shop_product SET id = -id WHERE name = ?", name)
    page.reload()
    assert not page.locator(".account b").count()


def test_a_browser_that_asks_not_to_be_followed_is_promised_nothing(demo, plain_page):
    plain_page.set_extra_http_headers({"Sec-GPC": "1"})
    plain_page.goto(demo.product(kind="Mugs")[0])
    press(plain_page, "Not interested")
    assert "cannot remember" in plain_page.locator(".message").inner_text()


@pytest.mark.parametrize("words", ["cafetiere", "bikes", "music", "fh-1001", "’s"])
def test_search_forgives(demo, words):
    with urlopen(f"{demo.url}/search/?{urlencode({'q': words})}") as response:
        assert "Nothing matches" not in response.read().decode()


def test_a_ready_made_shopper_outlives_being_forgotten(demo, page):
    for _ in range(2):
        become(page, demo, "The Telugu rock fan")
        assert kinds(demo, names(page, "for-you")[:6], "language").count("Telugu") >= 4
        page.goto(f"{demo.url}/you/")
        press(page, "Forget me")
        assert page.locator(".interests").count() == 0


def test_a_ready_made_shopper_inherits_nothing(demo, page):
    page.goto(demo.product(kind="Tents")[0])
    become(page, demo, "The classical listener")
    assert "Tent" not in shelf(page, "for-you").inner_text()


def test_four_strategies_side_by_side(demo, page):
    page.goto(f"{demo.url}/demo/compare/?shopper=gardener")
    columns = {
        column.locator("h2").inner_text(): tuple(column.locator("li a").all_inner_texts())
        for column in page.locator(".comparison section").all()
    }
    assert list(columns) == ["Content-based", "User CF", "Decision tree", "Hybrid"]
    assert all(columns.values())
    assert not {"Clocks", "Baubles"} & set(kinds(demo, columns["Hybrid"]))
    become(page, demo, "The gardener")
    assert tuple(names(page, "for-you")[:2]) == columns["Hybrid"][:2]
    assert len(set(columns.values())) == 4


def test_each_launch_finds_its_listeners(demo, page):
    page.goto(f"{demo.url}/demo/launch/")
    for title, fans in ("River Concertos", "classical listener"), ("Pidugu", "Telugu rock fan"):
        people = page.locator(".launches section", has_text=title).locator("li strong")
        assert people.all_inner_texts().count(f"The {fans}") >= 6


def test_every_page_is_accessible_and_fits_a_phone(demo, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    axe = Axe()

    def inspect(*paths):
        for path in paths:
            assert page.goto(demo.url + path).ok, path
            page.set_viewport_size(PHONE)
            assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], path
            if path != "/":  # the header differs by width, and once is enough for that
                page.set_viewport_size(DESKTOP)
            found = axe.run(page).response["violations"]
            serious = [each for each in found if each["impact"] in ("serious", "critical")]
            assert not serious, path

    inspect("/login/", "/sign-up/")
    become(page, demo, "The home baker")
    product = demo.product(kind="Mugs")[0].removeprefix(demo.url)
    page.goto(demo.url + product)
    press(page, "Save to wish list")
    press(page, "Add to cart")
    inspect("/", "/departments/music/", "/search/?q=whisk", product, "/cart/", "/checkout/")
    inspect("/wish-list/", "/you/", "/demo/shoppers/", "/demo/compare/", "/demo/launch/")
    assert all(url.startswith(demo.url) for url in requests)


@pytest.mark.parametrize(
    "path",
    [
        "/search/",
        "/search/?q=%00",
        "/search/?q=%3Cb%3Ebold",
        "/categories/baking/?page=x&sort=y&kind=%3Cb%3Ebold",
        "/demo/compare/?shopper=nobody",
        "/checkout/",
    ],
)
def test_odd_addresses_get_a_page(demo, path):
    with urlopen(demo.url + path) as response:
        html = response.read().decode()
    assert re.search("<h1>.+</h1>", html)
    assert "<b>bold" not in html
