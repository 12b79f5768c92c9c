"""What shoppers see on default settings, both with fixed weights and with learned ones."""

import numpy as np
import pytest

import recframework as recs
from recframework.models import Item, Learning
from tests.shops import build, crowd, did, edit, happen, keys, only, place, shared, stock

pytestmark = [pytest.mark.django_db, pytest.mark.slow]
COLOURS = ["red", "blue", "green", "black", "white", "grey", "pink", "gold", "teal", "plum"]
WORDS = [f"model{number}" for number in range(14)]


def goods(noun, size, category, price):
    return {
        f"{noun}-{n:02}": {
            "title": f"{COLOURS[n % 10]} {WORDS[n % 14]} {noun}",
            "category": category,
            "price": price + n,
        }
        for n in range(size)
    }


def nouns(placement, **question):
    return [key.partition("-")[0] for key in keys(placement, **question)]


@pytest.fixture(scope="module", params=[30, 400], ids=["fixed", "learned"], autouse=True)
def shop(request, django_db_setup, django_db_blocker):
    """Nearly everyone buys what is in fashion, so that is all that a hybrid can learn."""
    random = np.random.default_rng(0)
    spoons = {
        f"spoon-{n}": {"title": f"Wooden spoon no. {n}", "category": "kitchen", "price": 4}
        for n in range(12)
    }
    ranges = [("bicycle", 16, "cycling", 300), ("candle", 30, "home", 9), ("tent", 14, "camp", 90)]
    with shared(django_db_blocker):
        stock(spoons | {k: v for each in ranges for k, v in goods(*each).items()})
        stock(goods("pan", 8, "kitchen", 20) | goods("coffee", 1, "food", 7))
        Item.objects.update(created_at="2020-01-01T00:00Z")
        stock({"candle-new": {"title": "Red model0 candle", "category": "home", "price": 9}})
        rows, appeal = [], 1 / np.arange(2, 32)
        for person in range(request.param):
            for ago in random.choice(120, 3, replace=False).tolist():
                picked = random.choice(30, 3, replace=False, p=appeal / appeal.sum())
                order = [f"candle-{n:02}" for n in picked] + ["coffee-00"] * (person % 3 == 0)
                rows += did(f"p{person}", order, ago=ago)
        happen(
            rows,
            *(crowd(1, key, ago=100) for key in [*spoons, "bicycle-09", "tent-09", "pan-01"]),
            crowd(4, "tent-00 pan-00", ago=5),
            did("cyclist", "bicycle-00 bicycle-01 bicycle-02", "view", 1),
            did("cook", "spoon-0", ago=1),
            did("chooser", "spoon-0 spoon-1", "view", 1.01) + did("chooser", "spoon-0", ago=1),
            did("regular", "coffee-00 pan-03", ago=40) + did("regular", "coffee-00", ago=10),
            did("changed", "tent-01 tent-02 tent-03", "view", 400),
            did("changed", "bicycle-01 bicycle-02 bicycle-03", "view", 1),
        )
        only("for-you", "similar-items", "others-also-bought", "trending")
        build()
        learned = Learning.objects.get(strategy__name="for-you").blend
        assert bool(learned) == (request.param > 100)
        yield


def test_who_only_looked_at_bicycles_sees_mostly_bicycles():
    assert "bicycle" not in nouns("trending", n=5)
    assert nouns("for-you", user="cyclist").count("bicycle") > 6


@pytest.mark.parametrize("who", ["a-stranger", "cook"])
def test_fresh_views_show_with_no_build(who):
    for number in range(3):
        recs.track(who, f"bicycle-0{number}", "view")
    assert nouns("for-you", user=who).count("bicycle") > (6 if who == "a-stranger" else 3)


@pytest.mark.parametrize("who", ["cook", "chooser", "a-stranger"])
def test_who_bought_a_wooden_spoon_gets_no_row_of_them(who):
    if who == "a-stranger":
        recs.track(who, "spoon-0", "purchase")
    shown = nouns("for-you", user=who)
    assert len(shown) == 12
    assert shown.count("spoon") <= 3
    assert "spoon spoon" not in " ".join(shown)


def test_old_interests_fade():
    shown = nouns("for-you", user="changed")
    assert shown.count("bicycle") > 2 * shown.count("tent")


def test_what_people_rebuy_comes_again_where_repeats_are_allowed():
    assert not {"coffee-00", "pan-03"} & set(keys("for-you", user="regular", n=100))
    edit("for-you", repeats=True)
    only("for-you", place("buy-again", "personal", repeats=True).name)
    build()
    shown = keys("for-you", user="regular", n=6)
    assert "coffee-00" in shown
    assert keys("buy-again", user="regular") == ["coffee-00"]  # nobody comes back for a pan


def test_similar_items_are_alike_whatever_sells_with_them():
    assert nouns("similar-items", item="tent-00") == ["tent"] * 8
    assert nouns("similar-items", item="candle-new") == ["candle"] * 8


def test_others_also_bought_is_true_to_its_heading():
    results = recs.recommend("others-also-bought", item="tent-00")
    assert (results.heading, results[0].key) == ("Others also bought", "pan-00")
    claims = [r.key for r in results if "bought with" in r.reason and "like" not in r.reason]
    assert claims == ["pan-00"]
    assert recs.recommend("others-also-bought", item="bicycle-05").heading == "Similar items"
    assert recs.recommend("others-also-bought", item="unknown").heading == "Best sellers"


def test_an_unknown_person_or_item_gets_the_fallback_under_its_own_heading():
    for results in (
        recs.recommend("for-you", user="who", n=5),
        recs.recommend("similar-items", item="?", n=5),
    ):
        assert [result.key for result in results] == keys("trending", n=5)
        assert results.heading == "Trending"
    assert recs.recommend("for-you", user="p1").heading == "For you"
