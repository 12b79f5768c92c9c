"""The stages of a backtest: read, learn on the past, test each strategy, report.

Start one with `runs.start("backtest", placement=pk, strategies=[pks])`. Other options:

    strategies  by default, the placement's own
    vary        [[strategy name, parameter, [values]], ...]: one row for each combination
    k           results in a list: 10, or for an audience 100 (at most a tenth of the people)
    alone       true: without the placement's fallbacks, rules and diversity
"""

from dataclasses import replace
from typing import Any

import numpy as np

from recframework.core.goals import Goal
from recframework.engine import snapshot_cache
from recframework.engine.backtests import metrics
from recframework.engine.backtests.contenders import contenders
from recframework.engine.backtests.evaluator import FEWEST, OVERALL, Evaluator
from recframework.engine.data.features import take_snapshot
from recframework.engine.data.snapshot import Catalogue, Snapshot
from recframework.engine.learning.blends import learn
from recframework.engine.plan import Plan, Target, extractors_in_use, targets_of
from recframework.engine.reports import BacktestReport, EffectOfRules, Outcome, Winner
from recframework.engine.stages import Stage, StrategyError, Tasks, check_open
from recframework.ingest.sync import sync_all
from recframework.models import Placement, Run, Strategy
from recframework.serving import config

K, AUDIENCE_K = 10, 100

Samples = dict[int, np.ndarray]  # by entrant: the deciding metric, then its resamples


