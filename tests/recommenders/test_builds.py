"""Builds on awkward shops, and what a rebuild leaves behind."""

import math
import random

import pytest

import recframework as recs
from recframework.engine import plugins
from recframework.engine.jobs import runs
from recframework.models import (
    Interaction,
    Item,
    Placement,
    Strategy,
    Visitor,
)
from tests.shops import build, crowd, did, happen, keys, only, place, stock

pytestmark = pytest.mark.django_db
UUID = "9f1c2d3e-0000-4000-8000-000000000001"


def everything(items, people):
    """Every placement's answer for these items and people."""
    asks = (
        [{"item": item} for item in items] + [{"user": who} for who in people] + [{"items": items}]
    )
    names = Placement.objects.exclude(goal="audience").values_list("name", flat=True)
    found = [recs.recommend(name, **ask) for name in names for ask in asks]
    found += [recs.audience(item) for item in items]
    return [[(result.key, result.score, result.reason) for result in each] for each in found]


def test_migrate_readies_every_plugin_and_placement():
    assert set(plugins.recommenders()) == {strategy.plugin for strategy in Strategy.objects.all()}
    assert set(Placement.objects.values_list("name", flat=True)) == {
        *("similar-items", "others-also-bought", "cart", "others-also-viewed"),
        *("for-you", "trending", "audience", "recently-viewed", "buy-again"),
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("items", "history"),
    [
        ("", []),
        ("a", did("ann", "a")),
        ("a b c", did("ann", "a b")),
        (
            "a b c",
            did("ann", "a b", "rating", None, value=3) + did("bob", "a c", "rating", None, value=3),
        ),
        ("a b c", did("ann", "a b", "dislike")),
        ("a b c", did("", "a b") + did("", "a b", ago=1)),
        ({"a": "", "b": ""}, did("ann", "a", "view")),
    ],
    ids=[
        "empty",
        "one item",
        "one user",
        "constant",
        "dislikes",
        "guests",
        "no titles",
    ],
)
def test_a_tiny_shop_gives_no_error_and_no_nan(items, history, caplog):
    if items:
        stock(items)
    if history:
        happen(history)
    for spare in (
        Strategy.objects.filter(placements=None, parts=None).exclude(plugin="als").distinct()
    ):
        goals = plugins.recommenders()[spare.plugin].goals - {"audience"}
        if goals:
            place(spare.name, min(goals))
    assert "Published" in build()
    for results in everything(["a", "b"], ["ann"]):
        assert all(math.isfinite(score) and reason for _, score, reason in results)
    assert not caplog.records


def test_the_same_data_gives_the_same_lists_in_whatever_order_it_came():
    shuffler, items = random.Random(0), [f"i{number}" for number in range(25)]
    people = [f"p{number}" for number in range(20)]
    rows = [
        r for who in people for ago in (1, 9) for r in did(who, shuffler.sample(items, 3), ago=ago)
    ]
    seen = []
    for _ in range(2):
        for model in (Item, Visitor):
            model.objects.all().delete()
        stock({key: f"w{key[-1]} v{len(key)}" for key in shuffler.sample(items, len(items))})
        happen(shuffler.sample(rows, len(rows)))
        build()
        seen.append(everything(items[:5], people[:5]))
    assert seen[0] == seen[1]


def test_two_taste_groups_get_different_lists_despite_a_best_seller():
    stock("hit t1 t2 t3 g1 g2 g3")
    happen(crowd(6, "hit t1 t2 t3"), crowd(6, "hit g1 g2 g3"), did("ann", "t1"), did("bob", "g1"))
    build()
    assert set(keys("for-you", user="ann", n=3)) == {"hit", "t2", "t3"}
    assert set(keys("for-you", user="bob", n=3)) == {"hit", "g2", "g3"}


def test_awkward_keys_are_kept_apart_and_found():
    pairs = {"a:b/c": "007", "7": UUID, "SKU": "x y", "sku": "ß"}
    stock({key: "" for pair in pairs.items() for key in pair})
    happen(
        *(did(f"{who}{at}", list(pair)) for who in "ab" for at, pair in enumerate(pairs.items()))
    )
    happen(did(42, "SKU"), did("042", "sku"))
    build()
    assert {key: keys("others-also-bought", item=key)[0] for key in pairs} == pairs
    assert keys("others-also-bought", item=7)[0] == UUID
    assert keys("for-you", user=42)[0] == keys("for-you", user="42")[0] == "x y"
    assert keys("for-you", user="042")[0] == "ß"


class TestRebuilding:
    @pytest.fixture(autouse=True)
    def built(self, db):
        stock("page a b c")
        happen(crowd(3, "page a"), crowd(2, "page b"))
        only(place("bought-together", "bought-together").name)
        build()

    def shown(self):
        return keys("bought-together", item="page")

    def test_a_reader_sees_the_old_lists_and_then_only_the_new(self):
        Interaction.objects.all().delete()
        happen(crowd(2, "page c"))
        seen = []
        runs.run_inline(runs.start(), lambda task: seen.append(self.shown()))
        assert len(seen) > 3
        assert seen == [["a", "b"]] * (len(seen) - 1) + [["c"]]

    def test_a_product_deleted_during_a_build_is_never_shown(self):
        run = runs.run_inline(runs.start(), lambda task: Item.objects.filter(key="a").delete())
        assert (run.status, run.report["failed"], self.shown()) == ("done", {}, ["b"])
