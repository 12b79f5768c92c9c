"""Take a snapshot, and write down what to make from it."""

from functools import partial

from django.utils import timezone

from recframework.engine import benches
from recframework.engine.data import blobs
from recframework.engine.data.event_log import EventLog
from recframework.engine.data.features import feature_report, take_snapshot
from recframework.engine.jobs import publishing
from recframework.engine.jobs.runs import check_open
from recframework.engine.plan import StrategyError, Target, extractors_in_use, targets_in_use
from recframework.ingest import catching_up, privacy
from recframework.models import Erasure, Placement, Run, Strategy


def read(run: Run) -> None:
    read_at, extractors, previous = timezone.now(), extractors_in_use(), benches.newest_fitted()
    benches.keep(None, None)
    activity, log = catching_up.activity(), EventLog.read()
    keep = partial(blobs.save, run.pk)
    snapshot, errors = take_snapshot(extractors, previous.pk if previous else None, keep, log)
    check_open(run)
    if run.kind == Run.Kind.FULL:
        _refuse_to_do_without(errors, previous)
        log.save(run.pk)
        if Erasure.objects.filter(at__gte=read_at).exists():  # while we read
            privacy.drop_event_logs()
    snapshot.save(run.pk)
    run.plan |= {
        "read_at": read_at.isoformat(),
        "activity": activity,
        "extractors": extractors,
        "weights": snapshot.data.items.weights,
        "targets": {target.name: target.to_json() for target in _wanted(run)},
        "scopes": snapshot.scopes,
        "top_rating": snapshot.top_rating,
    }
    features = feature_report(snapshot.data.items)
    run.report |= snapshot.sizes() | {"features": features, "failed_extractors": errors}
    benches.keep(benches.key_of(run), benches.workbench(run, snapshot))
    run.save(update_fields=["plan", "report"])


def _refuse_to_do_without(errors: dict[str, str], previous: Run | None) -> None:
    """Lists that were made with an extractor are better than new ones made without it."""
    if previous and publishing.published_manifest():
        for name in (extractor["name"] for extractor in previous.plan["extractors"]):
            if name in errors and name not in previous.report["failed_extractors"]:
                raise StrategyError(f"The extractor {name} failed: {errors[name]}")


def _wanted(run: Run) -> list[Target]:
    if run.kind != Run.Kind.TRIAL:
        return targets_in_use()
    placement = Placement.objects.get(pk=run.options["placement"])
    return [
        Target.of(s, placement) for s in Strategy.objects.filter(pk__in=run.options["strategies"])
    ]
