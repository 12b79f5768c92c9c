"""Publishing moves one pointer. Pruning keeps whatever a pointer could still reach."""

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from recframework import db
from recframework.core.manifest import Manifest
from recframework.models import Blob, Control, ListSet, Recommendation, Run, Visitor
from recframework.models.control import new_version

# How many runs of each kind keep their lists: to roll back to, to preview, and for slow readers.
WITH_LISTS = {Run.Kind.FULL: 3, Run.Kind.REFRESH: 2, Run.Kind.TRIAL: 3}
REMEMBERED = 20  # runs of each kind that keep their report


def published_manifest() -> Manifest:
    return Manifest.from_json(Control.objects.values_list("published__manifest", flat=True).first())


def conclude(run: Run) -> None:
    """Mark a run done and publish it, unless it was superseded or staff have paused publishing."""
    erased = ~Exists(Visitor.objects.filter(pk=OuterRef("visitor_id")))
    db.delete_in_pieces(Recommendation.objects.filter(erased, visitor_id__isnull=False))
    with db.atomic():
        results = {"manifest": run.manifest, "report": run.report, "finished_at": timezone.now()}
        still_open = Run.objects.filter(pk=run.pk, status__in=Run.OPEN)
        if still_open.update(status=Run.Status.DONE, **results) and run.kind != Run.Kind.TRIAL:
            # Lists that staff rolled back to are worth keeping only while they can be read.
            unpaused = Q(paused=False) if published_manifest() else Q()
            _publish(run, unpaused, Q(published=None) | Q(published__lt=run.pk))


def previous() -> Run | None:
    """The full build before the one whose lists are on show, unless staff rolled back from it."""
    shown = Control.get().published_id or 0
    full = Run.objects.filter(kind=Run.Kind.FULL, pk__lte=shown, published_at__isnull=False)
    earlier = full.filter(rejected=False)[1:2]
    return next((run for run in earlier if Manifest.from_json(run.manifest)), None)


def roll_back() -> Run | None:
    """Show the previous lists, and publish nothing more until `resume`."""
    with db.locked():
        if run := previous():
            later = Run.objects.filter(pk__gt=run.pk, published_at__isnull=False)
            later.update(rejected=True)
            Control.change(published=run, paused=True)
    return run


def resume(publish_newest: bool = False) -> None:
    """Let builds publish again; the lists on show stay until the next, unless told otherwise."""
    Control.change(paused=False)
    done = Run.objects.filter(kind__in=Run.PUBLISHING, status=Run.Status.DONE)
    newest, full = done.first(), done.filter(kind=Run.Kind.FULL).first()
    if publish_newest and full and newest and Manifest.from_json(newest.manifest):
        done.filter(pk__gte=full.pk).update(rejected=False)
        done.filter(pk=full.pk, published_at=None).update(published_at=timezone.now())
        _publish(newest)


def _publish(run: Run, *conditions: Q) -> None:
    if Control.objects.filter(*conditions, pk=1).update(published=run, version=new_version()):
        Run.objects.filter(pk=run.pk).update(published_at=timezone.now())


def prune() -> None:
    # Read before the runs: a set that appears later belongs to a run that is still open.
    stored = set(Recommendation.objects.values_list("list_set", flat=True).distinct())
    stored.update(ListSet.objects.values_list("pk", flat=True))
    runs = list(Run.objects.values_list("pk", "kind", "status"))
    shown = Control.get().published_id or 0
    working = {pk for pk, _, status in runs if status in Run.OPEN}
    with_lists, remembered = {shown, *working}, {shown, *working}
    for kind in Run.Kind:
        own = [(pk, status) for pk, its_kind, status in runs if its_kind == kind]
        done = [pk for pk, status in own if status == Run.Status.DONE]
        with_lists.update(done[: WITH_LISTS.get(kind, 0)])
        remembered.update(pk for pk, _ in own[:REMEMBERED])
    # However many builds staff rejected, there is one to roll back to.
    with_lists.update(run.pk for run in filter(None, [previous()]))
    used = set(ListSet.objects.filter(run__in=working).values_list("pk", flat=True))
    for manifest in Run.objects.filter(pk__in=with_lists).values_list("manifest", flat=True):
        used.update(pk for e in Manifest.from_json(manifest).entries.values() for pk in e.sets)

    known = {pk for pk, _, _ in runs}
    Run.objects.filter(pk__in=known - with_lists).update(manifest={})
    for list_set in stored - used:
        db.delete_in_pieces(Recommendation.objects.filter(list_set=list_set))
        ListSet.objects.filter(pk=list_set).delete()
    # Only the newest snapshot is kept, so an erased person's events leave with the next build.
    fitted = [pk for pk, kind, status in runs if (kind, status) == (Run.Kind.FULL, Run.Status.DONE)]
    spent = Blob.objects.filter(run__lte=max(known, default=0)).exclude(
        run__in=[*working, *fitted[:1]]
    )
    for blob in spent.values_list("pk", flat=True):
        Blob.objects.filter(pk=blob).delete()
    Run.objects.filter(pk__in=known - remembered - with_lists).delete()
