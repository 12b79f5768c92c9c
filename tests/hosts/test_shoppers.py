"""Who counts as one shopper, and that no list rests on a single one."""

import pytest
from django.core.management import call_command

import recframework as recs
from recframework.models import Placement, Strategy, Visitor
from tests.host.shop import Products, Purchases, order, product, user
from tests.hosts.helpers import visit
from tests.shops import place

pytestmark = pytest.mark.django_db
BEHAVIOURAL = ["bought-together", "viewed-together", "bought-next", "two-steps-on", "ease"]
BEHAVIOURAL += ["user-cf", "similar-orders", "ease-orders"]


@pytest.fixture
def goods(register):
    """Products that have nothing in common, and a placement for each way of pairing them."""
    register("host.Product", Products, attributes=[], text=[])
    made = [product(name) for name in ("Anvil", "Banjo", "Candle", "Drum", "Easel")]
    Placement.objects.filter(name__in=["cart", "audience", "similar-items"]).delete()
    for name in BEHAVIOURAL:
        place(name, "personal")
    return made


@pytest.fixture
def orders(goods, register):
    """The same, in a shop whose orders are a Source."""
    register("host.OrderLine", Purchases)
    return goods


def paired(one, other, viewer="a-viewer"):
    """The strategies that lead from one product to the other through what shoppers did."""
    recs.track(viewer, one, "view")
    found = set()
    for _ in range(2):  # from the product's row, and then from the viewer's own
        call_command("recs_build", verbosity=0)
        for name in Placement.objects.values_list("name", flat=True):
            results = recs.recommend(name, item=one, user=viewer, n=20)
            found |= {result.strategy for result in results if result.object == other}
    constant = Strategy.objects.filter(plugin__in=["trending", "best-sellers", "newest"])
    return found - set(constant.values_list("name", flat=True))


def browse(products, **details):
    request = visit(**details)
    for each in products:
        assert recs.track(request, each, "view")
    return request


def test_a_pair_needs_a_second_shopper_in_personal_lists_too(orders):
    anvil, banjo, candle, *_ = orders
    order(user("ann"), anvil, banjo)
    for name in ("bob", "cat"):
        order(user(name), candle, orders[3])
    assert not paired(anvil, banjo)
    order(user("dan"), anvil, banjo)
    assert {"bought-together", "user-cf"} <= paired(anvil, banjo)


def test_a_reason_names_no_product_that_only_one_shopper_had_with_the_result(orders):
    anvil, banjo, candle, *_ = orders
    order(user("ann"), anvil, banjo)
    for number in range(20):
        order(user(f"other{number}"), candle, *[banjo] * (number < 2))
    order(asker := user("asker"), anvil, placed_at="2020-01-01T00:00Z")
    order(asker, candle, placed_at="2019-12-01T00:00Z")
    call_command("recs_build", verbosity=0)
    [result] = recs.recommend("bought-together", user=asker)
    assert result.object == banjo
    assert "Anvil" not in result.reason


@pytest.mark.slow
def test_a_guest_and_the_account_with_that_address_are_one_shopper(orders):
    anvil, banjo, *_ = orders
    order(None, anvil, banjo, orders[2], email="Ann@Example.com")
    order(ann := user("ann", email="ann@example.com"), anvil, banjo)
    assert not paired(anvil, banjo)
    assert orders[2].name not in str(recs.export_person(ann))
    order(None, anvil, banjo, email="bob@example.com")
    assert paired(anvil, banjo)


@pytest.mark.slow
@pytest.mark.parametrize("in_a_table", [False, True])
def test_an_order_that_two_browsers_report_is_one_shopper(goods, request, in_a_table):
    anvil, banjo, *_ = goods
    if in_a_table:
        request.getfixturevalue("orders")
    placed = order(None, anvil, banjo, email="ann@example.com")
    for address in ("203.0.113.1", "203.0.113.2"):
        browser = browse([anvil, banjo], address=address)
        for each in (anvil, banjo):
            recs.track(browser, each, "purchase", basket=placed)
    assert not paired(anvil, banjo)


