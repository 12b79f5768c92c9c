"""Rows are made and stored in blocks, and the last stage writes their manifest."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, product
from typing import Any

import numpy as np

from recframework import db
from recframework.core.goals import Goal, Owner
from recframework.core.lists import CATALOGUE
from recframework.core.manifest import Entry, Manifest
from recframework.engine import publishing, snapshot_cache
from recframework.engine.builds.refreshing import Touched, touched_terms
from recframework.engine.data.blobs import PIECE_BYTES
from recframework.engine.plan import Plan, Target
from recframework.engine.reports import BuildReport
from recframework.engine.scoring import catalogue, rows
from recframework.engine.scoring.recipes import Recipe
from recframework.engine.scoring.scorers import Scorers
from recframework.engine.stages import StrategyError, Tasks, check_open, describe
from recframework.models import (
    ListSet,
    Recommendation,
    Run,
)

ROWS_IN_A_TASK = 1024
ROWS_IN_A_TRANSACTION = 512


def to_rank(run: Run) -> Tasks:
    """A task for each block of items or people. A target that has already failed gets none.
    Personal lists take longest, so they begin first."""
    scorers, plan, tasks = snapshot_cache.scorers_of(run), Plan.of(run), []
    plan.entries, plan.errors = {}, {}
    for name, target in sorted(plan.named.items(), key=lambda each: each[1].goal != Goal.PERSONAL):
        try:
            recipe = scorers.recipe(target)
            _raise_earlier_failure(run, recipe)
            plan.entries[name] = rows.entry(recipe, _new_set(run, name))
        except StrategyError as error:
            plan.errors[name] = describe(error)
            continue
        for owner, scope in product(rows.owners(recipe), scorers.snapshot.scopes):
            subjects = _subjects(run, scorers, recipe, owner, scope)
            for start in range(0, len(subjects), ROWS_IN_A_TASK):
                where = {"target": name, "owner": owner, "scope": scope, "start": start}
                tasks.append((f"rank {target}", where))
    plan.entries[CATALOGUE] = Entry([_new_set(run, CATALOGUE)], "search")
    plan.save(run)
    yield "rank search terms", {"target": CATALOGUE}  # first, since it is not cut into blocks
    yield from tasks


def rank_block(
    run: Run, target: str, owner: str = "", scope: str = "", start: int = 0
) -> dict[str, Any]:
    scorers, plan = snapshot_cache.scorers_of(run), Plan.of(run)
    [list_set] = plan.entries[target].sets
    scorers.turn_to(target)
    if target == CATALOGUE:
        only = (
            touched_terms(run, scorers.fitted_on, scorers.snapshot) if scorers.refreshing else None
        )
        terms = catalogue.term_rows(scorers.snapshot, only)
        _store(run, list_set, chain(catalogue.tables(scorers.snapshot), terms))
        return {}
    recipe, kind = scorers.recipe(plan.named[target]), Owner(owner)
    numbers = _subjects(run, scorers, recipe, kind, scope)[start : start + ROWS_IN_A_TASK]
    answered = _store(run, list_set, rows.make_rows(recipe, kind, scope, numbers))
    if kind != rows.owners(recipe)[0]:
        return {}
    return {"asked": len(numbers), "answered": min(answered, len(numbers))}


def _store(run: Run, list_set: int, made: Iterable[rows.Made]) -> int:
    """Says how many have links."""
    answered = 0
    for batch in db.chunks(made, ROWS_IN_A_TRANSACTION):
        answered += sum(bool(row.links) for row in batch)
        stored = [
            Recommendation(list_set_id=list_set, subject=subject, visitor_id=visitor, data=data)
            for subject, visitor, data, links in batch
            # An empty row matters only where it hides an older one.
            if links or run.kind == Run.Kind.REFRESH
        ]
        at_once = max(1, PIECE_BYTES // max(len(row.data) for row in batch))
        with db.atomic():
            check_open(run)
            # A task may run twice.
            Recommendation.objects.bulk_create(stored, at_once, ignore_conflicts=True)
    return answered


def finish(run: Run) -> None:
    """Write the manifest: this run's lists, and the last good ones of whatever failed."""
    plan, snapshot = Plan.of(run), snapshot_cache.scorers_of(run).snapshot
    for task in run.tasks.filter(stage="rank"):
        entry = plan.entries[name := task.arguments["target"]]
        if task.status != Run.Status.DONE:
            plan.errors.setdefault(name, task.error)
        entry.asked += task.result.get("asked", 0)
        entry.answered += task.result.get("answered", 0)
    made = {n: replace(e, at=plan.read_at) for n, e in plan.entries.items() if n not in plan.errors}
    shown = publishing.published_manifest()
    old, placements, top_rating = shown.entries, shown.placements, float(snapshot.top_rating)
    if run.kind == Run.Kind.REFRESH:
        made = {
            name: replace(old[name], sets=entry.sets + old[name].sets[-1:])
            for name, entry in made.items()
            if name in old and old[name].layout == entry.layout  # or its full build failed
        }
        top_rating = shown.top_rating
    elif run.kind == Run.Kind.FULL:
        placements = {
            placement: name if name in made or name in old else placements.get(placement, "")
            for placement, name in plan.placements.items()
        }
        old = {name: old[name] for name in (*plan.errors, *placements.values()) if name in old}
    run.manifest = Manifest(old | made, snapshot.scopes, top_rating, placements).to_json()
    failed = {str(plan.named.get(name, name)): error for name, error in plan.errors.items()}
    run.report = replace(BuildReport.from_json(run.report), failed=failed).to_json()
    snapshot_cache.release()
    publishing.conclude(run)


def _new_set(run: Run, name: str) -> int:
    return ListSet.objects.create(run=run, name=name).pk


def _subjects(run: Run, scorers: Scorers, recipe: Recipe, owner: Owner, scope: str) -> np.ndarray:
    known, snapshot = scorers.subjects, scorers.snapshot
    if (owner, scope) not in known:
        known[owner, scope] = rows.subjects(snapshot, owner, scope)
    if run.kind != Run.Kind.REFRESH or owner == Owner.SHOP:
        return known[owner, scope]
    if Touched not in known:
        known[Touched] = Touched.of(run, scorers.fitted_on, snapshot)
    return known[Touched].among(known[owner, scope], owner, _pairing(recipe))


def _pairing(recipe: Recipe) -> tuple[str, ...]:
    """The kinds of event that pair its items, by its goal or by its parts. Empty for any."""
    leaves = (leaf for leaf in recipe.leaves() if leaf.plugin.behavioural and not leaf.constant)
    own = (kind for leaf in leaves for kind in leaf.plugin.learns_from)
    return recipe.goal.traits.pairs and (*recipe.goal.traits.pairs, *own)


def _raise_earlier_failure(run: Run, recipe: Recipe) -> None:
    hybrids = {replace(recipe.target, spec=spec).name for spec in recipe.target.spec.walk()}
    fits = {leaf.fit_name for leaf in recipe.leaves()}
    for task in run.tasks.filter(status=Run.Status.FAILED):
        if task.stage == "fit":
            needed = task.arguments["fit"] in fits
        else:
            needed = Target.from_json(task.arguments["target"]).name in hybrids
        if needed:
            raise StrategyError(task.error)
