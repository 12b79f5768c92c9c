"""`recs_evaluate` on simulated shops with planted structure."""

import json
import shlex
from datetime import timedelta

import numpy as np
import pytest
from django.core.management import CommandError

from recframework.engine import snapshot_cache
from recframework.engine.jobs import runs
from recframework.models import (
    Blob,
    Control,
    Interaction,
    Item,
    Learning,
    Placement,
    Rule,
    Run,
    Strategy,
)
from tests import outsiders
from tests.manual import examples
from tests.shops import (
    TODAY,
    build,
    did,
    happen,
    keys,
    load,
    manage,
    only,
    planted,
    shared,
    stock,
    strategy,
)

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def dice(db, settings):
    settings.RECFRAMEWORK = outsiders.SETTING
    strategy("dice", "dice")


def evaluate(arguments):
    [report] = json.loads(manage("recs_evaluate", "--json", *arguments.split()))
    return report


def figures(report, metric="ndcg", group="overall"):
    rows = (row for row in report["rows"] if group in row["figures"])
    return {row["label"]: row["figures"][group][metric] for row in rows}


def values(report, metric="ndcg", group="overall"):
    return {label: found["value"] for label, found in figures(report, metric, group).items()}


def assert_beat_chance(report, names):
    found = figures(report, report["metric"])
    for name in names.split():
        assert found[name]["low"] > found["dice"]["value"], (name, found)


class TestPlantedShop:
    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def shop(cls, django_db_setup, django_db_blocker):
        with shared(django_db_blocker):
            planted()
            yield

    @pytest.mark.slow
    @pytest.mark.parametrize(
        ("placement", "names"),
        [
            ("for-you", "for-you content user-cf decision-tree ease bought-next price"),
            ("cart", "also-bought bought-together similar-orders ease-orders bought-with-similar"),
            ("similar-items", "similar content"),
            ("trending", "trending best-sellers"),
            ("audience", "audience content decision-tree"),
        ],
    )
    def test_every_strategy_beats_chance(self, placement, names):
        k = 40 if placement == "audience" else 10  # a range has about so many customers
        report = evaluate(f"dice {names} --placement {placement} --alone -k {k}")
        assert_beat_chance(report, names)
        assert sum(row["baseline"] for row in report["rows"]) == 2

    def test_new_items_and_new_visitors_are_reported_apart(self):
        report = evaluate("content user-cf --alone -k 20")
        new_items, new_visitors = (values(report, group=g) for g in ("new items", "new visitors"))
        assert new_items["content"] > new_items["user-cf"] == new_items["best-sellers"] == 0
        assert new_visitors["content"] > 2 * new_visitors["trending"]  # their first order folds in

    def test_the_table_has_every_metric_the_baselines_and_the_winner(self):
        said = manage("recs_evaluate", "bought-together", "--placement", "cart", "--alone")
        metrics = "NDCG", "recall", "precision", "hit rate", "coverage", "diversity", "novelty"
        for part in (*metrics, "±", "best-sellers", "trending", "carts: ", "one item: "):
            assert part in said
        assert "Best by NDCG: bought-together, clearly ahead" in said

    def test_similar_items_are_won_only_by_look_alikes(self):
        report = evaluate("content bought-together --placement similar-items --alone")
        assert report["rows"][0]["label"] != "content"
        assert (report["winner"]["label"], report["winner"]["clear"]) == ("content", False)

    def test_it_stores_its_result_and_changes_nothing_else(self):
        report = evaluate("similar-items")
        assert Run.objects.get().report == report
        assert not any([Control.get().published, Learning.objects.all(), Blob.objects.all()])

    @pytest.mark.slow
    def test_values_are_compared_and_the_best_is_named(self):
        Strategy.objects.filter(name="user-cf").update(params={"neighbours": 1})
        report = evaluate("user-cf --alone --vary neighbours=2,30 --vary power=1,2")
        assert len(report["rows"]) == 4 + 1 + 2
        assert "user-cf neighbours=1 power=2.0 (in use)" in values(report)
        assert ["user-cf", "neighbours", 30] in report["winner"]["changes"]
        unchanged = Strategy.objects.get(name="user-cf", params={"neighbours": 1})
        assert report["winner"]["strategy"] == unchanged.pk

    def test_a_part_of_a_hybrid_can_be_varied(self):
        strategy("pair", parts={"bought-together": 1, "ease-orders": 0.1}, mode="fixed")
        vary = "--vary bought-together.popularity=0,1"
        found = values(evaluate(f"pair --placement cart --alone {vary}"), "novelty")
        low, high = (found[f"pair bought-together.popularity={n}"] for n in (0.0, 1.0))
        assert low < high

    def test_rules_and_fallbacks_apply_as_on_a_page(self):
        strategy("mute", "says")
        only("trending")
        before = evaluate("mute --placement trending")
        assert values(before)["mute"] == values(before)["best-sellers"] > 0
        assert values(before, "own")["mute"] == 0
        for name in ("Tea", "garden", "cycling", "baking", "camping"):
            Rule.objects.create(name=name, action="block", attribute="Range", value=name)
        assert values(evaluate("trending"), "coverage")["trending"] == round(10 / 132, 6)
        Rule.objects.create(name="last", action="block", attribute="price", value="729")
        blocked = evaluate("trending")
        assert (values(blocked, "coverage")["trending"], blocked["winner"]) == (0, None)
        assert values(evaluate("mute --placement trending --alone"))["mute"] == 0

    def test_tasks_give_the_same_result_in_processes_that_share_nothing(self):
        placement = Placement.objects.get(name="similar-items")
        run = runs.start("backtest", placement=placement.pk)
        while waiting := runs.queued(run):
            snapshot_cache.release()
            runs.work_one(run.tasks.filter(pk=waiting[-1]), print)
        run.refresh_from_db()
        assert run.report == evaluate("similar-items")

    def test_one_failure_is_named_and_the_others_are_measured(self):
        strategy("gone", "uninstalled")
        Placement.objects.filter(name="for-you").delete()
        Strategy.objects.filter(name="best-sellers").update(name="renamed")
        with pytest.raises(CommandError, match=r"gone: .*uninstalled"):
            evaluate("gone content --placement similar-items --alone")
        rows = Run.objects.get().report["rows"]
        assert [row["label"] for row in rows if row["error"]] == [rows[-1]["label"]] == ["gone"]
        assert {row["label"] for row in rows if row["baseline"]} == {"best-sellers", "trending"}

    @pytest.mark.parametrize(
        ("arguments", "cause"),
        [
            ("nonsense", "'nonsense'. Known: .*for-you.*user-cf"),
            ("content --placement nowhere", "'nowhere'. Known: similar-items"),
            ("content --vary half_life", "PARAMETER=VALUE"),
            ("content --vary colour=red", "(?s)content: .*colour"),
            ("content --vary half_life=-1", "greater than 0"),
            ("content --vary ease.ridge=1", "ease: it is neither"),
            (f"content --vary half_life={','.join(map(str, range(1, 60)))}", "At most 50"),
            ("content -k 0", "from 1 to"),
        ],
    )
    def test_a_mistake_is_named(self, arguments, cause):
        with pytest.raises(CommandError, match=cause):
            evaluate(arguments)


