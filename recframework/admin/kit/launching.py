"""Starting runs from any page, and telling staff when one is needed."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.contrib import messages
from django.contrib.admin.models import ADDITION
from django.http import HttpRequest
from django.utils.translation import gettext as _

from recframework.admin.kit.base import Admin, may
from recframework.admin.kit.parts import Notice, Tool
from recframework.engine.jobs import dispatch, runs
from recframework.engine.reports import BuildReport
from recframework.engine.status import Finding, Kind, Status
from recframework.models import Control, Evaluation, Experiment, Extractor, Placement, Run

LEVELS = {Kind.FAILED: "error", Kind.RUNNING: "info"}


def status_of(request: Any) -> Status:
    if not hasattr(request, "recs_status"):
        request.recs_status = Status()
    return request.recs_status


def notices_of(admin: Admin, request: HttpRequest, findings: Iterable[Finding]) -> list[Notice]:
    """Each with what staff can do about it."""
    return [
        Notice(each.text, _remedies(admin, request, each), LEVELS.get(each.kind, "warning"))
        for each in findings
    ]


def _remedies(admin: Admin, request: HttpRequest, finding: Finding) -> list[Tool]:
    if finding.run:
        model = Evaluation if finding.run.kind == Run.Kind.BACKTEST else Run
        url = admin.url(f"{model._meta.model_name}_change", finding.run.pk)
        return admin.tool(request, model, _("Progress"), url) if url != request.path else []
    if finding.kind == Kind.PAUSED:
        return [
            Tool(_("Resume with the next build"), admin.url("run_resume"), {}),
            Tool(_("Resume and show the newest build"), admin.url("run_resume"), {"newest": "1"}),
        ] * may(request, "change_run")
    if finding.kind == Kind.SWITCHED_OFF:
        return admin.tool(request, Control, _("Settings"), admin.url("control_changelist"))
    if finding.kind == Kind.FEATURELESS:
        return admin.tool(request, Extractor, _("Extractors"), admin.url("extractor_changelist"))
    return [] if finding.kind == Kind.FAILED else build_now(admin, request)


def launch(admin: Admin, request: HttpRequest, kind: str, **options: Any) -> Run:
    """Start a run, and say what became of it."""
    run = runs.start(kind, **options)
    logged = Evaluation(pk=run.pk, kind=kind) if kind == Run.Kind.BACKTEST else run
    admin.record(request, logged, _("Started."), ADDITION)
    dispatch.launch(run)
    run.refresh_from_db()
    failed = BuildReport.from_json(run.report).failed
    names = {"run": run, "error": run.error or " ".join(failed.values())}
    if names["error"]:
        messages.error(request, _("%(run)s had a failure: %(error)s") % names)
    elif run.status == Run.Status.DONE:
        messages.success(request, _("%(run)s is done.") % names)
    elif run.status == Run.Status.RUNNING:
        messages.info(request, _("%(run)s is under way.") % names)
    else:
        messages.info(request, _("%(run)s is queued, and starts with the next tick.") % names)
    return run


def build_now(admin: Admin, request: HttpRequest) -> list[Tool]:
    """Not while one is under way, which another would cancel."""
    if run := status_of(request).building:
        return admin.tool(request, Run, _("One is under way"), admin.url("run_change", run.pk))
    return [Tool(_("Build now"), admin.url("run_build"), {})] * may(request, "add_run")


def build_needed(
    admin: Admin, request: HttpRequest, placements: Sequence[Placement] | None = None
) -> list[Notice]:
    """A notice if these placements, or any, will not show an edit until the next build."""
    status = status_of(request)
    waiting = list(status.waiting(placements))
    return notices_of(admin, request, waiting and [*waiting, *status.rolled_back()])


def tell_experiments() -> None:
    """After a change that may keep people from their arms."""
    from recframework.experiments.lifecycle import note_changes

    note_changes()


def under_test(admin: Admin, request: HttpRequest, text: str, **where: Any) -> list[Notice]:
    """A notice for each running experiment that matches, which `text` names with %s."""
    return [
        Notice(
            text % each,
            admin.tool(request, Experiment, _("See it"), admin.url("experiment_change", each.pk)),
        )
        for each in Experiment.objects.filter(running=True, **where).distinct()
    ]
