"""Experiments: planning one, starting it, reading its report and ending it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.models import ADDITION
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import Http404, HttpRequest, HttpResponseRedirect, StreamingHttpResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from recframework.admin.kit import charts
from recframework.admin.kit.base import Records, may, view
from recframework.admin.kit.launching import build_now
from recframework.admin.kit.parts import (
    Notice,
    PageTable,
    Tool,
    ago,
    badge,
    download,
    figures,
    number,
    percent,
)
from recframework.core.goals import Goal
from recframework.models import Experiment, Placement, Strategy
from recframework.models.placements import Filler

if TYPE_CHECKING:
    from recframework.experiments.report import ArmResult, ExperimentReport


class PlanForm(forms.Form):
    name = forms.SlugField(max_length=100, label=gettext_lazy("Name"))
    placement = forms.ModelChoiceField(
        Placement.objects.exclude(goal=Goal.AUDIENCE),
        required=False,
        label=gettext_lazy("Placement"),
        empty_label=gettext_lazy("Every widget (a site-wide holdout)"),
    )
    shares = forms.RegexField(
        r"^(\d+(\.\d+)?\s*%?([\s,;/]+|$))+$",
        max_length=100,
        required=False,
        label=gettext_lazy("Shares"),
        help_text=gettext_lazy("Today’s first, such as 90, 10. Empty: equal, or 95, 5 site-wide."),
    )
    note = forms.CharField(
        max_length=1000, required=False, label=gettext_lazy("What do you want to find out?")
    )
    against = forms.MultipleChoiceField(
        widget=forms.CheckboxSelectMultiple,
        label=gettext_lazy("Test what it shows today against"),
        help_text=gettext_lazy("For “The site itself”, your developer must first fill the slot."),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        names = Strategy.objects.values_list("name", "name")
        self.fields["against"].choices = [*Filler.choices[1:], *names]  # type: ignore[attr-defined]

    def clean_shares(self) -> list[float]:
        spaced = self.cleaned_data["shares"].translate(str.maketrans(",;/%", "    "))
        return list(map(float, spaced.split()))


class ExperimentAdmin(Records):
    list_display = ["name", "where", "state", "started_at", "ended_at", "kept"]
    opened_by = ("view_experiment", "add_experiment", "change_experiment")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return may(request, "add_experiment")

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_delete_permission(request) and not (obj and obj.running)

    @admin.display(description=gettext_lazy("placement"))
    def where(self, experiment: Experiment) -> str:
        return experiment.placement or _("Every widget")

    @admin.display(description=gettext_lazy("status"))
    def state(self, experiment: Experiment) -> str:
        if experiment.running:
            return badge(_("Running"), "success")
        return badge(_("Ended"), "info") if experiment.ended_at else badge(_("Planned"), "warning")

    @view("add/", "add_experiment", methods="GET HEAD POST")
    def add(self, request: HttpRequest) -> Any:
        from recframework.experiments import lifecycle

        form = PlanForm(request.POST or None, initial=request.GET.dict() | {"against": ["nothing"]})
        if form.is_valid():
            try:
                experiment = lifecycle.plan(**form.cleaned_data)
            except ValidationError as error:
                form.add_error(None, error.messages)
            else:
                self.record(request, experiment, _("Planned."), ADDITION)
                return HttpResponseRedirect(self.url("experiment_change", experiment.pk))
        text = _(
            "An experiment shows different things to groups of people, and compares all that they "
            "then buy. The next page says what your shop could detect; nothing starts before that."
        )
        context = {"form": form, "notices": [Notice(text, level="info")], "post": True}
        return self.page(request, "page", _("Plan an experiment"), submit=_("Continue"), **context)

    @view("<int:pk>/start/", "add_experiment", methods="POST")
    def start(self, request: HttpRequest, pk: int) -> HttpResponseRedirect:
        from recframework.experiments import lifecycle

        return self._do(request, self.find(request, pk), lifecycle.start, _("Started."))

    @view("<int:pk>/stop/", "change_experiment", methods="POST")
    def stop(self, request: HttpRequest, pk: int) -> HttpResponseRedirect:
        from recframework.experiments import lifecycle

        experiment, keep = self.find(request, pk), request.POST.get("keep")
        if keep and not (_may_keep(request, experiment) and experiment.arms.filter(name=keep)):
            raise PermissionDenied
        text = _("Ended. Everyone now gets “%s”.") % keep if keep else _("Ended.")
        return self._do(request, experiment, lambda own: lifecycle.stop(own, keep), text)

    @view("<int:pk>/people/", "view_experiment", "view_visitor", methods="POST")
    def people(self, request: HttpRequest, pk: int) -> StreamingHttpResponse:
        from recframework.experiments.outcomes import COLUMNS, Outcomes, is_whole
        from recframework.files.writers import csv_lines

        if not is_whole(experiment := self.find(request, pk)):
            raise Http404
        self.record(request, experiment, _("Downloaded its people."))
        headers = download(f"{experiment.name}.csv")
        lines = csv_lines(COLUMNS, Outcomes(experiment).rows())
        return StreamingHttpResponse(lines, "text/csv; charset=utf-8", headers=headers)

    def _do(
        self, request: HttpRequest, experiment: Experiment, action: Callable[..., None], done: str
    ) -> HttpResponseRedirect:
        try:
            action(experiment)
        except ValidationError as error:
            messages.error(request, " ".join(error.messages))
        else:
            self.record(request, experiment, done)
            messages.success(request, done)
        return self.back(request)

    def show(self, request: HttpRequest, obj: Experiment) -> Any:
        context = self._report(request, obj) if obj.started_at else self._plan(request, obj)
        context["tiles"] = [(_("Placement"), self.where(obj)), *context["tiles"]]
        context["notices"][:0] = [Notice(obj.note, level="info")] * bool(obj.note)
        if self.has_delete_permission(request, obj):
            context["tools"] = [Tool(_("Delete"), self.url("experiment_delete", obj.pk))]
        return self.page(request, "experiment", str(obj), **context)

    def _plan(self, request: HttpRequest, experiment: Experiment) -> dict[str, Any]:
        from recframework.experiments import lifecycle
        from recframework.experiments.report import forecast

        try:
            lifecycle.check_can_start(experiment)
        except lifecycle.Unbuilt as error:
            notice = Notice(error.messages[0], build_now(self, request))
        except ValidationError as error:
            notice = Notice(error.messages[0])
        else:
            start = [Tool(_("Start"), self.url("experiment_start", experiment.pk), {})]
            notice = Notice(_("It is ready."), start * may(request, "add_experiment"), "success")
        arms = experiment.arms.all()
        rows = [
            [_("%s weeks") % weeks, percent(lift) if lift else _("Too few buyers")]
            for weeks, lift in forecast([arm.share for arm in arms]).items()
        ]
        note = _(
            "A lift of this size would be found four times in five, if the coming weeks sell as "
            "the last did and every buyer meets the placement. A smaller one may be missed."
        )
        table = PageTable(
            _("What your shop could detect"), [_("After"), *figures(_("Lift"))], rows, note
        )
        tiles = [(arm.name, percent(arm.share, -1)) for arm in arms]
        return {"notices": [notice], "tiles": tiles, "tables": [table]}

    def _report(self, request: HttpRequest, experiment: Experiment) -> dict[str, Any]:
        from recframework.experiments.lifecycle import warnings
        from recframework.experiments.outcomes import is_whole
        from recframework.experiments.report import ExperimentReport

        report, url = ExperimentReport.of(experiment), self.url("experiment_stop", experiment.pk)
        tools = []
        if experiment.running and may(request, "change_experiment"):
            if report.winner and _may_keep(request, experiment):
                tools = [
                    Tool(_("End it and keep “%s”") % report.winner, url, {"keep": report.winner})
                ]
            tools.append(Tool(_("End it and change nothing"), url, {}))
        level = "error" if report.mismatch else "success" if report.winner else "info"
        notices = [Notice(report.conclusion(bool(experiment.running)), tools, level)]
        tiles = [(_("Started"), ago(experiment.started_at)), (_("Days"), number(report.days))]
        tiles += [(_("Ended"), ago(experiment.ended_at))] * bool(experiment.ended_at)
        tiles += [(_("Kept"), experiment.kept)] * bool(experiment.kept)
        download = [
            Tool(_("Download each person’s row"), self.url("experiment_people", experiment.pk), {})
        ]
        download *= (
            may(request, "view_visitor")
            and is_whole(experiment)
            and experiment.participants.exists()
        )
        return {
            "notices": [*notices, *map(Notice, warnings(experiment))],
            "tiles": tiles,
            "charts": [_chart(report, arm) for arm in report.arms if arm.interval],
            "tables": [_arms(report, download)],
        }


def _may_keep(request: HttpRequest, experiment: Experiment) -> bool:
    return may(request, "change_placement" if experiment.placement else "change_control")


def _arms(report: "ExperimentReport", tools: list[Tool]) -> PageTable:
    def each(total: float, count: int) -> float | None:
        return total / count if count else None

    def money(total: float, count: int) -> str:
        return number(each(total, count) if report.by_revenue else None, 2)

    rows = [
        [
            *(arm.name, percent(arm.share, -1), number(arm.people), number(arm.buyers)),
            percent(each(arm.buyers, arm.people), 1),
            *(money(arm.revenue, count) for count in (1, arm.people, arm.orders)),
            number(arm.clicks),
        ]
        for arm in report.arms
    ]
    names = (_("Share"), _("People"), _("Buyers"), _("Share who buy"), _("Revenue"))
    names += (_("Revenue a person"), _("Order value"), _("Clicks"))  # type: ignore[assignment]
    note = _(
        "Everything that people bought after they entered, clicked or not. The lift can differ "
        "from these totals: it allows for earlier spending, and caps the very largest spenders."
    )
    return PageTable(_("Arms"), [_("Arm"), *figures(*names)], rows, note, tools=tools)


def _chart(report: "ExperimentReport", arm: "ArmResult") -> dict[str, Any]:
    from recframework.experiments.report import signed

    names = {"arm": arm.name, "today": report.arms[0].name}
    title = _("“%(arm)s” against “%(today)s”") % names
    chart, reach = charts.band(title, arm.history)
    return {
        "title": title,
        "chart": chart,
        "top": signed(reach),
        "bottom": signed(-reach),
        "days": report.days,
    }
