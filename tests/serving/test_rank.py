"""`recs.rank`: every given product, in one person's order."""

import pytest
from django.core.paginator import Paginator
from django.db import DatabaseError, connection
from django.db.models import F, Window
from django.db.models.functions import RowNumber
from django.test.utils import CaptureQueriesContext

import recframework as recs
from recframework.models import Control, Item, Problem, Rule
from recframework.serving import store
from tests.host.models import Product
from tests.hosts.helpers import titles, visit
from tests.hosts.test_serving import BIKE, TEA, built  # noqa: F401
from tests.shops import RANGES, build, load

pytestmark = pytest.mark.django_db
MIXED = [f"{name}-{n:02}" for n in range(4, 10) for name in RANGES]


def ranked(items=MIXED, **question):
    return [result.key for result in recs.rank(items, **question)]


# With more history it learns that everyone in this shop's range wants the same, which is true.
@pytest.mark.parametrize("planted_shop", [24], indirect=True)
class TestYoungShop:
    def test_people_get_orders_of_their_own_in_a_small_category(self, planted_shop):
        shelf, people = [f"tea-{n:02}" for n in range(14, 22)], [f"tea{n}" for n in range(0, 24, 6)]
        assert len({tuple(ranked(shelf, user=who)) for who in people}) > 2


@pytest.mark.slow
@pytest.mark.usefixtures("planted_shop")
class TestPlantedShop:
    def test_everything_comes_back_with_their_own_kind_first(self):
        for who in ("tea0", "garden1", None, "nobody-we-know"):
            assert sorted(ranked(user=who)) == sorted(MIXED)
        assert ranked(user="tea0")[0].startswith("tea")
        assert ranked(user="garden1")[0].startswith("garden")
        assert ranked(MIXED[::-1], user="tea0")[:3] == ranked(user="tea0")[:3]

    def test_it_follows_a_visit_in_progress(self):
        request = visit()
        recs.track(request, "painting-00", "view")
        assert all(key.startswith("painting") for key in ranked(request=request)[:4])

    def test_pages_add_up_to_the_whole(self):
        pages = [ranked(user="tea0", n=10, offset=start) for start in range(0, 50, 10)]
        assert [key for page in pages for key in page] == ranked(user="tea0")
        page = Paginator(recs.rank(MIXED, user="tea0"), 10).page(2)
        assert [result.key for result in page] == pages[1]

    def test_the_caller_says_how_much_their_order_counts(self):
        recs.track("ann", "tea-00", "view")
        own = ranked(user="ann")
        given = own[::-1]
        assert ranked(given, user="ann", keep_order=1) == given
        assert set(ranked(given, user="ann", keep_order=0.5)[:2]) == {own[0], given[0]}
        places = [ranked(given, user="ann", keep_order=k).index(given[0]) for k in (0, 0.3, 0.7)]
        assert places[0] > places[1] > places[2]

    def test_boosts_and_buries_move_products_and_blocked_ones_come_last(self):
        before = ranked(user="nobody")
        first, second, ninth = (Item.objects.get(key=before[at]) for at in (0, 1, 8))
        Rule.objects.create(name="up", action="boost", target=ninth, strength=9)
        Rule.objects.create(name="down", action="bury", target=second, strength=3)
        Rule.objects.create(name="out", action="block", target=first)
        results = recs.rank(MIXED, user="nobody")
        assert (results[0].key, results[0].rules) == (ninth.key, ("up",))
        assert [result.key for result in results].index(second.key) > 2
        assert results[-1].key == first.key

    def test_what_they_dismissed_or_bought_comes_last(self):
        recs.track("ann", "tea-04", "purchase")
        recs.track("ann", "tea-05", "dislike")
        assert set(ranked(user="ann")[-2:]) == {"tea-04", "tea-05"}

    def test_five_thousand_products_of_which_most_are_newer_than_the_build(self):
        added = [f"added-{n}" for n in range(5000)]
        load("items", ({"item": key, "title": key} for key in added))
        shown = ranked([*added, *MIXED, "no-such-key", MIXED[0]], user="tea0")
        assert sorted(shown) == sorted(added + MIXED)
        assert shown[0].startswith("tea")
        assert [key for key in shown if key in set(added)] == added


