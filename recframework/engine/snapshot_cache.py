"""The snapshot of a run with its scorers, loaded once in each process that works on it."""

from dataclasses import replace
from functools import partial
from typing import Any

from django.db.models import Count, Max

from recframework.core.lists import CATALOGUE, FORMAT
from recframework.engine.data import blobs, mapping, snapshot
from recframework.engine.data.features import current_catalogue, has_changed, take_snapshot
from recframework.engine.data.snapshot import Catalogue, Snapshot
from recframework.engine.plan import Plan, extractors_in_use
from recframework.engine.scoring.scorers import Scorers
from recframework.models import Blob, Item, Run
from recframework.sdk import State

_kept: dict[Any, Scorers] = {}  # at most one: a snapshot can be large


def release() -> None:
    _kept.clear()
    mapping.clear()


def scorers_of(run: Run) -> Scorers:
    """The run's snapshot, with the state that its tasks have fitted so far."""
    plan = Plan.of(run)
    if not (scorers := _kept.get(key := (run.pk, run.created_at))):
        _kept.clear()
        scorers = _kept[key] = _load(run, plan.full)
    scorers.learned = plan.learned
    return scorers


def _load(run: Run, full: int | None) -> Scorers:
    """A refresh also has the snapshot of its full build, and that build's state."""
    mapped, base = run.status in Run.OPEN, full or run.pk
    catalogue = Catalogue.load(base, mapped)
    then = Snapshot.load(base, catalogue, mapped)
    if not full:
        return Scorers(then, stored=partial(blobs.load, run.pk, mapped=mapped))
    if Blob.objects.filter(run=run, name=f"{FORMAT}:{CATALOGUE}").exists():
        catalogue = Catalogue.load(run.pk, mapped)

    def stored(name: str) -> State | None:
        return blobs.load(run.pk, name, mapped) or blobs.load(base, name, mapped)

    return Scorers(Snapshot.load(run.pk, catalogue, mapped), None, stored, then, refreshing=True)


def newest_fitted() -> Run | None:
    """The newest finished full build whose snapshot is still there."""
    stored = Blob.objects.filter(name=f"{FORMAT}:{snapshot.NAME}", piece=0).values("run")
    return Run.objects.filter(kind=Run.Kind.FULL, status=Run.Status.DONE, pk__in=stored).first()


def current_scorers() -> Scorers:
    """The last build's history and state, with the catalogue as it is now. Before any build, the
    shop is read afresh, and a plugin is fitted when it is first asked."""
    if not (run := newest_fitted()):
        return Scorers(take_snapshot(extractors_in_use(), None))
    changes = Item.objects.counted().aggregate(Count("pk"), Max("changed_at")).values()
    if not (scorers := _kept.get(key := (run.pk, run.created_at, *changes))):
        plan, then = Plan.of(run), scorers_of(run).snapshot
        now, catalogue = then, Catalogue(then.data.items, then.item_table)
        if has_changed(catalogue, plan.read_at):
            items, item_table = current_catalogue(catalogue, run.pk, plan.extractors)
            now = replace(then, data=replace(then.data, items=items), item_table=item_table)
        _kept.clear()
        scorers = _kept[key] = Scorers(now, plan.learned, partial(blobs.load, run.pk), then)
    return scorers
