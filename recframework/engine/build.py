"""The stages of a build: read, learn, fit, rank, publish."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from django.utils import timezone

from recframework import db, sdk
from recframework.core.goals import Goal
from recframework.core.keys import digest
from recframework.core.lists import FORMAT, TERMS, purpose
from recframework.engine import benches
from recframework.engine.data import blobs
from recframework.engine.data.features import feature_report, take_snapshot
from recframework.engine.jobs import publishing
from recframework.engine.jobs.runs import Stage, check_open, describe
from recframework.engine.learning import learn
from recframework.engine.plan import StrategyError, Target, extractors_in_use, targets_in_use
from recframework.engine.scoring import lists
from recframework.engine.scoring.workbench import Workbench
from recframework.ingest import retention
from recframework.ingest.sync import sync_all
from recframework.models import (
    Control,
    Item,
    Learning,
    ListSet,
    Placement,
    Recommendation,
    Run,
    Strategy,
)
from recframework.sales import report as sales

LISTS_IN_A_TASK = 4096
LISTS_IN_A_TRANSACTION = 512
GROWTH_TO_LEARN_AGAIN = 1.5

Tasks = Iterator[tuple[str, dict[str, Any]]]


def read(run: Run) -> dict[str, Any]:
    """Sync the site's tables, take a snapshot, and write down what to make from it."""
    synced = {}
    if run.kind == Run.Kind.FULL:
        synced = sync_all()
        retention.delete_expired()
        sales.prune()
    check_open(run)
    read_at, extractors, previous = timezone.now(), extractors_in_use(), benches.newest_fitted()
    benches.keep(None, None)
    keep = partial(blobs.save, run.pk)
    snapshot, errors = take_snapshot(extractors, previous and previous.pk, keep)
    check_open(run)
    snapshot.save(run.pk)
    benches.keep(benches.key_of(run), Workbench(snapshot, stored=partial(blobs.load, run.pk)))
    run.plan = {
        "read_at": read_at.isoformat(),
        "extractors": extractors,
        "weights": snapshot.data.items.weights,
        "targets": {target.name: target.to_json() for target in _wanted(run)},
        "scopes": snapshot.scopes,
        "top_rating": snapshot.top_rating,
    }
    data = snapshot.data
    run.report = {
        "synced": synced,
        "items": int(snapshot.shelf.listed.sum()),
        "people": int(np.count_nonzero(snapshot.visitors)),
        "events": len(data.events),
        "features": feature_report(data.items),
        "failed_extractors": errors,
    }
    run.save(update_fields=["plan", "report"])
    return {}


def read_changes(run: Run) -> None:
    """For a partial build: "alike" lists for what was added or edited since the full one."""
    full = benches.newest_fitted()
    if not full:
        raise LookupError("A partial build needs a full one before it.")
    alike = {n: t for n, t in full.plan["targets"].items() if t["goal"] == Goal.ALIKE}
    now = timezone.now().isoformat()
    run.plan = full.plan | {
        "targets": alike,
        "full": full.pk,
        "since": full.plan["read_at"],
        "read_at": now,
    }
    run.save(update_fields=["plan"])


def targets(run: Run) -> dict[str, Target]:
    return {name: Target.from_json(data) for name, data in run.plan["targets"].items()}


def to_learn(run: Run) -> Tasks:
    """It learns the first time, after an edit, on schedule, after much growth, or on request."""
    oldest = timezone.now() - timedelta(days=Control.get().learn_every)
    for target in _learners(run):
        last = _learning(run, target)
        if (
            run.options.get("learn")
            or not last
            or last.at < oldest
            or run.report["events"] > last.events * GROWTH_TO_LEARN_AGAIN
        ):
            yield f"learn {target}", {"target": target.to_json()}


def learn_one(run: Run, target: dict[str, Any]) -> None:
    hybrid = Target.from_json(target)
    learned = learn(benches.bench_of(run).snapshot, hybrid, _learned(run))
    check_open(run)
    values = {"blend": learned.blends, "report": learned.report, "at": timezone.now()}
    values |= {"signature": _signature(run, hybrid), "events": run.report["events"]}
    if strategy := Strategy.objects.filter(pk=hybrid.spec.id).first():
        goal = purpose(hybrid.goal, hybrid.repeats)
        Learning.objects.update_or_create(strategy=strategy, purpose=goal, defaults=values)


