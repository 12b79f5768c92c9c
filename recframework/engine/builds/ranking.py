"""Lists are made and stored in blocks, and the last stage writes their manifest."""

from itertools import islice
from typing import Any

import numpy as np

from recframework import db
from recframework.core.lists import FORMAT, TERMS
from recframework.engine import benches
from recframework.engine.jobs import publishing
from recframework.engine.jobs.runs import Tasks, check_open, describe
from recframework.engine.plan import StrategyError, Target, targets_of_run
from recframework.engine.scoring import lists
from recframework.engine.scoring.workbench import Workbench
from recframework.models import (
    Item,
    ListSet,
    Recommendation,
    Run,
)

LISTS_IN_A_TASK = 1024
LISTS_IN_A_TRANSACTION = 512


def to_rank(run: Run) -> Tasks:
    """A task for each block of items or people. A target that has already failed gets none."""
    bench, partial_build = _bench(run), run.kind == Run.Kind.PARTIAL
    run.plan["entries"], run.plan["errors"] = {}, {}
    tasks = []
    for name, target in targets_of_run(run).items():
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
        bench.keep_only([])
        made = lists.term_lists(bench.snapshot)
    else:
        wanted = targets_of_run(run)[target]
        bench.keep_only(bench.scorer(wanted).leaves())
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
    named = {name: str(target) for name, target in targets_of_run(run).items()}
    run.report["failed"] = {named.get(name, name): error for name, error in errors.items()}
    benches.keep(None, None)
    publishing.conclude(run)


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
        if task.stage == "fit":
            needed = task.arguments["fit"] in fits
        else:
            needed = Target.from_json(task.arguments["target"]).name in hybrids
        if needed:
            raise StrategyError(task.error)
