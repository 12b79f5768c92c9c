"""The stages of a backtest: read, learn on the past, test each strategy, report.

Start one with `runs.start("backtest", placement=pk, strategies=[pks])`. Other options:

    strategies  by default, the placement's own
    vary        [[strategy name, parameter, [values]], ...]: one row for each combination
    k           results in a list: 10, or for an audience 100 (at most a tenth of the people)
    alone       true: without the placement's fallbacks, rules and diversity

When the run is done, `Run.report` holds:

    placement, goal, k, alone
    days        held back; 0 if history has no dates and was split at random
    metric      what decides: "ndcg", or for an audience "precision"
    enough      false: too little history, so `rows` is empty and `winner` is null
    needed      the `units` (different people, orders or products) that a group needs
    groups      [{name, questions, units, enough}]; the first is "overall", and others may be
                "one item", "carts", "new items", "mid-visit", "new visitors" and
                "within a category"
    rows        best first, failures last, each with
        label       "ease", or "ease ridge=5" for a variation
        strategy    its pk; null for a baseline that is no strategy on this site
        changes     [[strategy name, parameter, value], ...] that make this variation
        baseline    true for the two that are always there
        ruled       false for the first strategy again, without the placement's rules, if it has any
        error       "" unless it failed
        figures     {group: {metric: {value, low, high}}}, for the groups with enough. Metrics:
                    ndcg, recall, precision, hit_rate, coverage, overlap, own (the share of places
                    that it filled itself) and, where defined, diversity and novelty. A predictor
                    of stars also has the group "ratings": rmse, rmse_of_mean and predicted.
    rules       {label, change, clear}: by what share they change the deciding metric; or null
    winner      {label, strategy, changes, baseline, clear}, or null if nothing was found at all;
                `clear` says that it leads all others by more than chance. It is the first row,
                except that the goal "alike" is won only by a strategy that has that goal
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from recframework.core.goals import Goal
from recframework.engine import benches
from recframework.engine.backtests import metrics
from recframework.engine.backtests.contenders import contenders
from recframework.engine.backtests.exam import FEWEST, OVERALL, Exam
from recframework.engine.data.features import take_snapshot
from recframework.engine.jobs.runs import Stage, check_open
from recframework.engine.learning.blends import learn
from recframework.engine.plan import StrategyError, Target, extractors_in_use, targets_of
from recframework.engine.scoring.workbench import Workbench
from recframework.ingest.sync import sync_all
from recframework.models import Placement, Run, Strategy, Task
from recframework.serving import config

K, AUDIENCE_K = 10, 100

Tasks = Iterator[tuple[str, dict[str, Any]]]


def read(run: Run) -> None:
    """Write down who takes part, and take the snapshot that all of them are tested on."""
    placement = Placement.objects.get(pk=run.options["placement"])
    asked = dict.fromkeys(run.options.get("strategies") or [placement.strategy_id])
    strategies = [Strategy.objects.get(pk=pk) for pk in asked]
    rivals = contenders(placement, strategies, run.options.get("vary", []))
    if not (built := benches.newest_fitted()):
        sync_all()
    benches.keep(None, None)
    previous = built.pk if built else None
    snapshot, _ = take_snapshot(extractors_in_use(), previous)
    check_open(run)
    snapshot.save(run.pk)
    benches.keep(benches.key_of(run), Workbench(snapshot))
    alone, audience = bool(run.options.get("alone")), placement.goal == Goal.AUDIENCE
    if not (alone or audience) and config.load().slot(placement).rules:
        first = next(rival for rival in rivals if rival.strategy == strategies[0].pk)
        rivals.append(replace(first, ruled=False))
    targets = [rival.target for rival in rivals]
    fallbacks = [] if alone or audience else targets_of(placement)[1:]
    run.plan = {
        "goal": placement.goal,
        "repeats": placement.repeats,
        "targets": [each.to_json() for each in targets + fallbacks],
        "rows": [
            {
                name: getattr(rival, name)
                for name in ("label", "strategy", "changes", "baseline", "ruled")
            }
            for rival in rivals
        ],
    }
    exam = _exam(run)
    k = min(AUDIENCE_K, max(1, exam.people // 10)) if audience else K
    run.report = {
        "placement": placement.name,
        "goal": placement.goal,
        "k": run.options.get("k") or k,
        "alone": alone,
        "days": exam.holdout.days,
        "metric": "precision" if audience else "ndcg",
        "enough": exam.size(OVERALL)["enough"],
        "needed": FEWEST,
        "groups": [exam.size(group) for group in exam.groups],
    }
    run.save(update_fields=["plan", "report"])


def to_learn(run: Run) -> Tasks:
    """The site's own weights have seen what is held back, so each hybrid learns afresh."""
    targets = _targets(run) if run.report["enough"] else ()
    found = {hybrid.name: hybrid for target in targets for hybrid in target.learners()}
    for number, hybrid in enumerate(found.values(), 1):  # variations of a hybrid share its name
        yield f"learn {hybrid}, {number} of {len(found)}", {"target": hybrid.to_json()}