def test_an_order_reported_with_and_without_its_customer_is_one_shopper(goods):
    for who in (user("ann"), None):
        for each in goods[:2]:
            recs.track(who, each, "purchase", basket=77)
    assert not paired(*goods[:2])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["dislike", "search"])
def test_turning_down_or_searching_makes_nobody_the_second_shopper(goods, kind):
    anvil, banjo, *_ = goods
    for who, item in (("ann", anvil), ("ann", banjo), ("bob", anvil)):
        recs.track(who, item, "view")
    recs.track("bob", banjo if kind == "dislike" else None, kind, query="banjo")
    assert not paired(anvil, banjo)


def test_a_guest_order_is_not_added_to_the_browser_that_may_have_placed_it(orders):
    anvil, banjo, *_ = orders
    browse([anvil, banjo], address="203.0.113.1")
    order(None, anvil, banjo, email="ann@example.com")
    assert not paired(anvil, banjo)


def forwarded(address):
    return {"address": "10.0.0.1", "X-Forwarded-For": address}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("proxies", "browsers", "is_many"),
    [
        (0, [{}] * 3, False),
        (0, [{"address": "203.0.113.9"}] * 40, False),
        (0, [{"address": f"2001:db8::{n}"} for n in range(3)], False),
        (1, [forwarded(f"198.51.100.{n}, 203.0.113.9:80{n}") for n in range(40)], False),
        (0, [{"address": f"203.0.113.{n}"} for n in range(2)], True),
        (0, [forwarded(f"203.0.113.{n}") for n in range(2)], True),
        (1, [forwarded(f"203.0.113.{n}") | {"address": "192.0.2.1"} for n in range(2)], True),
        (0, [forwarded(f"203.0.113.{n}") | {"address": "192.0.2.1"} for n in range(12)], True),
        (0, [{"address": "10.0.0.1"}] * 12, True),
    ],
    ids=[
        *("this machine", "one address", "one household", "forged before a declared proxy"),
        *("two addresses", "proxy", "declared proxy", "public proxy", "proxy that hides them"),
    ],
)
def test_one_network_address_is_one_shopper(goods, settings, proxies, browsers, is_many):
    settings.RECFRAMEWORK = {"PROXIES": proxies}
    Placement.objects.filter(name__in=BEHAVIOURAL).delete()
    for details in browsers:
        browse(goods[:2], **details)
    assert bool(paired(*goods[:2])) == is_many


def test_a_forged_header_does_not_make_an_address_a_proxy(goods):
    Placement.objects.filter(name__in=BEHAVIOURAL).delete()
    for number in range(5):
        browse(goods[2:4], address=f"198.51.100.{number}")
    for number in range(40):
        browse(goods[:2], **{"address": "203.0.113.9", "X-Forwarded-For": f"192.0.2.{number}"})
    assert not paired(*goods[:2])
    assert {result.object for result in recs.recommend("trending", n=2)} == set(goods[2:4])


def test_two_flooding_addresses_weigh_as_two_shoppers(goods):
    anvil, banjo, candle, *_ = goods
    for number in range(5):
        browse([anvil, candle], address=f"198.51.100.{number}")
    for number in range(60):
        browse([anvil, banjo], address=f"203.0.113.{number % 2}")
    call_command("recs_build", verbosity=0)
    results = recs.recommend("others-also-viewed", item=anvil, n=2)
    assert [result.object for result in results] == [candle, banjo]


def test_no_readable_address_is_stored(goods):
    browse(goods[:1], address="203.0.113.9")
    [stored] = Visitor.objects.values()
    assert stored["handle"]
    assert "203.0.113" not in str(stored)
    assert stored["handle"] != int.from_bytes(bytes([203, 0, 113, 9]))
