"""A reason is true, and tells nothing that is private."""

from collections import defaultdict
from itertools import permutations

import numpy as np
import pytest
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

import recframework as recs
from recframework import sdk
from recframework.models import Facet, Item
from recframework.sdk import evidence
from tests.shops import build, crowd, did, happen, manage, only, place, stock

database = pytest.mark.django_db
SHOP = {
    "blue-pot": {"title": "Blue Teapot", "colour": "Blue", "description": "Warm through the day"},
    "red-pot": {"title": "Red Teapot", "colour": "Red", "description": "Pours for hours"},
    "blue-jug": {
        "title": "Blue Teapot Stand",
        "colour": "Blue",
        "description": "Through and through",
    },
    "bike": {"title": "Blue Bicycle", "colour": "Blue", "description": "Made for town"},
    "record": {"title": "Serenades for May", "colour": "", "description": "Strings"},
}


def reasons(placement, **question):
    return {result.key: result.reason for result in recs.recommend(placement, **question)}


@database
@pytest.mark.parametrize(
    ("history", "expected"),
    [
        (crowd(3, "pot cup"), "Often bought with pot"),
        (crowd(2, "pot cup"), "Also bought with pot"),
        (
            [row for ago in range(3) for who in "ab" for row in did(who, "pot cup", ago=ago)],
            "Also bought with pot",
        ),
        (
            did("a", "pot cup") + did("b", "pot") + did("b", "cup", ago=9),
            "Chosen by shoppers who also chose pot",
        ),
        (crowd(5, "pot cup", "rating", value=5), "Chosen by shoppers who also chose pot"),
    ],
    ids=["three", "two", "two, again and again", "one order", "ratings"],
)
def test_bought_with_needs_shoppers_who_had_both_in_one_order(history, expected):
    only("others-also-bought")
    stock("pot cup")
    happen(history)
    build()
    assert reasons("others-also-bought", item="pot")["cup"] == expected


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.tuples(*map(st.integers, (0, 0, 0), (5, 2, 3))), min_size=1, max_size=60))
def test_evidence_is_what_a_plain_count_gives(deeds):
    person, day, item = np.array(sorted(deeds)).T
    size = len(deeds)
    columns = np.zeros(size, "i2"), np.ones(size, "f"), np.full(size, np.nan, "f")
    events = sdk.Events(person, item, *columns, day.astype("f"), person * 3 + day, ("purchase",))
    data = sdk.Dataset(sdk.Items(list("abcd"), [], [], {}, {}, np.zeros(4)), events)
    days = defaultdict(set)
    for who, ago, what in deeds:
        days[who, what].add(ago)
    pairs = list(permutations(range(4), 2))
    for check, least, test in (
        (evidence.in_one("purchase", often=False), 2, lambda a, b: a & b),
        (evidence.in_one("purchase", often=True), 3, lambda a, b: a & b),
        (evidence.chosen_by_both(often=False), 2, lambda a, b: a and b),
        (evidence.in_sequence(after=True), 3, lambda a, b: a and b and max(a) > min(b)),
        (evidence.in_sequence(after=False), 3, lambda a, b: a and b and min(a) < max(b)),
    ):
        counts = [sum(bool(test(days[n, a], days[n, b])) for n in range(6)) for a, b in pairs]
        assert check(data, *np.array(pairs).T).tolist() == [count >= least for count in counts]


@database
def test_only_a_match_says_so_and_quotes_what_matched():
    only("for-you")
    stock(SHOP)
    build()
    recs.track("ann", None, "search", query="Blue teapots")
    found = reasons("for-you", user="ann")
    assert next(iter(found)) == "blue-pot"
    assert [found[key] for key in ("blue-pot", "red-pot", "bike")] == [
        f"Matches your search for “{words}”" for words in ("Blue teapots", "teapots", "blue")
    ]
    recs.track("bob", None, "search", query="gift for dad")
    assert not any("search" in reason for reason in reasons("for-you", user="bob").values())


@database
@pytest.mark.parametrize(
    ("query", "matches"),
    [
        ("Kanne", {"tee", "kaffee"}),
        ("Tee", {"tee"}),
        ("茶", {"green"}),
        ("急須", {"kyusu"}),
        ("car", set()),
        ("watercolour", set()),
        ("table", set()),
        ("tomato", {"tins"}),
        ("knife", {"tins"}),
        ("iphone", {"phone"}),
    ],
)
def test_searches_match_inside_compounds_and_without_spaces(query, matches):
    only("for-you")
    titles = ["Teekanne", "Kaffeekanne", "上等绿茶叶", "青い急須セット", "Cardigan"]
    titles += ["Portable Watercooler", "Tomatoes and Knives", "iPhone15"]
    stock(
        dict(
            zip(
                ("tee", "kaffee", "green", "kyusu", "wool", "jug", "tins", "phone"),
                titles,
                strict=True,
            )
        )
    )
    build()
    recs.track("ann", None, "search", query=query)
    assert {key for key, why in reasons("for-you", user="ann").items() if query in why} == matches


