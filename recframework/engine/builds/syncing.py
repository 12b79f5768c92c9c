"""A full build begins by making our tables agree with the site's."""

from datetime import timedelta

from django.utils import timezone

from recframework.experiments import lifecycle
from recframework.ingest import catching_up, privacy, retention
from recframework.ingest.sources import is_recording
from recframework.ingest.sync import sync_all
from recframework.models import Control, Run, Visitor
from recframework.sales import report as sales


def sync(run: Run) -> None:
    _keep_figures()
    # First, so that a refresh misses nothing. While recording is off, Sources are not read.
    run.plan = {"tallies": catching_up.tally_sources() if is_recording() else last_tallies()}
    run.report = {"synced": sync_all()}
    Control.objects.filter(first_read_at=None).update(first_read_at=timezone.now())
    run.save(update_fields=["plan", "report"])


def last_tallies() -> catching_up.Tallies:
    done = Run.objects.filter(kind__in=Run.PUBLISHING, status=Run.Status.DONE)
    return done.values_list("plan__tallies", flat=True).first() or {}


def clean_up(run: Run) -> None:
    sales.prune()
    privacy.remove_empty(Visitor.objects.all())


def _keep_figures() -> None:
    """Note what experiments and What sells must know before this build changes or deletes it."""
    lifecycle.note_changes()
    if cutoff := retention.cutoffs().get("purchase"):
        cutoff += timedelta(hours=2)  # it moves on while the build runs
        sales.keep_sales(cutoff)
        lifecycle.before_deleting(cutoff)