def learn_one(run: Run, target: dict[str, Any]) -> dict[str, Any]:
    hybrid = Target.from_json(target)
    return {hybrid.name: learn(_exam(run).past, hybrid, _learned(run)).blends}


def to_test(run: Run) -> Tasks:
    for place, row in enumerate(run.plan["rows"] if run.report["enough"] else ()):
        yield f"test {row['label']}", {"place": place}


def examine(run: Run, place: int) -> dict[str, Any]:
    exam, k = _exam(run), run.report["k"]
    exam.bench.learned, target = _learned(run), exam.targets[place]
    for task in run.tasks.filter(stage="learn", status=Run.Status.FAILED):
        if task.arguments["target"]["spec"]["id"] in {spec.id for spec in target.spec.walk()}:
            raise StrategyError(task.error)
    if not exam.goal.is_served:
        marks = exam.marks(*exam.audiences(target, k))
    else:
        placement = Placement.objects.get(pk=run.options["placement"])
        fallbacks = exam.targets[len(run.plan["rows"]) :]
        alone, ruled = run.report["alone"], run.plan["rows"][place]["ruled"]
        marks = exam.marks(*exam.served(target, fallbacks, placement, k, alone, ruled))
    if target.spec.recommender().predicts_ratings and (errors := exam.rating_errors(target)):
        marks["ratings"] = errors
    figures = {
        group: {name: found for name, samples in own.items() if (found := metrics.figure(samples))}
        for group, own in marks.items()
    }
    return {"figures": figures, "samples": marks[OVERALL][run.report["metric"]].tolist()}


def finish(run: Run) -> None:
    tasks = list(run.tasks.filter(stage="test"))
    tasks.sort(key=lambda task: -task.result.get("samples", [-1])[0])
    who = [run.plan["rows"][task.arguments["place"]] for task in tasks]
    run.report["rows"] = [
        row | {"error": task.error, "figures": task.result.get("figures", {})}
        for row, task in zip(who, tasks, strict=True)
    ]
    rivals = [task for row, task in zip(who, tasks, strict=True) if task.result and row["ruled"]]
    run.report["winner"] = _winner(run, rivals)
    run.report["rules"] = _effect_of_rules(run, tasks)
    run.save(update_fields=["report"])


def _winner(run: Run, best_first: list[Task]) -> dict[str, Any] | None:
    """Best sellers may predict well, but "alike" is won only by what looks for look-alikes."""
    samples = {task.arguments["place"]: np.array(task.result["samples"]) for task in best_first}
    targets, alike = _targets(run), run.plan["goal"] == Goal.ALIKE
    for place, own in samples.items():
        if own[0] > 0 and (not alike or Goal.ALIKE in targets[place].spec.goals):
            rival = next((each for other, each in samples.items() if other != place), own)
            return run.plan["rows"][place] | {"clear": metrics.clearly_above(own, rival)}
    return None


def _effect_of_rules(run: Run, tasks: list[Task]) -> dict[str, Any] | None:
    rows = run.plan["rows"]
    samples = {t.arguments["place"]: np.array(t.result["samples"]) for t in tasks if t.result}
    first = [row["strategy"] for row in rows].index(rows[-1]["strategy"])
    ruled, plain = samples.get(first), samples.get(len(rows) - 1)
    if rows[-1]["ruled"] or ruled is None or plain is None or not plain[0]:
        return None
    clear = metrics.clearly_above(plain, ruled) or metrics.clearly_above(ruled, plain)
    return {"label": rows[first]["label"], "change": ruled[0] / plain[0] - 1, "clear": clear}


def _targets(run: Run) -> list[Target]:
    return [Target.from_json(target) for target in run.plan["targets"]]


def _exam(run: Run) -> Exam:
    """Made once in each process, so that the strategies which it tests share their fits."""
    snapshot, plan = benches.bench_of(run).snapshot, run.plan
    return snapshot.data.remember(
        "exam", lambda: Exam(snapshot, Goal(plan["goal"]), plan["repeats"], _targets(run))
    )


def _learned(run: Run) -> dict[str, Any]:
    results = run.tasks.filter(stage="learn").values_list("result", flat=True)
    return {name: blends for result in results for name, blends in result.items() if blends}


STAGES = [
    Stage("read", read, vital=True),
    Stage("learn", learn_one, to_learn),
    Stage("test", examine, to_test),
    Stage("report", finish, vital=True),
]
