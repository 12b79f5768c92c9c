"""Hybrids learn where they are due to; then each plugin in use is fitted."""

from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.utils import timezone

from recframework import db
from recframework.core.keys import digest
from recframework.core.lists import FORMAT
from recframework.engine import snapshot_cache
from recframework.engine.data import blobs
from recframework.engine.learning.blends import learn
from recframework.engine.plan import Plan, Target
from recframework.engine.reports import BuildReport
from recframework.engine.scoring.scorer import has_state
from recframework.engine.stages import StrategyError, Tasks, check_open
from recframework.models import (
    Control,
    Learning,
    Run,
    Strategy,
)

GROWTH_TO_LEARN_AGAIN = 1.5


def to_learn(run: Run) -> Tasks:
    """It learns the first time, after an edit, on schedule, after much growth, or on request."""
    oldest = timezone.now() - timedelta(days=Control.get().learn_every)
    # Personal hybrids take longest, so they begin first and nobody waits for them at the end.
    for target in sorted(Plan.of(run).learners, key=lambda target: not target.goal.is_personal):
        last = _learning(run, target)
        if (
            run.options.get("learn")
            or not last
            or last.at < oldest
            or _events(run) > last.events * GROWTH_TO_LEARN_AGAIN
        ):
            yield f"learn {target}", {"target": target.to_json()}


def learn_one(run: Run, target: dict[str, Any]) -> None:
    hybrid = Target.from_json(target)
    learned = learn(snapshot_cache.scorers_of(run).snapshot, hybrid, _learned(run))
    values: dict[str, Any] = {
        "blend": learned.blends or None,
        "report": learned.report,
        "at": timezone.now(),
    }
    values |= {"signature": _signature(run, hybrid), "events": _events(run)}
    with db.atomic():
        check_open(run)
        if strategy := Strategy.objects.filter(pk=hybrid.spec.id).first():
            goal = hybrid.purpose
            Learning.objects.update_or_create(strategy=strategy, purpose=goal, defaults=values)


def to_fit(run: Run) -> Tasks:
    """One task for each plugin and set of parameters that earned its place."""
    plan = Plan.of(run)
    if run.kind != Run.Kind.REFRESH:
        plan.learned = _learned(run)
        plan.save(run)
    scorers, seen = snapshot_cache.scorers_of(run), set()
    for name, target in plan.named.items():
        with suppress(StrategyError):  # the ranking stage reports it
            for leaf in scorers.recipe(target).leaves():
                fits = has_state(leaf.plugin) and (leaf.afresh or not scorers.refreshing)
                if fits and leaf.fit_name not in seen:
                    seen.add(leaf.fit_name)
                    which = {"target": name, "plugin": leaf.plugin.name, "fit": leaf.fit_name}
                    yield f"fit {leaf.name}", which


def fit_one(run: Run, target: str, plugin: str, fit: str) -> None:
    scorers = snapshot_cache.scorers_of(run)
    scorers.turn_to(plugin)
    leaf = next(
        each for each in scorers.recipe(Plan.of(run).named[target]).leaves() if each.fit_name == fit
    )
    state = scorers.state(leaf)
    check_open(run)
    blobs.save(run.pk, fit, state)


def _events(run: Run) -> int:
    return BuildReport.from_json(run.report).events or 0


def _signature(run: Run, target: Target) -> int:
    extractors = sorted(extractor["name"] for extractor in Plan.of(run).extractors)
    return digest(FORMAT, target.spec.signature(weights=False), extractors)


def _learning(run: Run, target: Target) -> Learning | None:
    own = Learning.objects.filter(strategy=target.spec.id, purpose=target.purpose)
    return own.filter(signature=_signature(run, target)).first()


def _learned(run: Run) -> dict[str, Any]:
    found = ((target.name, _learning(run, target)) for target in Plan.of(run).learners)
    return {name: learning.blend for name, learning in found if learning and learning.blend}
