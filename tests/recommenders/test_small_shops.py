"""Simulated shops with few orders, or none."""

from random import Random

import pytest

import recframework as recs
from recframework.models import Facet, Item, Rule, Strategy
from tests.shops import build, crowd, did, edit, happen, keys, only, stock

pytestmark = pytest.mark.django_db
PARTNERS = {"camera": "tripod", "tripod": "camera", "tent": "stove", "stove": "tent"}


def kinds(placement, **question):
    return [key.partition("-")[0] for key in keys(placement, **question)]


def fill(orders, finish="colour", finishes=("red", "blue", "green", "black")):
    random = Random(0)
    stock(
        {
            f"{kind}-{n}": {"title": f"{look} {kind} {kind[:2]}{n}", "category": kind, finish: look}
            for kind in PARTNERS
            for n in range(60)
            for look in [random.choice(finishes)]
        }
    )
    pairs = (("camera", "tripod"), ("tent", "stove"))
    baskets = ([f"{k}-{random.randrange(60)}" for k in pairs[n % 2]] for n in range(orders))
    if orders:
        happen(*(did(f"buyer{n}", basket, ago=n / 4) for n, basket in enumerate(baskets)))


def test_the_cart_completes_the_order():
    only("cart")
    fill(200)
    build()
    for kind, partner in PARTNERS.items():
        found = [each for n in range(20) for each in kinds("cart", items=[f"{kind}-{n}"])]
        assert found == [partner] * 160
    assert not {"camera", "tripod"} & set(kinds("cart", items=["camera-1", "tripod-1"]))


def test_with_no_pairs_the_cart_offers_no_substitutes():
    only("cart")
    fill(0)
    happen(*(crowd(2, f"{kind}-{n}") for kind in ("camera", "tent") for n in range(5)))
    build()
    assert set(kinds("cart", items=["camera-9"])) == {"tent"}


def test_one_shopper_makes_no_two_kinds_go_together():
    only("cart")
    fill(0)
    happen(*(did("ann", f"camera-{n} stove-{n}", ago=n) for n in range(40)))
    happen(*(crowd(1, f"tent-{n} tripod-{n}") for n in range(40)))
    build()
    strategies = {r.strategy for r in recs.recommend("cart", items=["camera-50"])}
    assert strategies == {"best-sellers"}
    assert set(kinds("cart", items=["tent-50"])) == {"tripod"}


def test_staff_can_say_what_to_show_for_a_category():
    only("cart")
    fill(200)
    build()
    page = {"page_attribute": "category", "page_value": "Camera"}
    Rule.objects.create(name="r", action="show", attribute="category", value="STOVE", **page)
    Rule.objects.create(name="not", action="block", target=Item.objects.get(key="stove-1"))
    results = recs.recommend("cart", items=["tent-1", "camera-1"], n=62)
    assert [result.key[:5] for result in results[:59]] == ["stove"] * 59
    assert (results[0].reason, results[0].rules) == ("Picked by the shop", ("r",))
    assert set(kinds("cart", items=["tripod-1"])) == {"camera"}


@pytest.mark.parametrize(
    ("orders", "finish", "finishes"),
    [(0, "colour", ["plum", "teal", "sage"]), (400, "pattern", ["striped", "dotted", "plain"])],
    ids=["by its name", "learned"],
)
def test_a_shared_finish_alone_makes_nothing_alike_unless_staff_say_so(orders, finish, finishes):
    only("similar-items")
    fill(orders, finish, finishes)
    build()
    assert kinds("similar-items", item="tent-1", n=100) == ["tent"] * 59
    Facet.objects.create(name=finish, weight=2)
    build()
    assert len(set(kinds("similar-items", item="tent-1", n=100))) > 1


@pytest.mark.parametrize(
    ("placement", "question", "kind"),
    [
        ("cart", {"items": ["camera-1"]}, "tripod"),
        ("others-also-bought", {"item": "tent-1"}, "stove"),
        ("trending", {}, ""),
    ],
)
def test_every_placement_gives_new_products_their_room(placement, question, kind):
    only(placement)
    fill(200)
    stock({f"{k}-new": {"title": f"fine {k}", "category": k} for k in PARTNERS})
    build()
    sold = set(Item.objects.filter(interactions__isnull=False).values_list("key", flat=True))
    assert set(keys(placement, n=4, **question)) <= sold
    edit(placement, new_every=4)
    found = keys(placement, n=8, **question)
    assert [key in sold for key in found] == [True, True, True, False] * 2
    assert all(key.startswith(kind) for key in found)
    assert len(set(found)) == 8


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["return", "dislike"])
def test_what_was_returned_or_dismissed_is_not_offered_again(kind):
    stock("pot cup jug")
    happen(crowd(3, "pot cup"), did("ann", "cup", ago=40), did("ann", "cup", ago=80))
    build()
    asked = {"for-you": {}, "trending": {}, "cart": {"items": ["pot"]}, "buy-again": {}}
    edit("for-you", repeats=True)
    build()
    assert all("cup" in keys(name, user="ann", **more) for name, more in asked.items())
    recs.track("ann", "cup", kind)
    for _ in range(2):
        assert not any("cup" in keys(name, user="ann", **more) for name, more in asked.items())
        build()


def test_a_handful_of_buyers_is_no_trend():
    only("trending")
    stock("steady burst")
    happen(crowd(3, "burst"), *(crowd(1, "steady", ago=ago) for ago in range(10, 90, 2)))
    build()
    assert keys("trending") == ["steady", "burst"]
    strategy = Strategy.objects.filter(name="trending")
    strategy.update(params={"half_life": 6, "doubt": 0})
    build()
    assert keys("trending") == ["burst", "steady"]
    strategy.update(params={"half_life": 6})
    build()
    assert keys("trending") == ["steady", "burst"]
