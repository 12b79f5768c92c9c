"""A hybrid blends, falls back and learns."""

from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError
from django.core.management import CommandError
from django.utils import timezone

import recframework as recs
from recframework.models import Interaction, Learning, Part, Strategy
from tests import outsiders
from tests.shops import build, did, happen, keys, only, place, planted, shared, stock, strategy

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def third_parties(settings):
    settings.RECFRAMEWORK = outsiders.SETTING


def mix(parts, plugin=None, goal="personal", **params):
    strategy("mix", plugin, parts, **params)
    only(place("mix", goal).name)


def learns(*options):
    return "learn mix" in build(*options)


class TestFixed:
    @pytest.fixture(autouse=True)
    def parts(self, db):
        stock("page a b c d")
        strategy("loud", "says", scores="a=9000 b=6000 c=100")
        strategy("quiet", "says", scores="d=0.002 b=0.0015")

    @pytest.mark.parametrize(
        ("loud", "quiet", "expected"),
        [(1, 0.9, "badc"), (1, 0.1, "abdc"), (1, 5, "dbac"), (1, 0, "abc")],
    )
    def test_weights_act_on_comparable_scales(self, loud, quiet, expected):
        mix({"loud": loud, "quiet": quiet}, goal="alike", mode="fixed")
        assert not learns("--learn")
        assert "".join(keys("mix", item="page")) == expected

    def test_in_turn_later_parts_only_fill_gaps(self):
        mix({"loud": 1, "quiet": 50}, goal="alike", mode="in turn")
        build()
        found = [(r.key, r.strategy) for r in recs.recommend("mix", item="page")]
        assert found == [("a", "loud"), ("b", "loud"), ("c", "loud"), ("d", "quiet")]

    def test_a_part_that_only_reorders_adds_nothing(self):
        mix({"loud": 1, "quiet": 5}, goal="alike", mode="fixed")
        Part.objects.filter(strategy__name="quiet").update(refines=True)
        build()
        assert keys("mix", item="page") == ["b", "a", "c"]

    def test_too_little_history_keeps_the_weights_given(self):
        happen(did("ann", "a b", ago=9), did("ann", "c d"))
        mix({"loud": 1, "quiet": 0.9}, goal="alike")
        build()
        assert Learning.objects.get().report["look-alikes"]["verdict"] == "too little history"
        assert keys("mix", item="page") == list("badc")

    def test_a_hybrid_may_hold_a_hybrid_but_never_itself(self):
        inner = strategy("inner", parts={"quiet": 1})
        mix({"inner": 1}, goal="alike")
        build()
        cycle = Part(hybrid=inner, strategy=Strategy.objects.get(name="mix"))
        with pytest.raises(ValidationError, match="contain itself"):
            cycle.full_clean()
        cycle.save()
        with pytest.raises(CommandError, match="cycle"):
            build()
        assert keys("mix", item="page") == ["d", "b"]


@pytest.mark.slow
class TestLearning:
    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def shop(cls, django_db_setup, django_db_blocker):
        with shared(django_db_blocker):
            planted()
            strategy("dice", "dice")
            strategy("insider", "insider")
            yield

    def test_it_learns_only_when_that_is_due(self):
        mix({"insider": 1, "best-sellers": 1})
        assert learns()
        weights, shown = Learning.objects.get().blend, keys("mix", user="tea0")
        assert weights
        assert not learns()
        assert (Learning.objects.get().blend, keys("mix", user="tea0")) == (weights, shown)
        assert learns("--learn")
        Learning.objects.update(at=timezone.now() - timedelta(days=8))
        assert learns()
        happen(did("one-more", "tea-00"))
        assert not learns()
        happen(*(did(f"x{n}", [f"tea-{i:02}" for i in range(14)], ago=n) for n in range(130)))
        assert learns()
        Strategy.objects.get(name="mix").parts.create(strategy=Strategy.objects.get(name="dice"))
        assert learns()

    def test_a_third_party_earns_its_weight_and_a_useless_part_is_not_run(self):
        mix({"insider": 0, "dice": 5})
        build()
        results = recs.recommend("mix", user="tea0", n=5)
        assert {(r.key[:3], r.strategy) for r in results} == {("tea", "insider")}
        outsiders.calls.clear()
        build()
        assert not outsiders.calls
        build("--learn")
        assert outsiders.calls

    def test_staff_can_fix_weights_over_learned_ones(self):
        mix({"insider": 0, "best-sellers": 1})
        build()
        Strategy.objects.filter(name="mix").update(params={"mode": "fixed"})
        build()
        assert {result.strategy for result in recs.recommend("mix", user="tea0")} == {
            "best-sellers"
        }

    def test_a_blend_that_loses_to_one_strategy_is_not_used(self):
        mix({"insider": 1, "dice": 1}, "contrary")
        build()
        assert Learning.objects.get().report["known people"]["verdict"] == "single"
        assert {key[:3] for key in keys("mix", user="tea0", n=5)} == {"tea"}

    def test_it_refits_on_everything_after_learning(self):
        mix({"dice": 1, "best-sellers": 1})
        outsiders.calls.clear()
        build()
        *learning, last = (len(data.events) for _, call, data in outsiders.calls if call == "fit")
        assert max(learning) < last == Interaction.objects.count()


@pytest.mark.slow
def test_undated_history_is_split_at_random():
    planted(dated=False)
    strategy("dice", "dice")
    mix({"user-cf": 0, "dice": 1})
    build()
    assert Learning.objects.get().report["known people"]["days"] == 0
    assert {key[:3] for key in keys("mix", user="tea0", n=3)} == {"tea"}
