"""The tick that keeps lists fresh, from Celery beat or from cron. It reads no history."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.db.models import Count, Max
from django.utils import timezone

from recframework import db
from recframework.conf import setting
from recframework.core.lists import FORMAT
from recframework.engine.jobs import dispatch, runs
from recframework.failsoft import failsoft
from recframework.hosts import registry
from recframework.ingest.catalogs import scan_catalog
from recframework.models import Control, Item, Run, TableSize

RETRY = timedelta(hours=1)  # after a full build that failed or was cancelled


def tick() -> Iterator[Run]:
    """The runs that need doing: those that nobody attends to, then a build if one is due."""
    yield from filter(runs.adopt, Run.objects.filter(status__in=Run.OPEN).order_by("pk"))
    if runs.open_builds().exists():
        return
    _notice_bulk_loads()
    if not _due():
        return
    with db.atomic():
        runs.take_turns()
        due = None if runs.open_builds().exists() else _due()  # another tick may have been quicker
        run = runs.start(**due) if due else None
    if run and runs.adopt(run):
        yield run


def tick_on_workers() -> None:
    for run in tick():
        dispatch.send_queued(run)


def _due() -> dict[str, Any] | None:
    control, now = Control.get(), timezone.now()
    builds = Run.objects.filter(kind=Run.Kind.FULL)
    latest = builds.values("status", "created_at").first()
    done = builds.filter(status=Run.Status.DONE)
    good = done.values("pk", "created_at", "manifest__format", "plan__read_at", "report").first()
    may_build = not latest or latest["status"] == Run.Status.DONE
    may_build = may_build or bool(latest and now - latest["created_at"] >= RETRY)
    full = {"kind": Run.Kind.FULL} if may_build else None
    if not good or good["manifest__format"] != FORMAT:
        return full
    if full and now - good["created_at"] >= timedelta(hours=control.build_every):
        return full
    if control.reloaded_at and control.reloaded_at.isoformat() > good["plan__read_at"]:
        return full  # a partial build would mix the old primary keys with the new
    if control.paused:  # full builds go on unpublished: they also sync and erase
        return None
    changed = Item.objects.counted().filter(changed_at__gte=good["plan__read_at"])
    seen = changed.aggregate(count=Count("pk"), last=Max("changed_at"))
    if full and seen["count"] > 2 * good["report"]["items"]:
        return full  # mostly a new catalogue, of whose words the last build knows nothing
    changes = f"{seen['count']} until {seen['last']}"
    partial = Run.objects.filter(kind=Run.Kind.PARTIAL, pk__gt=good["pk"])
    if seen["count"] and partial.values_list("options", flat=True).first() != {"changes": changes}:
        return {"kind": Run.Kind.PARTIAL, "changes": changes}
    return None


def _notice_bulk_loads() -> None:
    """`bulk_create` sends no signal, but it changes the size of a catalogue."""
    for label, size in TableSize.objects.values_list("name", "size"):
        with failsoft(f"looking for new {label} objects"):
            catalog = registry.catalogs.get(label)
            if catalog and catalog.objects().using(setting("SYNC_DATABASE")).count() > size:
                scan_catalog(catalog)
