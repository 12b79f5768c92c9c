"""Starting runs from any page, and telling staff when one is needed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from django.contrib import messages
from django.contrib.admin.models import ADDITION
from django.http import HttpRequest
from django.utils.translation import gettext as _

from recframework.admin.base import Admin, may
from recframework.admin.parts import Notice, Tool
from recframework.engine.reports import BuildReport
from recframework.models import Evaluation, Experiment, Placement, Run

if TYPE_CHECKING:
    from recframework.admin.freshness import Freshness


def freshness(request: Any) -> "Freshness":
    from recframework.admin.freshness import Freshness

    if not hasattr(request, "recs_freshness"):
        request.recs_freshness = Freshness()
    return request.recs_freshness


def launch(admin: Admin, request: HttpRequest, kind: str, **options: Any) -> Run:
    """Start a run, and say what became of it."""
    from recframework.engine.jobs import dispatch, runs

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
    else:
        messages.info(request, _("%(run)s is queued, and starts with the next tick.") % names)
    return run


def build_now(admin: Admin, request: HttpRequest) -> list[Tool]:
    return [Tool(_("Build now"), admin.url("run_build"), {})] if may(request, "add_run") else []


def build_needed(
    admin: Admin, request: HttpRequest, placements: Sequence[Placement] | None = None
) -> list[Notice]:
    """A notice if these placements, or any, will not show an edit until the next build."""
    state = freshness(request)
    chosen = state.placements if placements is None else placements
    reasons = list(dict.fromkeys(why for placement in chosen for why in state.outdated(placement)))
    if chosen and state.features_changed(state.published):
        reasons.append(_("The features were changed after the last build."))
    if not reasons:
        return []
    if not state.published:
        reasons = [_("Nothing has been built yet.")]
    text = " ".join([_("A build is needed."), *reasons])
    if state.control.paused:
        return [Notice(text, build_now(admin, request)), *paused(admin, request)]
    if run := Run.objects.filter(kind=Run.Kind.FULL, status__in=Run.OPEN).only("pk").first():
        return [Notice(text, [Tool(_("One is under way"), admin.url("run_change", run.pk))])]
    return [Notice(text, build_now(admin, request))]


def tell_experiments() -> None:
    """After a change that may keep people from their arms."""
    from recframework.experiments.lifecycle import note_changes

    note_changes()


def under_test(admin: Admin, request: HttpRequest, text: str, **where: Any) -> list[Notice]:
    """A notice for each running experiment that matches, which `text` names with %s."""
    return [
        Notice(
            text % each,
            [Tool(_("See it"), admin.url("experiment_change", each.pk))]
            * may(request, "view_experiment"),
        )
        for each in Experiment.objects.filter(running=True, **where).distinct()
    ]


def paused(admin: Admin, request: HttpRequest) -> list[Notice]:
    if not freshness(request).control.paused:
        return []
    url = admin.url("run_resume")
    tools = [
        Tool(_("Resume with the next build"), url, {}),
        Tool(_("Resume and show the newest build"), url, {"newest": "1"}),
    ]
    text = _("Publishing is paused after a rollback: new builds do not reach the shop.")
    return [Notice(text, tools if may(request, "change_run") else [])]
