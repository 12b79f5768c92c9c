"""The page script, in Chromium."""

import django
import pytest
from csp.constants import NONCE

import recframework as recs
from recframework.models import Click, Interaction
from recframework.sales.report import totals
from tests.web.conftest import examples
from tests.web.test_sales import ALWAYS

pytestmark = pytest.mark.slow

_, OWN, _, _, FRAGMENT, TRACKING = examples("widgets.md", "django")
POLICIES = ["csp.middleware.CSPMiddleware"]
POLICIES += ["django.middleware.csp.ContentSecurityPolicyMiddleware"] * (django.VERSION >= (6,))
GAP = '<div style="height: 3000px"></div>'


@pytest.fixture
def visit(transactional_db, goods, live_server, page, settings):
    def go(source, query="", under="products"):
        settings.PAGE = source
        page.goto(f"{live_server.url}/{under}/{goods.teapot.pk}/{query}")

    return go


def counted():
    rows = totals(*ALWAYS, by=("placement",))
    return {row.placement: (row.impressions, row.clicks) for row in rows}


def test_only_cards_really_seen_count_and_a_click_keeps_its_link(visit, page, goods):
    bought = '{% recommend "others-also-bought" item=product n=2 %}'
    with page.expect_response("**/counts/"):
        visit(bought + GAP + '{% recommend "trending" n=3 %}' + GAP + OWN)
    assert counted() == {"others-also-bought": (2, 0)}
    assert page.locator(".recs-list").first.evaluate("e => getComputedStyle(e).display") == "grid"

    with page.expect_response("**/counts/"):
        page.locator("[data-placement=trending]").scroll_into_view_if_needed()
        page.wait_for_timeout(100)  # passed over, not seen
        page.locator("article").last.scroll_into_view_if_needed()
    assert counted() == {"others-also-bought": (2, 0), "similar-items": (2, 0)}

    page.get_by_role("link", name="Green Tea").first.press("Enter")
    page.wait_for_url("**" + goods.tea.get_absolute_url())
    for _ in range(100):  # the report outlives its page, so there is no response to wait for
        page.wait_for_timeout(50)
        if counted()["others-also-bought"][1]:
            break
    assert counted()["others-also-bought"] == (2, 1)
    assert page.context.cookies() == []
    assert page.evaluate("localStorage.length + sessionStorage.length") == 0


def test_a_cached_page_tracks_and_loads_a_personal_fragment(visit, page, member, live_server):
    client = member()
    session = client.cookies["sessionid"].value
    page.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
    view, search = TRACKING.splitlines()[1:]
    for tag in (view, search):
        with page.expect_response("**/events/"):
            visit(tag, "?q=teapot")
    own = Interaction.objects.filter(visitor__key=client.user.pk)
    assert set(own.values_list("kind", "item__title", "query")) == {
        ("view", "Blue Teapot", ""),
        ("search", None, "teapot"),
    }

    visit(FRAGMENT)
    link = page.locator(".recs-link", has_text="Teapot").first
    link.evaluate("link => link.addEventListener('click', event => event.preventDefault())")
    with page.expect_response(lambda r: "clicked" in (r.request.post_data or "")):
        link.click()
    assert Click.objects.get().placement == "for-you"


@pytest.mark.parametrize("middleware", POLICIES)
def test_it_runs_under_a_policy_with_nonces(visit, page, settings, middleware):
    sources = ("script-src", "style-src")
    settings.POLICY_MIDDLEWARE = middleware
    settings.CONTENT_SECURITY_POLICY = {"DIRECTIVES": {name: [NONCE] for name in sources}}
    settings.SECURE_CSP = {name: ["<CSP_NONCE_SENTINEL>"] for name in sources}
    with page.expect_response("**/counts/"):
        visit("<script>window.ran = true</script>" + FRAGMENT, under="strict")
    assert page.evaluate("window.ran") is None
    assert counted()["for-you"][0]
    assert page.locator(".recs-list").evaluate("e => getComputedStyle(e).display") == "grid"


def test_a_report_past_the_rate_limit_is_sent_again(visit, page):
    refusal = {"status": 429, "headers": {"Retry-After": "1"}}
    page.route("**/counts/", lambda route: route.fulfill(**refusal), times=1)
    with page.expect_response(lambda response: response.status == 204):
        visit('{% recommend "trending" n=2 %}')
    assert counted() == {"trending": (2, 0)}


def test_a_link_in_a_mail_counts_only_once_a_person_moves(visit, page, shop):
    [(_, [result])] = recs.recommend_many("trending", [shop.user("ann")], sending=True, n=1)
    visit("{% load recframework %}{% recommend_script %}", "#" + result.link.partition("#")[2])
    page.evaluate("dispatchEvent(new Event('pointerdown'))")
    page.wait_for_timeout(300)
    assert (counted(), "recs=" in page.url) == ({"trending": (1, 0)}, False)
    with page.expect_response("**/counts/"):
        page.mouse.move(50, 50)
    assert counted() == {"trending": (1, 1)}
