"""The workbench of a run, loaded once in each process that works on it."""

from functools import partial
from typing import Any

from django.db.models import Count, Max

from recframework.core.lists import FORMAT
from recframework.engine.data import blobs, snapshot
from recframework.engine.data.features import take_snapshot, with_current_items
from recframework.engine.data.snapshot import Snapshot
from recframework.engine.plan import extractors_in_use
from recframework.engine.scoring.workbench import Workbench
from recframework.models import Blob, Item, Run
from recframework.sdk import State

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
        keep(key_of(run), bench := workbench(run, _snapshot(run.pk)))
    bench.learned = run.plan.get("learned", {})
    return bench


def workbench(run: Run, now: Snapshot, then: Snapshot | None = None) -> Workbench:
    """A refresh also has the snapshot of its full build, `then`, and that build's state."""
    if not (full := run.plan.get("full")):
        return Workbench(now, stored=partial(blobs.load, run.pk))

    def stored(name: str) -> State | None:
        return blobs.load(run.pk, name) or blobs.load(full, name)

    return Workbench(now, None, stored, then or _snapshot(full), refreshing=True)


def _snapshot(run_id: int) -> Snapshot:
    if not (found := Snapshot.load(run_id)):
        raise LookupError(f"The snapshot of build {run_id} is gone.")
    return found


def newest_fitted() -> Run | None:
    """The newest finished full build whose snapshot is still there."""
    stored = Blob.objects.filter(name=f"{FORMAT}:{snapshot.NAME}", piece=0).values("run")
    return Run.objects.filter(kind=Run.Kind.FULL, status=Run.Status.DONE, pk__in=stored).first()


def current_bench() -> Workbench:
    """The last build's history and state, with the catalogue as it is now. Before any build, the
    shop is read afresh, and a plugin is fitted when it is first asked."""
    if not (run := newest_fitted()):
        return Workbench(take_snapshot(extractors_in_use(), None)[0])
    catalogue = Item.objects.counted().aggregate(size=Count("pk"), changed=Max("changed_at"))
    key = (*key_of(run), *catalogue.values())
    if not (bench := _kept.get(key)):
        then = now = bench_of(run).snapshot
        changed = catalogue["changed"] and catalogue["changed"].isoformat() >= run.plan["read_at"]
        if changed or catalogue["size"] != len(then.data.items):
            now = with_current_items(then, run.pk, run.plan["extractors"])
        keep(key, bench := Workbench(now, run.plan["learned"], partial(blobs.load, run.pk), then))
    return bench
