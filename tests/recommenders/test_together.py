"""Bought together, viewed together, and the lists that are the same for everyone."""

import pytest

import recframework as recs
from recframework.models import Interaction
from tests.files.conftest import run
from tests.shops import build, crowd, did, happen, keys, only, place, stock

pytestmark = pytest.mark.django_db
FROM_BEHAVIOUR = ["bought-together", "similar-orders", "ease-orders", "ease", "user-cf"]


def show(goal, *strategies):
    only(*(place(name, goal).name for name in strategies))
    build()


def test_a_pair_needs_two_shoppers_whichever_strategy_finds_it():
    stock("pot cup tea secret other")
    happen(
        *(did("ann", "pot secret", ago=ago) for ago in range(5)),
        crowd(2, "pot cup"),
        did("", "pot tea", ago=1),
        did("", "pot tea", ago=2),
        crowd(3, "other"),
    )
    show("bought-together", *FROM_BEHAVIOUR, "also-bought")
    for name in (*FROM_BEHAVIOUR, "also-bought"):
        assert sorted(keys(name, item="pot")) == ["cup", "tea"], name
        assert keys(name, item="secret") == keys(name, item="other") == [], name


def test_what_goes_with_everything_is_held_back():
    stock({"pot": "Blue Teapot", "cup": "Cup", "bag": "Bag", "hat": "Hat"})
    happen(crowd(5, "pot cup"), crowd(6, "pot bag"), crowd(60, "hat bag"))
    show("bought-together", "bought-together")
    found = [(r.key, r.reason) for r in recs.recommend("bought-together", item="pot")]
    assert found == [(key, "Often bought with Blue Teapot") for key in ("cup", "bag")]


def test_huge_orders_do_not_dominate():
    many = [f"i{number}" for number in range(1000)]
    stock(" ".join(["pot", "cup", "nail", *many]))
    happen(
        crowd(2, "pot cup"),
        *(did(f"trader{number}", ["pot", *many]) for number in range(3)),
        did("builder", ["nail"] * 500),
        *(did("builder", "nail", ago=ago) for ago in range(1, 20)),
    )
    place("best-sellers", "popular")
    only("best-sellers", "trending", place("bought-together", "bought-together").name)
    build()
    assert keys("bought-together", item="pot", n=1) == ["cup"]
    assert keys("best-sellers", n=1) == keys("trending", n=1) == ["pot"]


def test_viewed_together_comes_from_visits():
    stock({"pot": "Teapot", "jug": "Jug", "spade": "Spade", "cup": "Cup"})
    for who in ("ann", "bob"):
        happen(did(who, "pot jug", "view"), did(who, "spade", "view", 3), did(who, "pot cup"))
    show("viewed-together", "viewed-together")
    [result] = recs.recommend("viewed-together", item="pot")
    assert (result.key, result.reason) == ("jug", "Also viewed with Teapot")


def test_a_little_sold_product_borrows_from_look_alikes_and_says_so():
    stock({"old": "Blue Teapot", "new": "Red Teapot", "cosy": "Cosy", "hat": "Hat"})
    happen(crowd(3, "old cosy"), crowd(9, "hat"))
    show("bought-together", "bought-with-similar")
    [result] = recs.recommend("bought-with-similar", item="new")
    assert (result.key, result.reason) == ("cosy", "Bought with products like Red Teapot")


def test_bought_next_knows_the_order():
    stock("printer ink")
    happen(*(did(who, "printer", ago=9) + did(who, "ink") for who in "abc"))
    happen(did("has-printer", "printer"), did("has-ink", "ink"))
    show("personal", "bought-next")
    assert keys("bought-next", user="has-printer") == ["ink"]
    assert keys("bought-next", user="has-ink") == []


def test_best_sellers_trending_and_top_rated():
    stock("classic craze one-vote loved poor")
    happen(
        crowd(30, "classic", ago=200),
        crowd(22, "craze", ago=1),
        crowd(1, "one-vote", "rating", 300, value=5),
        crowd(14, "loved", "rating", 300, value=5),
        crowd(6, "loved", "rating", 301, value=4),
        crowd(10, "poor", "rating", 300, value=2),
    )
    show("popular", "best-sellers", "trending", "top-rated")
    assert keys("best-sellers", n=2) == ["classic", "craze"]
    assert keys("trending", n=2) == ["craze", "classic"]
    assert keys("top-rated") == ["loved", "one-vote", "poor"]
    assert not any(c.isdigit() for r in recs.recommend("best-sellers") for c in r.reason)


def test_one_event_dated_2099_ages_nothing():
    stock("classic craze stray")
    happen(crowd(9, "classic", ago=200), crowd(3, "craze"))
    recs.track("ann", "stray", "purchase")
    Interaction.objects.filter(item__key="stray").update(at="2099-01-01T00:00Z")
    show("popular", "trending")
    assert keys("trending") == ["craze", "stray", "classic"]


def test_a_return_in_a_later_file_takes_its_sale_out_of_the_pairs():
    stock("pot tea lid")
    happen(*(did(user, "pot tea lid", ago=9) for user in ("ann", "bob")))
    happen(did("ann", "tea", "return", ago=5), did("ann", "lid", "return", ago=20))
    show("bought-together", "bought-together")
    assert keys("bought-together", item="pot") == ["lid"]


@pytest.mark.parametrize(
    ("row", "paired"),
    [
        ("ann,,tea,return,", []),
        (",1,tea,return,2024-03-09", []),
        ("another-id,1,tea,return,2024-03-09", []),
        (",3,tea,return,2024-03-09", ["tea"]),
    ],
)
def test_a_return_finds_its_sale_by_person_or_order_even_with_no_date(tmp_path, row, paired):
    stock("pot tea")
    sales = [
        f"{o},{item},purchase,2024-03-05" for o in ("ann,1", "bob,2") for item in ("pot", "tea")
    ]
    for rows in ([*sales, "cy,,pot,view,2024-03-01"], [row]):
        (tmp_path / "f.csv").write_text("\n".join(["user,basket,item,kind,timestamp", *rows]))
        run("recs_import", "interactions", tmp_path / "f.csv")
    show("bought-together", "bought-together")
    assert keys("bought-together", item="pot") == paired