def to_fit(run: Run) -> Tasks:
    """One task for each plugin and set of parameters that earned its place."""
    run.plan["learned"] = _learned(run)
    run.save(update_fields=["plan"])
    bench, seen = benches.bench_of(run), set()
    for name, target in targets(run).items():
        with suppress(StrategyError):  # the ranking stage reports it
            for leaf in bench.scorer(target).leaves():
                fits = type(leaf.plugin).fit is not sdk.Recommender.fit
                if fits and leaf.fit_name not in seen:
                    seen.add(leaf.fit_name)
                    yield f"fit {leaf.name}", {"target": name, "fit": leaf.fit_name}


def fit_one(run: Run, target: str, fit: str) -> None:
    bench = benches.bench_of(run)
    leaf = next(
        each for each in bench.scorer(targets(run)[target]).leaves() if each.fit_name == fit
    )
    state = bench.state(leaf)
    check_open(run)
    blobs.save(run.pk, fit, state)


def to_rank(run: Run) -> Tasks:
    """A task for each block of items or people. A target that has already failed gets none."""
    bench, partial_build = _bench(run), run.kind == Run.Kind.PARTIAL
    run.plan["entries"], run.plan["errors"] = {}, {}
    tasks = []
    for name, target in targets(run).items():
        try:
            _raise_earlier_failure(run, bench, target)
            run.plan["entries"][name] = lists.entry(bench, target)
        except StrategyError as error:
            run.plan["errors"][name] = describe(error)
            continue
        list_set = ListSet.objects.create(run=run, name=name).pk
        for scope in bench.snapshot.scopes:
            for start in range(0, len(_subjects(run, bench, target, scope)), LISTS_IN_A_TASK):
                where = {"target": name, "list_set": list_set, "scope": scope, "start": start}
                tasks.append((f"rank {target}", where))
        run.plan["entries"][name]["sets"] = [list_set]
    if not partial_build:
        list_set = ListSet.objects.create(run=run, name=TERMS).pk
        run.plan["entries"][TERMS] = {"sets": [list_set], "strategy": "search"}
        tasks.append(("rank search terms", {"target": TERMS, "list_set": list_set}))
    run.save(update_fields=["plan"])
    yield from tasks


def rank_block(
    run: Run, target: str, list_set: int, scope: str = "", start: int = 0
) -> dict[str, Any]:
    bench = _bench(run)
    if target == TERMS:
        made = lists.term_lists(bench.snapshot)
    else:
        wanted = targets(run)[target]
        numbers = _subjects(run, bench, wanted, scope)[start : start + LISTS_IN_A_TASK]
        made = lists.make_lists(bench, wanted, scope, numbers)
    asked = answered = 0
    while batch := list(islice(made, LISTS_IN_A_TRANSACTION)):
        asked, answered = asked + len(batch), answered + sum(bool(m.ranked.refs) for m in batch)
        rows = [
            Recommendation(
                list_set_id=list_set, subject=subject, visitor_id=visitor, data=ranked.encode()
            )
            for subject, visitor, ranked in batch
            # An empty list matters only where it hides an older one or stops old events folding in.
            if ranked.refs or visitor or run.kind == Run.Kind.PARTIAL
        ]
        with db.atomic():
            check_open(run)
            Recommendation.objects.bulk_create(rows, ignore_conflicts=True)  # a task may run twice
    return {"asked": asked, "answered": answered}


