from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

import recframework as recs
from recframework.models import Item, Placement, Rule
from tests.shops import edit, keys, stock

pytestmark = pytest.mark.usefixtures("items")


def rule(action, target=None, **fields):
    target = target and Item.objects.get(key=target)
    made = Rule(name=f"rule {Rule.objects.count()}", action=action, target=target, **fields)
    made.full_clean()
    made.save()


def told(**question):
    return "".join(keys("told", **{"item": "p"} | question))


@pytest.mark.parametrize(
    ("pins", "expected"),
    [
        ({"x": 1}, "xcab"),
        ({"x": 3}, "caxb"),
        ({"c": 4}, "abdc"),
        ({"x": 2, "y": 2}, "cxya"),
        ({"y": 4, "x": 1}, "xcay"),
        ({"x": 9}, "cabd"),
        ({"c": 9}, "cabd"),
        ({"p": 1}, "cabd"),
    ],
)
def test_a_pin_takes_its_position(pins, expected):
    for target, position in pins.items():
        rule("pin", target, position=position)
    assert told() == expected


def test_a_pin_gives_way_to_hiding_blocks_and_the_callers_limits():
    rule("pin", "x")
    assert told(exclude=["x"]) == "cabd"
    assert told(within=Item.objects.filter(key__in="ab")) == "ab"
    Item.objects.filter(key="x").update(available=False)
    assert told() == "cabd"
    rule("pin", "y")
    rule("block", "y")
    assert told() == "cabd"


def test_blocks_reach_fallbacks_too():
    rule("block", "z")
    rule("block", attribute="Brand", value="acme ")
    assert told(n=100) == "defghijy"


def test_boosting_and_burying_move_by_their_strength():
    rule("boost", "i")  # place 9 to place 3
    assert told(n=10) == "caibdefghj"
    assert recs.recommend("told", item="p")[2].rules == ("rule 0",)
    Rule.objects.all().delete()
    rule("bury", "b")  # place 3 to place 9
    assert told(n=10) == "cadefghibj"


def test_a_boost_by_attribute_keeps_the_order_among_the_boosted():
    rule("boost", attribute="brand", value="Zen", strength=100)
    assert told(n=10) == "defghijcab"


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"action": "same", "attribute": "brand"}, "cab"),
        ({"action": "different", "attribute": "brand"}, "defghijzy"),
        ({"action": "range", "attribute": "price", "lowest": 50, "highest": 150}, "cbde"),
        ({"action": "range", "attribute": "price", "lowest": 250}, "ijzy"),
        ({"action": "same", "attribute": "missing"}, "cabdefghijzy"),
    ],
)
def test_comparisons_with_the_product_on_the_page(fields, expected):
    rule(**fields)
    assert told(n=100) == expected


def test_a_rule_keeps_to_its_placement_page_and_time(items):
    now, day = timezone.now(), timedelta(days=1)
    rule("block", "c", placement=Placement.objects.get(name="trending"))
    rule("block", "a", item=items["x"])
    rule("block", "b", starts_at=now + day)
    rule("block", "d", ends_at=now - day)
    rule("block", "e", starts_at=now - day, ends_at=now + day)
    assert told(n=5) == "cabdf"
    assert told(n=5, item="x") == "cbdfg"


def test_an_attribute_cap_stops_one_brand_filling_the_list():
    edit("told", cap_attribute="brand", cap=2)
    assert told() == "cade"


def test_many_rules_cost_no_query_yet_notice_a_changed_attribute(items):
    for number in range(200):
        Rule.objects.create(name=f"r{number}", action="boost", attribute="brand", value=number)
    Rule.objects.create(name="no zen", action="block", attribute="brand", value="Zen")
    for _ in range(2):
        assert keys("told", item="p", n=3) == list("cab")
    with CaptureQueriesContext(connection) as queries:
        keys("told", item="p", n=1)
    assert not [query for query in queries if "recframework_attribute" in query["sql"]]
    stock({"c": {"brand": "Zen"}, "e": {"brand": "7"}})
    assert keys("told", item="p", n=3) == list("eab")
