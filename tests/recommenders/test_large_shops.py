"""The code that only large shops run, with its limits lowered. It must find what the rest does."""

from dataclasses import replace

import numpy as np
import pytest

import recframework as recs
from recframework.engine.learning import holdout
from recframework.engine.scoring import rows, two_shoppers
from recframework.engine.snapshot_cache import current_scorers
from recframework.models import Item, Learning, Recommendation
from recframework.sdk import dataset, items
from tests.shops import RANGES, build, crowd, happen, keys, only, planted, stock

pytestmark = [pytest.mark.django_db, pytest.mark.slow]


def lists():
    recs.track("a-visitor", "tea-03", "view")
    found = {}
    for at, name in enumerate(RANGES):
        found["similar", name] = keys("similar-items", item=f"{name}-00", n=6)
        found["bought", name] = keys("others-also-bought", item=f"{name}-01", n=6)
        found["cart", name] = keys("cart", items=[f"{name}-00", f"{name}-02"], n=6)
        found["for-you", name] = keys("for-you", user=f"{name}{at}", n=6)
    return found | {"visit": keys("for-you", user="a-visitor", n=6), "all": keys("trending")}


@pytest.fixture
def usual():
    planted(48)
    stock({"secret": "Zither", "other": "Quince"})
    happen(crowd(1, "secret other"))
    only("similar-items", "others-also-bought", "cart", "for-you", "trending")
    lists()
    build()
    return lists()


def test_pairs_counted_a_few_items_at_a_time_give_the_same_lists(usual, monkeypatch):
    for few, many in ((1000, 1), (20, 0.4)):
        monkeypatch.setattr(two_shoppers, "MANY", many)
        monkeypatch.setattr(dataset, "FEW_ITEMS", few)
        build()
        assert lists() == usual
        results = recs.recommend("others-also-bought", item="secret", n=100)
        assert "bought-together" not in {result.strategy for result in results}


def test_a_budget_for_pairs_can_miss_one_but_makes_none_up(usual, monkeypatch):
    data = current_scorers().snapshot.data
    exact = data.shared(np.arange(len(data.items))).toarray()
    for name, limit in (("LARGE_CATALOGUE", 10), ("FEW_ITEMS", 2), ("MOST_PAIRS", 1500)):
        monkeypatch.setattr(dataset, name, limit)
    cut = replace(data).shared(np.arange(len(exact))).toarray()
    assert exact.sum() > cut.sum() > exact.sum() / 4
    assert not (cut & ~exact).any()


def test_a_blend_learned_from_a_sample_of_people_serves_them_all(monkeypatch):
    monkeypatch.setattr(holdout, "MOST_EVENTS", 1500)
    planted()
    only("others-also-bought")
    build()
    assert Learning.objects.get(strategy__name="also-bought").blend
    assert {key[:3] for key in keys("others-also-bought", item="tea-01", n=6)} == {"tea"}


def test_approximate_neighbours_find_nearly_the_same(usual, monkeypatch):
    for module in (items, dataset):
        monkeypatch.setattr(module, "EXACT_ITEMS", 10)
    monkeypatch.setattr(dataset, "DEPTH", 25)
    monkeypatch.setattr(items, "ITEMS_BY_FEATURE", 25)
    monkeypatch.setattr(rows, "LINKS_IN_A_SET", 1)
    build()
    for name, found in lists().items():
        assert len(set(found) & set(usual[name])) >= 5, name


def test_what_covers_a_scope_is_stored_in_pieces(usual, monkeypatch):
    monkeypatch.setattr(rows, "PIECE_BYTES", 500)
    before = Recommendation.objects.count()
    build()
    assert Recommendation.objects.count() > 2 * before + 10
    assert lists() == usual


def test_item_numbers_may_lie_far_apart():
    Item.objects.create(
        pk=3_000_000_000, digest=1, ref_digest=1, key="x", object_id="x", retired=True
    )
    stock(
        {"blue": "Blue teapot", "red": "Red teapot", "spade": "Garden spade", "hoe": "Garden hoe"}
    )
    Item.objects.filter(pk=3_000_000_000).update(retired=False, title="Green teapot")
    build()
    recs.track("ann", "spade", "view")
    assert keys("for-you", user="ann", n=1) == ["hoe"]
    assert keys("similar-items", item="blue", n=1) == ["red"]