def read(run: Run) -> None:
    """Write down who takes part, and take the snapshot that all of them are tested on."""
    placement = Placement.objects.get(pk=run.options["placement"])
    asked = dict.fromkeys(run.options.get("strategies") or [placement.strategy_id])
    strategies = [Strategy.objects.get(pk=pk) for pk in asked]
    rivals = contenders(placement, strategies, run.options.get("vary", []))
    if not (built := snapshot_cache.newest_fitted()):
        sync_all()
    _save(run, take_snapshot(extractors_in_use(), built.pk if built else None))
    alone, audience = bool(run.options.get("alone")), placement.goal == Goal.AUDIENCE
    if not (alone or audience) and config.load().slot(placement).rules:
        first = next(rival for rival in rivals if rival.strategy == strategies[0].pk)
        rivals.append(replace(first, ruled=False))
    fallbacks = [] if alone or audience else targets_of(placement)[1:]
    targets, entrants = [rival.target for rival in rivals], [rival.entrant for rival in rivals]
    Plan(targets + fallbacks, entrants=entrants, repeats=placement.repeats).save(run)
    evaluator = _evaluator(run, placement.goal)
    k = min(AUDIENCE_K, max(1, evaluator.people // 10)) if audience else K
    run.report = BacktestReport(
        placement.name,
        placement.goal,
        run.options.get("k") or k,
        alone,
        evaluator.holdout.days,
        metric="precision" if audience else "ndcg",
        enough=evaluator.size(OVERALL).enough,
        needed=FEWEST,
        groups=[evaluator.size(group) for group in evaluator.groups],
    ).to_json()
    run.save(update_fields=["report"])


def to_learn(run: Run) -> Tasks:
    """The site's own weights have seen what is held back, so each hybrid learns afresh."""
    found = Plan.of(run).learners if BacktestReport.from_json(run.report).enough else []
    for number, hybrid in enumerate(found, 1):  # variations of a hybrid share its name
        yield f"learn {hybrid}, {number} of {len(found)}", {"target": hybrid.to_json()}


def learn_one(run: Run, target: dict[str, Any]) -> dict[str, Any]:
    hybrid, evaluator = (
        Target.from_json(target),
        _evaluator(run, BacktestReport.from_json(run.report).goal),
    )
    return {hybrid.name: learn(evaluator.past, hybrid, _learned(run)).blends}


def to_test(run: Run) -> Tasks:
    entrants = Plan.of(run).entrants if BacktestReport.from_json(run.report).enough else []
    for place, entrant in enumerate(entrants):
        yield f"test {entrant.label}", {"place": place}


def test_one(run: Run, place: int) -> dict[str, Any]:
    plan, report = Plan.of(run), BacktestReport.from_json(run.report)
    evaluator, target, k = _evaluator(run, report.goal), plan.targets[place], report.k
    evaluator.scorers.learned = _learned(run)
    for task in run.tasks.filter(stage="learn", status=Run.Status.FAILED):
        if task.arguments["target"]["spec"]["id"] in {spec.id for spec in target.spec.walk()}:
            raise StrategyError(task.error)
    if not evaluator.goal.is_served:
        measured = evaluator.measure(*evaluator.audiences(target, k))
    else:
        placement = Placement.objects.get(pk=run.options["placement"])
        fallbacks, ruled = plan.targets[len(plan.entrants) :], plan.entrants[place].ruled
        measured = evaluator.measure(
            *evaluator.served(target, fallbacks, placement, k, report.alone, ruled)
        )
    if target.spec.recommender().predicts_ratings and (errors := evaluator.rating_errors(target)):
        measured["ratings"] = errors
    figures = {
        group: {name: found for name, samples in own.items() if (found := metrics.figure(samples))}
        for group, own in measured.items()
    }
    return {"figures": figures, "samples": measured[OVERALL][report.metric].tolist()}


def finish(run: Run) -> None:
    plan, report = Plan.of(run), BacktestReport.from_json(run.report)
    tasks = sorted(run.tasks.filter(stage="test"), key=lambda t: -t.result.get("samples", [-1])[0])
    samples = {t.arguments["place"]: np.array(t.result["samples"]) for t in tasks if t.result}
    for task in tasks:
        entrant, figures = plan.entrants[task.arguments["place"]], task.result.get("figures", {})
        report.rows.append(Outcome(**vars(entrant), error=task.error, figures=figures))
    report.winner, report.rules = _winner(plan, report, samples), _effect_of_rules(plan, samples)
    run.report = report.to_json()
    run.save(update_fields=["report"])


def _winner(plan: Plan, report: BacktestReport, best_first: Samples) -> Winner | None:
    """Best sellers may predict well, but "alike" is won only by what looks for look-alikes."""
    samples = {place: own for place, own in best_first.items() if plan.entrants[place].ruled}
    for place, own in samples.items():
        if own[0] > 0 and (
            report.goal != Goal.ALIKE or Goal.ALIKE in plan.targets[place].spec.goals
        ):
            rival = next((each for other, each in samples.items() if other != place), own)
            return Winner(**vars(plan.entrants[place]), clear=metrics.clearly_above(own, rival))
    return None


def _effect_of_rules(plan: Plan, samples: Samples) -> EffectOfRules | None:
    entrants = plan.entrants
    first = [each.strategy for each in entrants].index(entrants[-1].strategy)
    ruled, plain = samples.get(first), samples.get(len(entrants) - 1)
    if entrants[-1].ruled or ruled is None or plain is None or not plain[0]:
        return None
    clear = metrics.clearly_above(plain, ruled) or metrics.clearly_above(ruled, plain)
    return EffectOfRules(entrants[first].label, float(ruled[0] / plain[0] - 1), clear)


def _save(run: Run, snapshot: Snapshot) -> None:
    check_open(run)
    Catalogue(snapshot.data.items, snapshot.item_table).save(run.pk)
    snapshot.save(run.pk)


def _evaluator(run: Run, goal: str) -> Evaluator:
    """Made once in each process, so that the strategies which it tests share their fits."""
    snapshot, plan = snapshot_cache.scorers_of(run).snapshot, Plan.of(run)
    return snapshot.data.remember(
        Evaluator, lambda: Evaluator(snapshot, Goal(goal), plan.repeats, plan.targets)
    )


def _learned(run: Run) -> dict[str, Any]:
    results = run.tasks.filter(stage="learn").values_list("result", flat=True)
    return {name: blends for result in results for name, blends in result.items() if blends}


STAGES = [
    Stage("read", read, vital=True),
    Stage("learn", learn_one, to_learn),
    Stage("test", test_one, to_test),
    Stage("report", finish, vital=True),
]
