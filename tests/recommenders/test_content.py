import pytest

import recframework as recs
from recframework.models import Facet
from recframework.sdk import testing
from recframework_plugins.content import Content
from recframework_plugins.text import Text
from tests.shops import build, did, happen, keys, load, only, place, stock

GOODS = {
    "blue-pot": {"title": "Blue Teapot", "material": "ceramic", "supplier": "acme"},
    "red-pot": {"title": "Red Teapot", "material": "ceramic", "supplier": "acme"},
    "spade": {"title": "Garden Spade", "material": "steel", "supplier": "zenith"},
    "fork": {"title": "Garden Fork", "material": "steel", "supplier": "zenith"},
    "lamp": {"title": "Lamp", "material": "brass", "supplier": "lux"},
}


def ranked(deeds, items=GOODS, **options):
    return [r.key for r in testing.recommend(Content(), testing.shop(items, **options), deeds)]


@pytest.mark.parametrize("deed", ["view", "like", "wishlist", "cart", "purchase", 5, 4])
def test_one_event_of_any_kind_is_enough(deed):
    assert ranked({"blue-pot": deed}) == ["red-pot"]


@pytest.mark.parametrize("deed", ["dislike", 1, 2])
def test_dislikes_and_low_ratings_count_against(deed):
    scores = testing.scores(Content(), testing.shop(GOODS), {"blue-pot": deed, "spade": "view"})
    assert scores["red-pot"] < scores["lamp"] == 0 < scores["fork"]


def test_recent_and_stronger_events_count_more():
    assert ranked("blue-pot spade") == ["fork", "red-pot"]
    assert ranked("spade blue-pot") == ["red-pot", "fork"]
    assert ranked({"blue-pot": "purchase", "spade": "view"}) == ["red-pot", "fork"]


def test_scores_are_cosines():
    shop = testing.shop(GOODS)
    cosines = (shop.items.vectors @ shop.items.vectors.T).toarray()[0]
    assert list(testing.scores(Content(), shop, "blue-pot").values()) == pytest.approx(cosines)
    assert cosines[0] == pytest.approx(1)


def test_close_numbers_are_alike():
    items = {str(size): {"title": "", "size": size} for size in (10, 11, 40, 41, 90, 95)}
    items |= {f"x{size}": {"title": "", "size": size} for size in range(0, 200, 8)}
    scores = testing.scores(Content(), testing.shop(items), "40")
    assert scores["41"] > max(scores["11"], scores["90"])


def test_phrases_count():
    items = {"a": "dog house kit", "b": "house dog bed", "c": "dog house bed", "d": "cat"}
    assert ranked("a", items) == ["c", "b"]


@pytest.mark.parametrize(
    "titles",
    [
        ["青い急須", "赤い急須", "自転車"],
        ["నీలం పుస్తకం", "ఎరుపు పుస్తకం", "సైకిల్"],
        ["Синий ЧАЙНИК", "Красный чайник", "Лопата"],
        ["إبريق أزرق", "إبريق أحمر", "دراجة"],
    ],
)
def test_any_language(titles):
    assert ranked("a", dict(zip("abc", titles, strict=True))) == ["b"]


def test_the_cap_keeps_the_words_that_tell_products_apart():
    titles = {f"i{n}": f"the {'teapot' if n < 10 else 'spade'} x{n}" for n in range(24)}
    shop = testing.shop(titles, extractors=[Text(max_features=2, phrase_weight=0)])
    assert sorted(feature.label for feature in shop.items.features) == ["spade", "teapot"]


@pytest.mark.django_db
class TestOnASite:
    def test_a_shop_with_no_history_has_similar_items_and_true_reasons(self):
        Facet.objects.create(name="supplier", private=True)
        stock(GOODS)
        build()
        first = recs.recommend("similar-items", item="blue-pot")[0]
        assert first.key == "red-pot"
        assert first.reason in (
            "Like Blue Teapot: ceramic, teapot",
            "Like Blue Teapot: teapot, ceramic",
        )

    def test_an_attribute_made_private_leaves_reasons_at_once(self):
        stock({key: {"title": "", "supplier": row["supplier"]} for key, row in GOODS.items()})
        only("similar-items")
        Facet.objects.update(private=False)
        build()
        assert "acme" in recs.recommend("similar-items", item="blue-pot")[0].reason
        Facet.objects.update_or_create(name="supplier", defaults={"private": True})
        assert "acme" not in recs.recommend("similar-items", item="blue-pot")[0].reason

    @pytest.mark.parametrize("placement", ["content", "for-you"])
    def test_one_search_or_one_purchase_is_enough(self, placement):
        stock(GOODS)
        load("interactions", [{"user": "ann", "kind": "search", "query": "teapots"}])
        happen(did("bob", "spade"))
        place("content", "personal")
        build()
        recs.track("cat", None, "search", query="TEAPOT")
        for searcher in ("ann", "cat"):
            results = recs.recommend(placement, user=searcher, n=2)
            assert {result.key for result in results} == {"blue-pot", "red-pot"}
            assert all("search" in r.reason for r in results), [r.reason for r in results]
        assert keys(placement, user="bob", n=1) == ["fork"]

    def test_a_tag_that_every_item_has_carries_no_weight(self):
        tags = {"a": "sale|sale|tea", "b": "sale|tea", "c": "sale|Sale |garden", "d": "sale"}
        stock({key: {"title": "", "tags": value} for key, value in tags.items()})
        place("content", "alike")
        only("content")
        build()
        [result] = recs.recommend("content", item="a")
        assert (result.key, result.score) == ("b", pytest.approx(1))
        assert "sale" not in result.reason
        assert keys("content", item="d") == []
