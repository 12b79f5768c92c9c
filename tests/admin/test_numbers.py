"""Rules that compare a number, or lean towards one, and what they cost."""

import pytest

from recframework.core.conditions import condition
from recframework.models import Placement, Rule
from tests.admin.conftest import errors, staff, text  # noqa: F401
from tests.shops import build, crowd, happen, keys, manage, only, planted, stock

MARGINS = {"a": 0.1, "b": 0.2, "c": "", "d": 0.5, "e": 0.9, "f": 0.6}


@pytest.fixture
def ranked(db):
    """Trending is a, b, c and so on."""
    stock({key: {"title": key, "margin": m, "size": "<5"} for key, m in MARGINS.items()})
    happen(*(crowd(9 - place, key) for place, key in enumerate(MARGINS)))
    only("trending")
    build()
    return lambda: "".join(keys("trending"))


def test_comparisons_as_people_type_them():
    for value in (">0.5", "> .5", "above 0,5", "Over 0.50", "≥0.6", "0.60", "=0.6"):
        assert [condition(value).holds("", number) for number in (0.5, 0.6)] == [False, True], value
    assert not condition(">1,000").comparison


def test_every_kind_of_rule_takes_a_number(ranked):
    for action, value, expected in [
        ("boost", ">0.5", "efabcd"),
        ("bury", "<=0.2", "cdeafb"),
        ("block", "under 0.5", "cdef"),
        ("only", ">=0.5", "def"),
        ("show", "0.90", "eabcdf"),
        ("high", "", "efcdba"),
        ("low", "", "abcdfe"),
    ]:
        rule = Rule.objects.create(
            name=action, action=action, attribute="margin", value=value, strength=5
        )
        assert ranked() == expected, action
        rule.delete()
    Rule.objects.create(name="a category", action="block", attribute="size", value="<5")
    assert ranked() == ""


def test_a_rule_that_cannot_match_is_refused_or_flagged(ranked, staff):  # noqa: F811
    boss = staff(superuser=True)

    def add(**fields):
        return boss.save("rule/add/", name="r", **fields)

    assert "comparison" in errors(add(action="boost", attribute="margin", value="high"))["value"][0]
    assert "a number" in errors(add(action="boost", attribute="size", value=">2"))["value"][0]
    assert "a number" in errors(add(action="high", attribute="size"))["attribute"][0]
    add(action="boost", attribute="margin", value=">50")
    assert "Does nothing No product has the margin “>50”." in boss.read("rule/")


def test_the_preview_says_what_rules_cost(ranked, staff):  # noqa: F811
    Placement.objects.update(length=2)
    Rule.objects.create(name="margin", action="high", attribute="margin", strength=5)
    shown = staff(superuser=True).read("preview/")
    assert "The rules keep 0 of the 2 products" in shown
    assert "% as relevant. The average margin goes from 0.15 to 0.75." in shown


def test_a_backtest_says_what_rules_cost(db):
    planted(120)
    only("trending")
    Rule.objects.create(name="few", action="only", attribute="shelf", value="tea 6")
    printed = manage("recs_evaluate", "trending")
    assert "trending without rules" in printed
    assert "Best by NDCG: trending without" not in printed
    assert "The rules change that of trending by -" in printed
