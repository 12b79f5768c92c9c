from datetime import UTC, date, datetime, timedelta

import pytest
from django.contrib.auth import login
from django.utils import timezone

import recframework as recs
from recframework.hosts.products import item_ref
from recframework.ingest.sync import sync_all
from recframework.models import Click, Control, DailyCount, Interaction, Problem, Receipt, Retention
from recframework.sales import tokens
from recframework.sales.report import Total, totals
from recframework.sales.retention import prune
from tests.browser import USER_AGENT
from tests.host.models import Order
from tests.shops import build, only
from tests.web.conftest import browser_client, examples, post

ALWAYS = date(2000, 1, 1), date(2200, 1, 1)


@pytest.fixture
def tea(shop):
    product = shop.product("Green Tea")
    sync_all()
    return product


def token(product, placement="cart"):
    return tokens.issue(placement, "also-bought", item_ref(product))


def click(client, product, placement="cart", days_ago=0):
    assert post(client, "counts", {"clicked": [token(product, placement)]}).status_code == 204
    if days_ago:
        latest = Click.objects.latest("pk")
        latest.at -= timedelta(days=days_ago)
        latest.save()


def sold():
    sync_all()
    rows = totals(*ALWAYS, by=("placement",))
    return {row.placement: (row.orders, row.revenue) for row in rows if row.orders}


def request_of(client, rf):
    request = rf.post("/", headers=client.headers)
    request.session = client.session
    request.COOKIES["sessionid"] = request.session.session_key
    return request


def test_a_viewer_counts_once_for_a_product_and_placement(tea, client, member, capsys):
    card, other = token(tea), token(tea)
    for _ in range(2):
        response = post(client, "counts", {"seen": [card, card, other]})
        post(client, "counts", {"clicked": [card, card, token(tea)]})
    assert not response.cookies
    assert not Click.objects.exists()
    assert totals(*ALWAYS) == [Total(timezone.localdate(), "cart", "also-bought", 1, 1)]

    # The same cached page in three other browsers.
    post(browser_client(REMOTE_ADDR="192.0.2.1"), "counts", {"seen": [card]})
    post(browser_client(HTTP_X_FORWARDED_FOR="192.0.2.2"), "counts", {"seen": [card]})
    post(member(), "counts", {"clicked": [card]})
    exec(*examples("what-sells.md", "python"), {})
    assert capsys.readouterr().out == "cart 4 2 0.5 0 0\n"


def test_forged_and_stale_tokens_count_nothing(tea, client, settings, monkeypatch):
    genuine = token(tea)
    bad = ["", "...", "é.é", genuine[:-1], genuine.replace("cart", "trending")]
    with monkeypatch.context() as patch:
        yesterday = tokens.time.time_ns() - 25 * 3600 * 10**9
        patch.setattr(tokens.time, "time_ns", lambda: yesterday)
        bad.append(token(tea))
    assert post(client, "counts", {"seen": bad, "clicked": bad}).status_code == 204
    settings.SECRET_KEY = "another site's"
    assert post(client, "counts", {"clicked": [genuine]}).status_code == 204
    assert totals(*ALWAYS) == []
    assert not Problem.objects.exists()


def test_made_up_user_agents_count_only_so_often(tea, client):
    for number in range(100):
        agent = f"{USER_AGENT} {number}"
        post(client, "counts", {"clicked": [token(tea)]}, headers={"User-Agent": agent})
    assert 1 < totals(*ALWAYS)[0].clicks <= 64


def test_tokens_outlive_a_rotation_of_the_secret_key(tea, client, settings):
    before = token(tea), token(tea, "trending")
    post(client, "counts", {"clicked": before[:1]})
    settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = "new", [settings.SECRET_KEY]
    post(client, "counts", {"clicked": before})
    assert [total.clicks for total in totals(*ALWAYS)] == [1, 1]


def test_retention_never_changes_past_revenue(shop, tea, member, settings):
    settings.TIME_ZONE = "America/Los_Angeles"
    client, cup = member(), shop.product("Cup")
    sync_all()
    click(client, tea, "cart", days_ago=91)
    click(client, cup, "trending", days_ago=91)
    shop.order(client.user, tea, cup, placed_at=timezone.now() - timedelta(days=90))
    assert sold() == {"cart": (1, 10), "trending": (1, 10)}
    before = totals(*ALWAYS), totals(*ALWAYS, by=())
    only()
    for days in (30, 30, 1000):  # in the end the orders are synced again
        Retention.objects.update_or_create(kind="purchase", defaults={"days": days})
        build()
        assert Interaction.objects.exists() == (days > 90)
        assert (totals(*ALWAYS), totals(*ALWAYS, by=())) == before


