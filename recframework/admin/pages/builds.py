"""Builds: starting, watching, cancelling and rolling back."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest, HttpResponseRedirect
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from recframework.admin.kit import charts
from recframework.admin.kit.base import Records, may, view
from recframework.admin.kit.launching import (
    build_now,
    launch,
    notices_of,
    status_of,
    tell_experiments,
)
from recframework.admin.kit.parts import Notice, PageTable, Tool, ago, badge, figures, number
from recframework.engine import publishing
from recframework.engine.jobs import runs
from recframework.engine.reports import BuildReport
from recframework.engine.status import failures_of, progress_of
from recframework.models import Control, Run

LEVELS = {Run.Status.DONE: "success", Run.Status.FAILED: "error", Run.Status.CANCELLED: "info"}


def status_badge(status: str) -> str:
    return badge(Run.Status(status).label, LEVELS.get(Run.Status(status), "warning"))


def how_runs_start() -> list[Notice]:
    text = _(
        "A small shop is built while you wait. In a larger one, work waits for the next tick: "
        "“manage.py recs_build --if-due” or Celery beat, which your developer should schedule "
        "every minute. Ticks also make the regular builds."
    )
    return [Notice(text, level="info")]


class BaseRunAdmin(Records):
    """What builds and evaluations share."""

    def get_queryset(self, request: HttpRequest) -> QuerySet[Run]:
        return (
            super()
            .get_queryset(request)
            .defer("plan", "manifest")
            .annotate(
                on_show=Exists(Control.objects.filter(published=OuterRef("pk"))),
                failed_tasks=Count("tasks", filter=Q(tasks__status=Run.Status.FAILED)),
            )
        )

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        in_use = obj and (obj.on_show or obj.status in Run.OPEN or obj.pk == _with_snapshot())
        return not in_use and super().has_delete_permission(request, obj)

    @admin.display(description=gettext_lazy("status"))
    def state(self, run: Any) -> str:
        if run.status == Run.Status.DONE and (
            run.failed_tasks or BuildReport.from_json(run.report).failed
        ):
            return badge(_("Done, with failures"), "error")
        return status_badge(run.status)

    @admin.display(description=gettext_lazy("took"))
    def took(self, run: Run) -> str:
        if not run.started_at:
            return "–"
        seconds = ((run.finished_at or timezone.now()) - run.started_at).total_seconds()
        if seconds < 120:
            return _("%(seconds)s s") % {"seconds": number(seconds, 1)}
        return _("%(minutes)s min") % {"minutes": number(seconds / 60)}

    def extras(self, request: HttpRequest, obj: Any = None) -> dict[str, Any]:
        runs = self.model.objects.filter(pk=obj.pk) if obj else self.get_queryset(request)
        return super().extras(request, obj) | {"live": runs.filter(status__in=Run.OPEN).exists()}

    def tools(self, request: HttpRequest, obj: Any) -> list[Tool]:
        if obj and obj.status in Run.OPEN and may(request, "change_run"):
            return [Tool(_("Cancel"), self.url("run_cancel", obj.pk), {})]
        return []

    def notices(self, request: HttpRequest, obj: Any) -> list[Notice]:
        if not obj:
            return how_runs_start()
        if obj.status in Run.OPEN:
            return notices_of(self, request, [progress_of(obj)]) + (
                how_runs_start() if obj.status == Run.Status.QUEUED else []
            )
        if obj.status == Run.Status.CANCELLED and obj.error:
            return [Notice(obj.error, level="info")]
        return notices_of(self, request, failures_of(obj))

    def progress(self, run: Run) -> PageTable:
        """One row for each job, however many blocks it was cut into."""
        jobs: dict[str, list[Any]] = {}
        for task in run.tasks.defer("arguments", "result"):
            jobs.setdefault(task.label, []).append(task)
        top = max((sum(task.seconds for task in tasks) for tasks in jobs.values()), default=0)
        rows = []
        for label, tasks in jobs.items():
            statuses, seconds = [t.status for t in tasks], sum(task.seconds for task in tasks)
            order = (
                Run.Status.FAILED,
                Run.Status.RUNNING,
                Run.Status.QUEUED,
                Run.Status.CANCELLED,
                Run.Status.DONE,
            )
            status = status_badge(next(status for status in order if status in statuses))
            blocks = f"{statuses.count(Run.Status.DONE)} / {len(tasks)}"
            error = next((task.error for task in tasks if task.error), "")
            rows.append(
                [label, status, blocks, number(seconds, 1), error or charts.bar(seconds, top)]
            )
        columns = [_("Task"), _("Status"), *figures(_("Done"), _("Seconds")), ""]
        return PageTable(_("Progress"), columns, rows)


class RunAdmin(BaseRunAdmin):
    list_display = ["__str__", "state", "in_the_shop", "created_at", "took"]
    opened_by = ("view_run", "add_run", "change_run")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Run]:
        return super().get_queryset(request).exclude(kind=Run.Kind.BACKTEST)

    @admin.display(description=gettext_lazy("in the shop"))
    def in_the_shop(self, run: Any) -> str:
        if run.on_show:
            return badge(_("On show"), "success")
        if run.rejected:
            return _("Rolled back from")
        return _("Earlier") if run.published_at else "–"

    def tools(self, request: HttpRequest, obj: Any) -> list[Tool]:
        if obj:
            return super().tools(request, obj)
        tools = build_now(self, request)
        if may(request, "add_run") and not status_of(request).building:
            tools.append(Tool(_("Build and learn afresh"), self.url("run_build"), {"learn": "1"}))
        if may(request, "change_run") and (run := publishing.previous()):
            label = _("Roll back to build %(number)s") % {"number": run.pk}
            tools.append(Tool(label, self.url("run_roll_back"), {"to": run.pk}))
        return tools

    def notices(self, request: HttpRequest, obj: Any) -> list[Notice]:
        status = status_of(request)
        found = [] if obj else [*status.faults(), *status.waiting(), *status.rolled_back()]
        return notices_of(self, request, found) + super().notices(request, obj)

    def tables(self, request: HttpRequest, obj: Any) -> list[PageTable]:
        if not obj:
            return []
        columns = [_("Status"), _("In the shop"), _("Asked for"), _("Took")]
        columns += figures(_("Items"), _("People"), _("Interactions"))
        row = [self.state(obj), self.in_the_shop(obj), ago(obj.created_at), self.took(obj)]
        report = BuildReport.from_json(obj.report)
        row += map(number, (report.items, report.people, report.events))
        return [PageTable(_("Summary"), columns, [row]), self.progress(obj)]

    @view("build/", "add_run", methods="POST")
    def build(self, request: HttpRequest) -> HttpResponseRedirect:
        if run := status_of(request).building:
            text = _("%(run)s is under way already. To start afresh, cancel it first.")
            messages.info(request, text % {"run": run})
        else:
            run = launch(self, request, Run.Kind.FULL, learn=bool(request.POST.get("learn")))
        if run.status in Run.OPEN:
            return HttpResponseRedirect(self.url("run_change", run.pk))
        return self.back(request)

    @view("<int:pk>/cancel/", "change_run", methods="POST")
    def cancel(self, request: HttpRequest, pk: int) -> HttpResponseRedirect:
        if run := Run.objects.filter(pk=pk, status__in=Run.OPEN).first():
            runs.cancel(run)
            self.record(request, run, _("Cancelled."))
            messages.success(request, _("%(run)s was cancelled.") % {"run": run})
        else:
            messages.warning(request, _("It had already ended."))
        return self.back(request)

    @view("roll-back/", "change_run", methods="POST")
    def roll_back(self, request: HttpRequest) -> HttpResponseRedirect:
        # The button names its build, so that a second click does not go back further.
        run = publishing.previous()
        if run and str(run.pk) == request.POST.get("to") and publishing.roll_back():
            tell_experiments()
            self.record(request, run, _("Rolled back to it, and paused publishing."))
            messages.success(request, _("The shop now shows the lists of %(run)s.") % {"run": run})
        else:
            messages.warning(request, _("Nothing changed: that is no longer the previous build."))
        return self.back(request)

    @view("resume/", "change_run", methods="POST")
    def resume(self, request: HttpRequest) -> HttpResponseRedirect:
        publishing.resume(publish_newest=bool(request.POST.get("newest")))
        if run := status_of(request).published:
            self.record(request, run, _("Resumed publishing."))
        messages.success(request, _("Builds are published again."))
        return self.back(request)


def _with_snapshot() -> int | None:
    from recframework.engine.snapshot_cache import newest_fitted

    return getattr(newest_fitted(), "pk", None)
