import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

import recframework as recs
from recframework.models import Control, Fallback, Item, Rule
from tests.shops import edit, keys

pytestmark = pytest.mark.usefixtures("items")


def told(**question):
    return "".join(keys("told", **{"item": "p"} | question))


def among(keys):
    return Item.objects.filter(key__in=list(keys))


def test_results_come_in_ranked_order_and_fallbacks_follow(items):
    assert told() == "cabd"
    assert told(n=100) == "cabdefghijzy"
    assert told(n=0) == ""
    first = recs.recommend("told", item=items["p"])[0]
    assert (first.object, first.score, first.strategy) == (items["c"], 20, "told")


def test_an_item_never_recommends_itself_or_the_rest_of_its_cart():
    for name in ("told", "similar-items", "others-also-bought", "others-also-viewed", "trending"):
        assert "z" not in keys(name, item="z", n=100)
        assert not {"a", "d"} & set(keys(name, items=["a", "d"], n=100))


def test_a_cart_sums_what_goes_with_its_items():
    assert keys("cart", items=["p", "j"], n=2) == ["d", "a"]
    assert keys("cart", items=["p", "unknown", "p"]) == keys("cart", item="p")
    assert recs.recommend("cart", items=[]).heading == "Best sellers"


def test_the_next_three_follow_when_the_top_three_are_excluded(items):
    assert told(exclude=["c", "a", items["b"]], n=3) == "def"
    assert told(exclude=recs.recommend("told", item="p")) == "efgh"


def test_within_keeps_a_list_inside_and_still_fills_it():
    assert told(within=among("jzax")) == "ajzx"
    assert told(within=among("")) == told(within=among("p")) == ""
    assert told(within=among("jzax"), exclude=["x", "a"]) == "jz"


def test_hidden_products_make_way_and_are_not_named():
    among("cap").update(available=False)
    assert told() == "bdef"
    assert recs.recommend("others-also-bought", item="p")[0].reason == "From our range"


@pytest.mark.parametrize(
    "fields", [{}, {"diversity": "strong"}, {"cap_attribute": "brand", "cap": 4}]
)
def test_pages_join_up(items, fields):
    edit("told", **fields)
    Rule.objects.create(name="pin", action="pin", target=items["x"], position=5)
    Rule.objects.create(name="boost", action="boost", target=items["i"])
    assert "".join(told(n=3, offset=offset) for offset in range(0, 18, 3)) == told(n=100)


def test_headings_are_honest_and_no_fallback_means_no_filler():
    assert recs.recommend("told", item="p").heading == "Told"
    assert recs.recommend("told", item="unknown").heading == "Best sellers"
    Fallback.objects.filter(placement__name="told").delete()
    assert told(item="unknown") == told(within=among("xz")) == ""


@pytest.mark.parametrize("kind", ["purchase", "dislike"])
def test_the_top_result_is_gone_once_it_is_bought_or_disliked(kind):
    top = keys("for-you", user="ann")[0]
    recs.track("ann", top, kind)
    for _ in range(2):
        assert not {top, "p"} & set(keys("for-you", user="ann", n=100))
        for other in "efghijxyz" * 3:  # so many that it is no longer a recent event
            recs.track("ann", other, "view")


def test_widgets_can_be_switched_off():
    Control.change(widgets=False)
    assert told() == ""


@pytest.mark.parametrize(
    ("question", "error", "cause"),
    [
        ({"placement": "nowhere"}, recs.UnknownPlacement, "nowhere.*for-you.*told"),
        ({"n": 101}, ValueError, "n must be"),
        ({"n": "3"}, ValueError, "n must be"),
        ({"offset": -1}, ValueError, "offset must be"),
        ({"items": "abc"}, TypeError, "takes a list"),
        ({"within": ["a"]}, TypeError, "QuerySet"),
        ({"item": Control()}, TypeError, "Control"),
    ],
)
def test_a_mistake_in_the_call_is_named(question, error, cause):
    with pytest.raises(error, match=cause):
        recs.recommend(**{"placement": "told"} | question)


def selects(placement, **question):
    recs.recommend(placement, **question)  # which loads the configuration
    with CaptureQueriesContext(connection) as queries:
        assert all(r.reason and r.title for r in recs.recommend(placement, **question))
    verbs = [query["sql"].split()[0] for query in queries]
    assert set(verbs) <= {"SELECT", "SAVEPOINT", "RELEASE"}
    return verbs.count("SELECT")


def test_query_counts():
    for name in ("told", "similar-items", "others-also-bought"):
        assert selects(name, item="p", n=8) == 3
    assert selects("cart", items=["p", "j", "a"]) == 3
    assert selects("trending") <= 3
    for key in "abcdefghij" * 3:
        recs.track("ann", key, "view")
    assert selects("for-you", user="ann") <= 6
    Rule.objects.create(name="rule", action="bury", attribute="brand", value="Acme")
    assert selects("told", item="p") == 4