def test_the_privacy_defaults_hold(tea, member, settings):
    client = member()
    report = {"clicked": [token(tea)]}
    post(client, "counts", report, headers={"Sec-GPC": "1"})
    post(client, "counts", report, headers={"User-Agent": "Googlebot/2.1"})
    settings.RECFRAMEWORK = {"CONSENT": lambda request: False}
    post(client, "counts", report)
    settings.RECFRAMEWORK = {}
    recs.opt_out(client.user)
    post(client, "counts", report)
    recs.opt_in(client.user)
    Control.change(tracking=False)
    post(client, "counts", report)
    assert not any(model.objects.exists() for model in (DailyCount, Click, Receipt))
    Control.change(tracking=True)
    post(client, "counts", report)
    assert Click.objects.count() == 1


def test_a_click_on_a_deleted_product_is_no_error(shop, member):
    click(member(), "gone")
    assert totals(*ALWAYS)[0].clicks == 1
    assert not Problem.objects.exists()


def test_the_last_click_earns_a_purchase_once_until_it_is_cancelled(shop, tea, member):
    client, cup = member(), shop.product("Cup")
    click(client, tea, "trending", days_ago=2)
    click(client, tea, "cart", days_ago=1)
    order = shop.order(client.user, tea, cup)
    recs.track(client.user, tea, "purchase", basket=order)
    click(client, tea, "for-you")  # too late
    shop.order(shop.user("another"), tea)
    assert sold() == sold() == {"cart": (1, 10)}
    Order.objects.filter(pk=order.pk).update(status="cancelled")
    assert sold() == {}


def test_one_order_is_one_order_in_any_total(shop, tea, member):
    client, cup, pot = member(), shop.product("Cup"), shop.product("Pot")
    sync_all()
    for product, placement in ((tea, "cart"), (cup, "cart"), (pot, "trending")):
        click(client, product, placement)
    shop.order(client.user, tea, cup, pot)
    assert sold() == {"cart": (1, 20), "trending": (1, 10)}
    assert totals(*ALWAYS, by=()) == [Total(impressions=3, clicks=3, orders=1, revenue=30)]


def test_the_window(shop, tea, member, settings):
    client = member()
    click(client, tea, days_ago=8)
    shop.order(client.user, tea)
    assert sold() == {}
    settings.RECFRAMEWORK = {"CREDIT_DAYS": 9}
    assert sold() == {"cart": (1, 10)}


@pytest.mark.parametrize("use_tz", [True, False])
def test_a_purchase_counts_on_the_sites_own_day(shop, tea, member, settings, use_tz):
    settings.TIME_ZONE, settings.USE_TZ = "Asia/Tokyo", use_tz
    at = datetime(2025, 3, 1, 20, tzinfo=UTC) if use_tz else datetime(2025, 3, 2, 5)
    client = member()
    click(client, tea)
    Click.objects.update(at=at - timedelta(days=1))
    recs.track(client.user, tea, "purchase", at=at, amount=3)
    day = date(2025, 3, 2)
    assert totals(day, day, by=("day",)) == [Total(day, orders=1, revenue=3)]
    assert totals(date(2025, 3, 1), date(2025, 3, 1)) == []


def test_a_click_follows_the_visitor_into_their_account(shop, tea, client, rf):
    request, user = request_of(client, rf), shop.user("new")
    click(client, tea)
    login(request, user)
    shop.order(user, tea)
    assert sold() == {"cart": (1, 10)}


def test_a_guests_order_is_credited_through_track(shop, tea, client, rf):
    request = request_of(client, rf)
    click(client, tea)
    order = shop.order(None, tea, email="guest@shop.example")
    assert recs.track(request, tea, "purchase", basket=order)
    assert sold() == {"cart": (1, 10)}
    Order.objects.update(status="cancelled")
    assert sold() == {}


def test_erasure_takes_the_clicks(shop, tea, member):
    client = member()
    click(client, tea)
    shop.order(client.user, tea)
    assert sold()
    recs.forget(client.user)
    assert not Click.objects.exists()
    assert totals(*ALWAYS, by=()) == [Total(impressions=1, clicks=1)]


def test_pruning_keeps_only_what_can_change_a_figure(shop, tea, member):
    client = member()
    click(client, tea, "idle", days_ago=60)
    click(client, tea, "earned", days_ago=40)
    shop.order(client.user, tea, placed_at=timezone.now() - timedelta(days=39))
    Receipt.objects.update(at=timezone.now() - timedelta(hours=49))
    click(client, tea, "waiting", days_ago=20)
    assert sold() == {"earned": (1, 10)}
    prune()
    assert sold() == {"earned": (1, 10)}
    assert set(Click.objects.values_list("placement", flat=True)) == {"earned", "waiting"}
    assert Receipt.objects.count() == 2
