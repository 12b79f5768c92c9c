"""A full build begins by making our tables agree with the site's."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.utils import timezone

from recframework.engine.data import blobs
from recframework.engine.plan import Plan
from recframework.engine.reports import BuildReport
from recframework.engine.stages import Tasks, check_open
from recframework.experiments import lifecycle
from recframework.ingest import catching_up, privacy, retention, sync
from recframework.ingest.scanning import RowRange, Scanned, Stored, scan
from recframework.ingest.sources import is_recording
from recframework.models import Control, Run, Visitor
from recframework.sales import retention as sales

BEFORE = f"{blobs.SCRATCH} stored"


def begin(run: Run) -> dict[str, Any]:
    _keep_figures()
    # First, so that a refresh misses nothing. While recording is off, Sources are not read.
    Plan(tallies=catching_up.tally_sources() if is_recording() else last_tallies()).save(run)
    synced, before = sync.sync_before_sources(), sync.begin_scan()
    if before:
        blobs.save(run.pk, BEFORE, vars(before))
    return {"synced": synced, "scans": bool(before)}


def to_scan(run: Run) -> Tasks:
    for number, part in enumerate(sync.parts_to_scan() if _begun(run)["scans"] else ()):
        yield f"scan {part.source}", {"number": number, **part._asdict()}


def scan_part(run: Run, number: int, source: str, lookups: dict[str, Any]) -> dict[str, Any]:
    before = _before(run)
    assert before
    table, counts, pages, digests = scan(RowRange(source, lookups), before)
    check_open(run)
    blobs.save(run.pk, f"{blobs.SCRATCH} {number}", {"digests": digests})
    return {"table": table, "counts": counts, "pages": pages}


def end(run: Run) -> None:
    def parts() -> Iterator[Scanned]:
        for task in run.tasks.filter(stage="scan"):
            yield Scanned(
                **task.result, **_kept(run, f"{blobs.SCRATCH} {task.arguments['number']}")
            )

    synced = _begun(run)["synced"] | {"interactions": sync.end_scan(_before(run), parts())}
    Control.objects.filter(first_read_at=None).update(first_read_at=timezone.now())
    run.report = BuildReport(synced=synced).to_json()
    run.save(update_fields=["report"])
    sales.prune()
    privacy.remove_empty(Visitor.objects.all())


def last_tallies() -> catching_up.Tallies:
    done = Run.objects.filter(kind__in=Run.PUBLISHING, status=Run.Status.DONE)
    return done.values_list("plan__tallies", flat=True).first() or {}


def _begun(run: Run) -> dict[str, Any]:
    return run.tasks.get(stage="sync").result


def _before(run: Run) -> Stored | None:
    return Stored(**_kept(run, BEFORE)) if _begun(run)["scans"] else None


def _kept(run: Run, name: str) -> dict[str, Any]:
    if (state := blobs.load(run.pk, name, mapped=True)) is None:
        raise LookupError(f"What {run} has scanned is gone.")
    return state


def _keep_figures() -> None:
    """Note what experiments and What sells must know before this build changes or deletes it."""
    lifecycle.note_changes()
    if cutoff := retention.cutoffs().get("purchase"):
        cutoff += timedelta(hours=2)  # it moves on while the build runs
        sales.keep_sales(cutoff)
        lifecycle.before_deleting(cutoff)
