import tracemalloc

import numpy as np
import pytest

import recframework as recs
from recframework import sdk
from recframework.sdk import testing
from recframework_plugins.user_cf import UserCF
from tests.shops import build, crowd, did, happen, keys, load, only, place, stock, strategy

MATRIX = {"1": "514??443", "2": "5?32??52", "3": "1425?525"}
STARS = {
    user: {str(product): int(stars) for product, stars in enumerate(row, 1) if stars != "?"}
    for user, row in MATRIX.items()
}
TEXTBOOK = {"similarity": "co-rated", "predict": "ratings", "shrinkage": 0, "power": 1}


def similarities(plugin, shop):
    people = np.arange(len(shop.people))
    ask = sdk.Ask(shop.people, np.arange(len(shop.items)), people=people)
    return plugin.neighbours(shop, ask).toarray()


def test_the_textbook_similarities():
    found = similarities(UserCF(**TEXTBOOK), testing.shop(people=STARS))
    assert found[1] == pytest.approx([0.977, 0, 0.652], abs=5e-4)
    assert found == pytest.approx(found.T)


@pytest.mark.django_db
def test_the_textbook_predictions_on_a_site():
    stock("1 2 3 4 5 6 7 8")
    happen(*(did(u, p, "rating", None, value=n) for u in STARS for p, n in STARS[u].items()))
    strategy("textbook", "user-cf", **TEXTBOOK)
    only(place("textbook", "personal").name)
    build()
    found = [(result.key, round(result.score, 2)) for result in recs.recommend("textbook", user=2)]
    assert found == [("6", 4.40), ("2", 2.20)]  # and nothing about product 5


@pytest.mark.parametrize("params", [{}, {"similarity": "co-rated"}])
def test_a_neighbour_who_shares_one_item_is_trusted_little(params):
    me = {"a": 5, "b": 4, "c": 5, "d": 4}
    people = {"me": me, "one": {"a": 5, "x": 5}, "many": {"a": 4, "b": 5, "c": 4, "d": 5, "y": 5}}
    _, one, many = similarities(UserCF(**params), testing.shop(people=people))[0]
    assert 0 < 2 * one < many


def test_only_the_k_nearest_vote():
    shop = testing.shop(people={"near": "a b c x", "far": "a y"})
    assert [r.key for r in testing.recommend(UserCF(), shop, "a b c")] == ["x", "y"]
    assert [r.key for r in testing.recommend(UserCF(neighbours=1), shop, "a b c")] == ["x"]


def test_what_neighbours_disliked_is_not_recommended():
    shop = testing.shop(people={name: {"a": 5, "b": 5, "good": 5, "bad": 1} for name in "xyz"})
    assert [r.key for r in testing.recommend(UserCF(), shop, {"a": 5, "b": 5})] == ["good"]


def test_no_matrix_of_all_people_by_all_people_is_made():
    shop = testing.shop(orders=[f"i{n % 997} i{n % 499}" for n in range(6000)], extractors=[])
    ask = sdk.Ask(shop.people, np.arange(len(shop.items)))
    tracemalloc.start()
    found = UserCF(neighbours=5).neighbours(shop, ask)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.nnz == 5 * 6000
    assert peak < 6000**2 / 4


@pytest.mark.django_db
def test_a_search_counts_through_its_matches_and_reasons_name_nobody():
    stock({"pot": "Teapot", "cosy": "Cosy", "spade": "Spade", "hose": "Hose"})
    happen(did("bob", "pot cosy"), did("cat", "pot cosy"), crowd(5, "spade hose"))
    load("interactions", [{"user": "ann", "kind": "search", "query": "teapot"}])
    only(place("user-cf", "personal").name)
    build()
    assert sorted(keys("user-cf", user="ann")) == ["cosy", "pot"]
    reasons = {result.reason for result in recs.recommend("user-cf", user="ann")}
    assert reasons == {"Chosen by shoppers with similar taste"}