@pytest.mark.slow
def test_no_fit_and_no_score_sees_what_is_held_back():
    planted()
    stock("omen")
    happen(*(did(f"tea{person}", "omen tea-00", ago=1) for person in range(0, 240, 6)))
    strategy("watched", parts={"dice": 1, "best-sellers": 1})
    only("for-you")
    build()  # so that learned weights and state from all of history exist
    outsiders.calls.clear()
    report = evaluate("watched --placement for-you --alone")
    omen = outsiders.calls[0][2].items.keys.index(":omen")
    fits = [data for _, method, data in outsiders.calls if method == "fit"]
    assert len(fits) > 1  # for learning, and for the test
    assert not any(omen in data.events.item for _, _, data in outsiders.calls)
    assert report["days"] > 1
    assert "omen" in keys("for-you", user="tea4", n=100)


def test_undated_history_is_split_at_random():
    planted(dated=False)
    report = evaluate("dice user-cf --alone")
    assert report["days"] == 0
    assert_beat_chance(report, "user-cf")


def test_views_stars_and_rebuying_are_measured():
    random = np.random.default_rng(0)
    stock(" ".join(f"i{n}" for n in range(60)))
    rows, stars = [], []
    for person in range(150):
        who, own = f"p{person}", np.arange(person % 4, 60, 4)
        for ago in random.choice(100, 3, replace=False).tolist():
            rows += did(who, [f"i{n}" for n in random.choice(own, 3, False)], "view", ago)
            rows += did(who, f"i{person % 60}", ago=ago)
        for n in random.choice(12, 6, False):
            stars.append(5 if n < 6 else 2)
            rows += did(who, f"i{n}", "rating", int(random.integers(100)), value=stars[-1])
    happen(rows)
    only("for-you", "others-also-viewed")
    assert_beat_chance(evaluate("viewed-together dice --alone"), "viewed-together")

    Placement.objects.update(repeats=True)
    strategy("stars", "user-cf", similarity="co-rated", predict="ratings")
    report = evaluate("dice buy-again top-rated stars --placement for-you --alone")
    assert_beat_chance(report, "buy-again top-rated stars")
    errors = values(report, "rmse", "ratings")
    assert errors["stars"] == pytest.approx(0, abs=0.2)  # everyone agrees on each product
    assert errors["stars"] < errors["top-rated"] < 0.5
    assert values(report, "rmse_of_mean", "ratings")["stars"] == pytest.approx(np.std(stars), 0.05)
    assert set(errors) == {"stars", "top-rated"}


@pytest.mark.parametrize("people", [0, 12])
def test_too_little_history_gives_no_figure(people):
    if people:
        planted(people)
    said = manage("recs_evaluate")
    assert said.count("too little history") == Placement.objects.count() - 1  # recently-viewed
    assert "±" not in said
    assert not any(run.report["rows"] or run.report["winner"] for run in Run.objects.all())


def test_a_site_that_never_built_is_read_first(shop):
    shop.order(shop.user("ann"), shop.product("Teapot"))
    assert not evaluate("trending")["enough"]
    assert (Item.objects.count(), Interaction.objects.count()) == (1, 1)


def test_the_manuals_commands_run():
    planted(12)
    commands = "".join(examples("evaluation.md", "sh")).splitlines()
    assert commands
    for command in commands:
        assert manage(*shlex.split(command, comments=True)[2:])


@pytest.mark.slow
def test_visits_and_categories_are_asked_about_too():
    planted()
    report = evaluate("for-you dice --placement for-you")
    for group in ("mid-visit", "new visitors", "within a category"):
        found = figures(report, group=group)
        assert found["for-you"]["low"] > found["dice"]["high"], group


@pytest.mark.slow
def test_a_shop_of_anonymous_visits_is_judged_on_those():
    stock(" ".join(f"p{n}" for n in range(60)))
    start = TODAY - timedelta(days=30)
    load(
        "interactions",
        (
            {
                "session": s,
                "item": f"p{(7 * s + m) % 60}",
                "timestamp": start + timedelta(0, s * 3600 + m * 60),
            }
            for s in range(300)
            for m in range(3)
        ),
    )
    report = evaluate("for-you")
    assert report["winner"]["label"] == "for-you"
    assert figures(report) == figures(report, group="mid-visit")
