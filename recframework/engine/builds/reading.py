"""A build's first stage: sync, take a snapshot, and plan."""

from datetime import timedelta
from functools import partial

import numpy as np
from django.utils import timezone

from recframework.core.goals import Goal
from recframework.engine import benches
from recframework.engine.data import blobs
from recframework.engine.data.features import feature_report, take_snapshot
from recframework.engine.jobs.runs import check_open
from recframework.engine.plan import Target, extractors_in_use, targets_in_use
from recframework.engine.scoring.workbench import Workbench
from recframework.experiments import lifecycle
from recframework.ingest import privacy, retention
from recframework.ingest.sync import sync_all
from recframework.models import (
    Control,
    Placement,
    Run,
    Strategy,
    Visitor,
)
from recframework.sales import report as sales


def read(run: Run) -> None:
    """Sync the site's tables, take a snapshot, and write down what to make from it."""
    synced = {}
    if run.kind == Run.Kind.FULL:
        _keep_figures()
        synced = sync_all()
        Control.objects.filter(first_read_at=None).update(first_read_at=timezone.now())
        sales.prune()
        privacy.remove_empty(Visitor.objects.all())
    check_open(run)
    read_at, extractors, previous = timezone.now(), extractors_in_use(), benches.newest_fitted()
    benches.keep(None, None)
    keep = partial(blobs.save, run.pk)
    snapshot, errors = take_snapshot(extractors, previous.pk if previous else None, keep)
    check_open(run)
    snapshot.save(run.pk)
    benches.keep(benches.key_of(run), Workbench(snapshot, stored=partial(blobs.load, run.pk)))
    run.plan = {
        "read_at": read_at.isoformat(),
        "extractors": extractors,
        "weights": snapshot.data.items.weights,
        "targets": {target.name: target.to_json() for target in _wanted(run)},
        "scopes": snapshot.scopes,
        "top_rating": snapshot.top_rating,
    }
    data = snapshot.data
    run.report = {
        "synced": synced,
        "items": int(snapshot.shelf.listed.sum()),
        "people": int(np.count_nonzero(snapshot.visitors)),
        "events": len(data.events),
        "features": feature_report(data.items),
        "failed_extractors": errors,
    }
    run.save(update_fields=["plan", "report"])


def read_changes(run: Run) -> None:
    """For a partial build: the rows of what was added or edited since the full one, where they
    can follow from its description."""
    full = benches.newest_fitted()
    if not full:
        raise LookupError("A partial build needs a full one before it.")
    described = (Goal.ALIKE, Goal.PERSONAL)
    targets = {n: t for n, t in full.plan["targets"].items() if t["goal"] in described}
    now = timezone.now().isoformat()
    run.plan = full.plan | {
        "targets": targets,
        "since": full.plan["read_at"],
        "read_at": now,
    }
    run.save(update_fields=["plan"])


def _keep_figures() -> None:
    """Note what experiments and What sells must know before this build changes or deletes it."""
    lifecycle.note_changes()
    if cutoff := retention.cutoffs().get("purchase"):
        cutoff += timedelta(hours=2)  # it moves on while the build runs
        sales.keep_sales(cutoff)
        lifecycle.before_deleting(cutoff)


def _wanted(run: Run) -> list[Target]:
    if run.kind != Run.Kind.TRIAL:
        return targets_in_use()
    placement = Placement.objects.get(pk=run.options["placement"])
    return [
        Target.of(s, placement) for s in Strategy.objects.filter(pk__in=run.options["strategies"])
    ]
