"""The workbench of a run, loaded once in each process that works on it."""

from functools import partial
from typing import Any

from django.db.models import Count, Max

from recframework.core.lists import FORMAT
from recframework.engine.data import blobs, snapshot
from recframework.engine.data.features import refreshed, take_snapshot
from recframework.engine.data.snapshot import Snapshot
from recframework.engine.plan import extractors_in_use
from recframework.engine.scoring.workbench import Workbench
from recframework.models import Blob, Item, Run

_kept: dict[Any, Workbench] = {}  # at most one: a snapshot can be large


def keep(key: Any, bench: Workbench | None) -> None:
    _kept.clear()
    if bench:
        _kept[key] = bench


def key_of(run: Run) -> Any:
    return (run.pk, run.created_at)


def bench_of(run: Run) -> Workbench:
    """The run's snapshot, with the state that its tasks have fitted so far."""
    if not (bench := _kept.get(key_of(run))):
        if not (found := Snapshot.load(run.pk)):
            raise LookupError(f"The snapshot of {run} is gone.")
        keep(key_of(run), bench := Workbench(found, stored=partial(blobs.load, run.pk)))
    bench.learned = run.plan.get("learned", {})
    return bench


def newest_fitted() -> Run | None:
    """The newest finished full build whose snapshot is still there."""
    stored = Blob.objects.filter(name=f"{FORMAT}:{snapshot.NAME}", piece=0).values("run")
    return Run.objects.filter(kind=Run.Kind.FULL, status=Run.Status.DONE, pk__in=stored).first()


def current_bench() -> Workbench:
    """The last build's history and state, with the catalogue as it is now. Before any build, the
    shop is read afresh, and a plugin is fitted when it is first asked."""
    if not (run := newest_fitted()):
        return Workbench(take_snapshot(extractors_in_use(), None, lambda name, state: None)[0])
    catalogue = Item.objects.counted().aggregate(size=Count("pk"), changed=Max("changed_at"))
    key = (*key_of(run), *catalogue.values())
    if not (bench := _kept.get(key)):
        then = now = bench_of(run).snapshot
        changed = catalogue["changed"] and catalogue["changed"].isoformat() >= run.plan["read_at"]
        if changed or catalogue["size"] != len(then.data.items):
            now = refreshed(then, run.pk, run.plan["extractors"])
        keep(key, bench := Workbench(now, run.plan["learned"], partial(blobs.load, run.pk), then))
    return bench