@database
def test_quoted_words_tell_products_apart_and_are_spelt_as_most_spell_them():
    only("similar-items")
    finishes = {"a": "CREAM", "b": "Cream", "c": "Cream", "d": "Oak"}
    described = {"description": "Playful while it lasts"}
    stock(
        {k: {"title": f"Jug {k.upper()}", "material": f} | described for k, f in finishes.items()}
        | SHOP
    )
    build()
    words = reasons("similar-items", item="a")["b"].partition(": ")[2]
    assert set(words.split(", ")) == {"Cream", "jug"}


@database
@pytest.mark.parametrize("built_since", [False, True])
def test_a_private_colour_leaves_reasons_by_way_of_titles_too_and_the_rest_stays(built_since):
    only("similar-items")
    stock(SHOP)
    build()
    assert "blue" in reasons("similar-items", item="blue-pot")["blue-jug"].lower().split(": ")[1]
    Facet.objects.create(name="Colour", private=True)
    if built_since:
        build()
    found = reasons("similar-items", item="blue-pot")
    assert found["red-pot"] == "Like Blue Teapot: teapot"
    assert found["blue-jug"] in ("Like Blue Teapot", "Like Blue Teapot: teapot")


@database
@pytest.mark.parametrize("chosen", [False, True])
def test_a_files_costs_and_suppliers_are_not_quoted_unless_someone_chose_them(tmp_path, chosen):
    only("similar-items")
    rows = [
        f"{n},Thing{n},{'Acme' if n < 2 else 'Bolt'},{n},{'Oak' if n < 2 else 'Ash'}"
        for n in range(4)
    ]
    (file := tmp_path / "items.csv").write_text(
        "\n".join(["item,title,Supplier,Cost,Material", *rows])
    )
    said = manage(
        "recs_import", "items", str(file), *["--attributes", "Supplier,Material"] * chosen
    )
    build()
    reason = reasons("similar-items", item="0")["1"]
    assert ("Acme" in reason, "Oak" in reason) == (chosen, True)
    assert ("private attribute 'Supplier'" in said) != chosen
    Facet.objects.update(private=False)
    manage("recs_import", "items", str(file))
    assert not Facet.objects.filter(private=True, name="Supplier").exists()


@database
def test_new_in_the_shop_is_new():
    only()
    place("newest", "popular")
    stock("old")
    stock("first")
    build()
    stock("fresh")
    Item.objects.filter(key="old").update(created_at=timezone.now() - timezone.timedelta(226))
    build()
    assert reasons("newest") == {"fresh": "New in the shop"} | dict.fromkeys(
        ("old", "first"), "From our range"
    )
    assert recs.recommend("newest", within=Item.objects.filter(key="old")).heading != "New arrivals"


def test_a_plugin_can_declare_a_claim_of_its_own():
    from recframework.sdk.claims import truest

    even = sdk.claim("An even one", lambda data, named, items: items % 2 == 0, "A plain one")
    assert truest(even, None, np.full(3, -1), np.arange(3)).tolist() == [even, "A plain one", even]


@database
def test_a_product_that_matches_two_common_words_comes_first():
    only("for-you")
    many = {f"{word}{n}": f"{word} x{n}" for word in ("blue", "teapot") for n in range(60)}
    stock(many | {"both": "Blue Porcelain Teapot With Strainer"})
    build()
    recs.track("ann", None, "search", query="blue teapot")
    assert next(iter(reasons("for-you", user="ann"))) == "both"


@database
def test_no_product_is_a_best_seller_by_ratings_or_among_equals():
    only()
    place("best-sellers", "popular")
    stock(" ".join(f"p{n}" for n in range(30)) + " rated")
    happen(*(crowd(2, f"p{n}") for n in range(30)), crowd(9, "rated", "rating", value=3))
    build()
    assert "A best seller" not in reasons("best-sellers", n=50).values()


@database
def test_function_words_make_nothing_alike():
    only("similar-items")
    stock({"lamp": "Lamp for the Desk", "tent": "Tent for the Hills", "light": "Floor Lamp"})
    build()
    assert list(reasons("similar-items", item="lamp")) == ["light"]