def finish(run: Run) -> None:
    """Write the manifest: this run's lists, and the last good ones of whatever failed."""
    entries, errors = run.plan["entries"], run.plan["errors"]
    for task in run.tasks.filter(stage="rank"):
        entry = entries[name := task.arguments["target"]]
        if task.status != Run.Status.DONE:
            errors.setdefault(name, task.error)
        for figure, count in task.result.items():
            entry[figure] = entry.get(figure, 0) + count
    made = {
        name: e | {"at": run.plan["read_at"]} for name, e in entries.items() if name not in errors
    }
    before = publishing.published_manifest()
    old = before.get("entries", {})
    if run.kind == Run.Kind.PARTIAL:
        patched = {
            n: old[n] | {"sets": e["sets"] + old[n]["sets"][-1:]}
            for n, e in made.items()
            if n in old
        }
        run.manifest = before | {"entries": old | patched}
    else:
        kept = (
            old
            if run.kind == Run.Kind.TRIAL
            else {name: old[name] for name in errors if name in old}
        )
        shop = {key: run.plan[key] for key in ("scopes", "top_rating")}
        run.manifest = {"format": FORMAT, "entries": kept | made, **shop}
    named = {name: str(target) for name, target in targets(run).items()}
    run.report["failed"] = {named.get(name, name): error for name, error in errors.items()}
    benches.keep(None, None)
    publishing.conclude(run)


def _wanted(run: Run) -> list[Target]:
    if run.kind != Run.Kind.TRIAL:
        return targets_in_use()
    placement = Placement.objects.get(pk=run.options["placement"])
    return [
        Target.of(s, placement) for s in Strategy.objects.filter(pk__in=run.options["strategies"])
    ]


def _bench(run: Run) -> Workbench:
    return benches.current_bench() if run.kind == Run.Kind.PARTIAL else benches.bench_of(run)


def _subjects(run: Run, bench: Workbench, target: Target, scope: str) -> np.ndarray:
    snapshot = bench.snapshot
    key = ("subjects", target.goal, scope)
    numbers = snapshot.data.remember(key, lambda: lists.subjects(snapshot, target.goal, scope))
    if run.kind != Run.Kind.PARTIAL:
        return numbers
    changed = Item.objects.filter(changed_at__gte=run.plan["since"]).values_list("pk", flat=True)
    added = numbers >= len(bench.fitted_on.data.items)
    return numbers[added | np.isin(snapshot.shelf.ids[numbers], list(changed))]


def _raise_earlier_failure(run: Run, bench: Workbench, target: Target) -> None:
    hybrids = {Target(spec, target.goal, target.repeats).name for spec in target.spec.walk()}
    fits = {leaf.fit_name for leaf in bench.scorer(target).leaves()}
    for task in run.tasks.filter(status=Run.Status.FAILED):
        about = task.arguments["target"]
        if (
            task.arguments["fit"] in fits
            if task.stage == "fit"
            else Target.from_json(about).name in hybrids
        ):
            raise StrategyError(task.error)


def _learners(run: Run) -> list[Target]:
    found = {}
    for target in targets(run).values():
        for spec in target.spec.walk():
            with suppress(StrategyError):
                if getattr(spec.recommender(), "learns", False) and target.goal != Goal.POPULAR:
                    hybrid = Target(spec, target.goal, target.repeats)
                    found[hybrid.name] = hybrid
    return list(found.values())


def _signature(run: Run, target: Target) -> int:
    extractors = sorted(extractor["name"] for extractor in run.plan["extractors"])
    return digest(FORMAT, target.spec.signature(weights=False), extractors)


def _learning(run: Run, target: Target) -> Learning | None:
    own = Learning.objects.filter(
        strategy=target.spec.id, purpose=purpose(target.goal, target.repeats)
    )
    return own.filter(signature=_signature(run, target)).first()


def _learned(run: Run) -> dict[str, Any]:
    found = ((target.name, _learning(run, target)) for target in _learners(run))
    return {name: learning.blend for name, learning in found if learning and learning.blend}


RANKING = [Stage("rank", rank_block, to_rank), Stage("publish", finish, vital=True)]
FITTING = [Stage("learn", learn_one, to_learn), Stage("fit", fit_one, to_fit)]
FULL = TRIAL = [Stage("read", read, vital=True), *FITTING, *RANKING]
PARTIAL = [Stage("read", read_changes, vital=True), *RANKING]
