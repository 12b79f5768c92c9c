"""Take a snapshot, and write down what to make from it."""

from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

from django.db.models import Count, Max, Min
from django.utils import timezone

from recframework.core.lists import EVENT_LOG
from recframework.engine import publishing, snapshot_cache
from recframework.engine.data import blobs
from recframework.engine.data.event_log import EventLog
from recframework.engine.data.features import feature_report, read_catalogue
from recframework.engine.data.read_events import read_snapshot
from recframework.engine.data.snapshot import Catalogue
from recframework.engine.plan import Plan, Target, extractors_in_use, targets_in_use
from recframework.engine.reports import BuildReport
from recframework.engine.stages import StrategyError, Tasks, check_open
from recframework.ingest import catching_up, privacy
from recframework.models import Erasure, Facet, Interaction, Placement, Run, Strategy

EVENTS_IN_A_TASK = 100_000
EVENTS = "read interactions"


def to_read(run: Run) -> Tasks:
    blobs.delete_all(run.pk, blobs.SCRATCH)
    plan = Plan.of(run)
    plan.read_at, plan.activity = timezone.now().isoformat(), catching_up.activity()
    plan.targets, plan.extractors = _wanted(run), extractors_in_use()
    plan.placements = {p.name: Target.of(p.strategy, p).name for p in Placement.objects.all()}
    plan.weights = Facet.weights()
    plan.save(run)
    yield "read items", {}
    low, high, size = Interaction.reports.aggregate(Min("pk"), Max("pk"), Count("pk")).values()
    parts = size // EVENTS_IN_A_TASK + 1
    inner = (low + (high - low) * at // parts for at in range(1, parts))
    for start, end in pairwise([0, *inner, 2**63 - 1]):
        yield EVENTS, {"ids": [start, end - 1]}


def read_part(run: Run, ids: list[int] | None = None) -> dict[str, Any]:
    """A range of the interactions, or else the items."""
    if ids:
        log = EventLog.read(pk__range=ids)
        check_open(run)
        log.save(run.pk, f" {ids[0]}")
        return {}
    previous, keep = snapshot_cache.newest_fitted(), partial(blobs.save, run.pk)
    extractors = Plan.of(run).extractors
    catalogue, errors = read_catalogue(extractors, previous.pk if previous else None, keep)
    check_open(run)
    if run.kind == Run.Kind.FULL and previous:
        _refuse_to_do_without(errors, previous)
    catalogue.save(run.pk)
    return {"features": feature_report(catalogue.items), "failed_extractors": errors}


def join(run: Run) -> None:
    ranges = (task.arguments["ids"] for task in run.tasks.filter(label=EVENTS))
    # A part is gone if someone was erased meanwhile.
    parts = (EventLog.load(run.pk, f" {ids[0]}") or EventLog.read(pk__range=ids) for ids in ranges)
    log = EventLog.joined(parts)
    blobs.delete_all(run.pk, f"{EVENT_LOG} ")
    check_open(run)
    if run.kind == Run.Kind.FULL:
        log.without_searches().save(run.pk)
        if Erasure.objects.filter(at__gte=Plan.of(run).read_at).exists():  # while we read
            privacy.drop_event_logs()
    snapshot = read_snapshot(Catalogue.load(run.pk, mapped=True), log)
    check_open(run)
    snapshot.save(run.pk)
    found = run.tasks.get(label="read items").result | snapshot.sizes()
    run.report = replace(BuildReport.from_json(run.report), **found).to_json()
    run.save(update_fields=["report"])


def _refuse_to_do_without(errors: dict[str, str], previous: Run) -> None:
    """Lists that were made with an extractor are better than new ones made without it."""
    failed = BuildReport.from_json(previous.report).failed_extractors
    for name in (extractor["name"] for extractor in Plan.of(previous).extractors):
        if name in errors and name not in failed and publishing.published_manifest():
            raise StrategyError(f"The extractor {name} failed: {errors[name]}")


def _wanted(run: Run) -> list[Target]:
    if run.kind != Run.Kind.TRIAL:
        return targets_in_use()
    placement = Placement.objects.get(pk=run.options["placement"])
    return [
        Target.of(s, placement) for s in Strategy.objects.filter(pk__in=run.options["strategies"])
    ]