def test_a_queryset_keeps_its_own_rows_and_only_the_page_is_fetched(built):  # noqa: F811
    Product.objects.filter(name="Cosy").update(in_stock=False)
    products = Product.objects.annotate(label=F("name")).order_by("name")
    everything = recs.rank(products, user=built.bike0)
    assert set(titles(everything)) == TEA | BIKE
    assert titles(everything)[0] in BIKE
    with CaptureQueriesContext(connection) as queries:
        page = recs.rank(products, user=built.bike0, n=3, offset=2)
    assert [result.object.label for result in page] == titles(everything)[2:5]
    whole_rows = [
        query["sql"] for query in queries if '"description"' in query["sql"].replace("`", '"')
    ]
    assert all(" IN (" in sql for sql in whole_rows)
    assert titles(recs.rank(products[:4], user=built.bike0, n=9)) == [
        title for title in titles(everything) if title in ("Bell", "Caddy", "Cosy", "Helmet")
    ]
    assert titles(recs.rank(everything, user=built.bike0)) == titles(everything)
    assert recs.rank(Product.objects.none(), n=3) == recs.rank([]) == []


def test_keys_and_querysets_of_any_shape_give_the_same_pages(built):  # noqa: F811
    products = Product.objects.order_by("name")
    whole = recs.rank(products, user=built.bike0)
    numbered = products.annotate(place=Window(RowNumber(), order_by="name"))
    for given in ([p.pk for p in products], products.values_list("pk", flat=True), numbered):
        page = recs.rank(given, user=built.bike0, n=4)
        assert titles(page) == titles(whole)[:4]
    assert [result.object.place for result in page] == [
        sorted(TEA | BIKE).index(title) + 1 for title in titles(page)
    ]


def test_a_reason_names_no_hidden_product(built):  # noqa: F811
    recs.track("ann", built.Teapot, "view")
    assert "Teapot" in recs.rank([built.Kettle], user="ann")[0].reason
    Product.objects.filter(name="Teapot").update(in_stock=False)
    assert "Teapot" not in recs.rank([built.Kettle], user="ann")[0].reason


def test_the_given_order_stands_when_we_cannot_rank(shop, monkeypatch):
    products = [shop.product(name) for name in ("Pot", "Cup", "Tea")]
    shop.order(ann := shop.user("ann"), products[2])
    assert titles(recs.rank(products, user=ann)) == ["Pot", "Cup", "Tea"]  # nothing is built
    build()
    assert titles(recs.rank(products)) == ["Tea", "Pot", "Cup"]
    Control.change(widgets=False)
    assert titles(recs.rank(products, offset=1)) == ["Cup", "Tea"]
    Control.change(widgets=True)

    def fail(keys):
        raise DatabaseError("gone")

    monkeypatch.setattr(store, "read_rows", fail)
    assert titles(recs.rank(Product.objects.order_by("pk"), n=2)) == ["Pot", "Cup"]
    assert "gone" in Problem.objects.get().message


@pytest.mark.parametrize(
    ("items", "options", "error", "message"),
    [
        ("tea", {}, TypeError, "takes a list"),
        ([1.5], {}, TypeError, "model instance or a key"),
        (range(50_001), {}, ValueError, "at most 50,000"),
        ([], {"keep_order": 2}, ValueError, "from 0 to 1"),
        ([], {"keep_order": float("nan")}, ValueError, "from 0 to 1"),
        ([], {"n": -1}, ValueError, "whole number"),
        ([], {"placement": "nowhere"}, recs.UnknownPlacement, "for-you"),
    ],
)
def test_a_mistake_in_the_call_raises(items, options, error, message):
    with pytest.raises(error, match=message):
        recs.rank(items, **options)
