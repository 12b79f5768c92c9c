"""The tick that keeps lists fresh, from Celery beat or from cron. It reads no history."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, Max, Q
from django.utils import timezone

from recframework import db
from recframework.core.lists import FORMAT
from recframework.engine.jobs import runs
from recframework.ingest import catching_up
from recframework.models import Control, Item, Run

RETRY = timedelta(hours=1)  # after a full build that failed or was cancelled
# After a refresh that is not brief, ticks wait so many times as long before they start the next.
BRIEF, REST = timedelta(seconds=15), 4


def tick() -> Iterator[Run]:
    """The runs that need doing: those that nobody attends to, then a build if one is due."""
    yield from filter(runs.adopt, Run.objects.filter(status__in=Run.OPEN).order_by("pk"))
    if runs.open_builds().exists():
        return
    look_for_reloads()
    if not _due():
        return
    with db.locked():
        due = None if runs.open_builds().exists() else _due()  # another tick may have been quicker
        run = runs.start(due) if due else None
    if run and runs.adopt(run):
        yield run


def look_for_reloads() -> None:
    if Control.objects.exclude(published=None).exists():  # or else a full build will find them
        catching_up.catch_up_catalogs()


def may_refresh() -> bool:
    good, control = _last_good(), Control.get()
    return bool(good and _is_usable(good) and _is_on_show(good["pk"], control))


def _last_good() -> Any:
    done = Run.objects.filter(kind=Run.Kind.FULL, status=Run.Status.DONE)
    return done.values("pk", "created_at", "manifest__format", "plan__read_at", "report").first()


def _is_on_show(full: int, control: Control) -> bool:
    """A refresh adds to the newest full build, so it has no use after a rollback from that."""
    return not control.paused and (control.published_id or 0) >= full


def _is_usable(build: Any) -> bool:
    """After a reload, a refresh would mix the old primary keys with the new."""
    return build["manifest__format"] == FORMAT and not _reloaded_since(build["plan__read_at"])


def _reloaded_since(moment: datetime | str) -> bool:
    return Item.objects.filter(changed_at__gte=moment, moved_at__gte=moment).exists()


def _may_build() -> bool:
    """A build that stopped at a half-reloaded catalogue is tried again as the rest arrives."""
    latest = (
        Run.objects.filter(kind=Run.Kind.FULL).only("status", "created_at", "finished_at").first()
    )
    return (
        not latest
        or latest.status == Run.Status.DONE
        or timezone.now() - latest.created_at >= RETRY
        or _reloaded_since(latest.finished_at or timezone.now())
    )


def _due() -> str | None:
    control, now = Control.get(), timezone.now()
    good, full = _last_good(), Run.Kind.FULL if _may_build() else None
    if not good or not _is_usable(good):
        return full
    if full and now - good["created_at"] >= timedelta(hours=control.build_every):
        return full
    if not _is_on_show(good["pk"], control):  # full builds go on: they also sync and erase
        return None
    changed = Item.objects.counted().filter(changed_at__gte=good["plan__read_at"])
    seen = changed.aggregate(count=Count("pk"), last=Max("changed_at"))
    if full and seen["count"] > 2 * good["report"]["items"]:
        return full  # mostly a new catalogue, of whose words the last build knows nothing
    return Run.Kind.REFRESH if _needs_refresh(control, seen["last"]) else None


def _needs_refresh(control: Control, edited: datetime | None) -> bool:
    """A new or edited product at once, and what shoppers did at the interval that staff set."""
    now, shown = timezone.now(), control.published_id
    unfinished = Q(kind=Run.Kind.REFRESH, pk__gt=shown) & ~Q(status=Run.Status.DONE)
    last = Run.objects.filter(Q(pk=shown) | unfinished).defer("manifest", "report")[0]
    ended = last.finished_at or now
    took = ended - (last.started_at or ended)
    if last.kind == Run.Kind.REFRESH and took > BRIEF and now < ended + REST * took:
        return False
    read_at = last.plan.get("read_at") or ended.isoformat()
    if edited and edited.isoformat() >= read_at:
        return True
    if now - last.created_at < timedelta(minutes=control.refresh_every):
        return False
    return last.status != Run.Status.DONE or last.plan.get("activity") != catching_up.activity()
