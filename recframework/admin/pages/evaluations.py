"""Backtests: starting one, its charts, and applying the winner."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseRedirect
from django.utils.html import format_html
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from recframework.admin.kit import charts
from recframework.admin.kit.base import may, view
from recframework.admin.kit.launching import launch
from recframework.admin.kit.parts import Notice, PageTable, Tool, badge, figures, number, percent
from recframework.admin.pages.builds import BaseRunAdmin, how_runs_start
from recframework.core.goals import Goal
from recframework.engine.reports import BacktestReport, Group, Outcome, Winner
from recframework.engine.stages import StrategyError
from recframework.models import Placement, Run, Strategy

METRICS = {
    "ndcg": gettext_lazy("Quality (NDCG)"),
    "precision": gettext_lazy("Precision"),
    "recall": gettext_lazy("Recall"),
    "hit_rate": gettext_lazy("Hit rate"),
    "coverage": gettext_lazy("Coverage"),
    "overlap": gettext_lazy("Overlap"),
    "own": gettext_lazy("Its own results"),
    "diversity": gettext_lazy("Diversity"),
    "novelty": gettext_lazy("Novelty"),
}
GROUPS = {
    "overall": gettext_lazy("Overall"),
    "one item": gettext_lazy("From one product"),
    "carts": gettext_lazy("From a cart"),
    "new items": gettext_lazy("New products"),
    "mid-visit": gettext_lazy("In the middle of a visit"),
    "within a category": gettext_lazy("Within a category"),
    "new visitors": gettext_lazy("New visitors"),
}
RATINGS = {"rmse": gettext_lazy("Error in stars"), "rmse_of_mean": gettext_lazy("Of the average")}


class BacktestForm(forms.Form):
    placement = forms.ModelChoiceField(
        Placement.objects.exclude(goal=Goal.RECENTLY_VIEWED), label=gettext_lazy("Placement")
    )
    strategies = forms.ModelMultipleChoiceField(
        Strategy.objects.all(),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        label=gettext_lazy("Rivals"),
        help_text=gettext_lazy("The placement’s own strategy and two baselines always take part."),
    )
    alone = forms.BooleanField(
        required=False, label=gettext_lazy("Without fallbacks, rules and diversity")
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        from recframework.engine import plugins

        super().__init__(*args, **kwargs)
        known = plugins.recommenders()
        choices = [
            (f"{strategy.name}.{name}", f"{strategy.name}: {name}")
            for strategy in Strategy.objects.filter(plugin__in=known)
            for name in known[strategy.plugin].Params.model_fields
        ]
        self.fields["parameter"] = forms.ChoiceField(
            choices=[("", _("(none)")), *choices], required=False, label=_("Also vary")
        )
        self.fields["values"] = forms.CharField(
            required=False, label=_("With the values"), help_text=_("For example: 30, 90, 180")
        )

    def clean(self) -> Any:
        from recframework.engine.backtests.contenders import contenders
        from recframework.engine.plan import misfit

        if self.errors:
            return None
        asked, placement = self.cleaned_data, self.cleaned_data["placement"]
        strategies = list(dict.fromkeys([placement.strategy, *asked["strategies"]]))
        for why in filter(None, (misfit(strategy, placement) for strategy in asked["strategies"])):
            self.add_error("strategies", why)
        values = [value.strip() for value in asked["values"].split(",") if value.strip()]
        if bool(values) != bool(asked["parameter"]):
            raise forms.ValidationError({"values": _("Give both a parameter and its values.")})
        vary: Any = [[*asked["parameter"].split(".", 1), values]] if values else []
        try:
            contenders(placement, strategies, vary)
        except StrategyError as error:
            raise forms.ValidationError({"values": str(error)}) from None
        chosen = {"placement": placement.pk, "strategies": [each.pk for each in strategies]}
        return chosen | {"vary": vary, "alone": asked["alone"]}


class EvaluationAdmin(BaseRunAdmin):
    list_display = ["__str__", "placement", "state", "winner", "created_at", "took"]
    opened_by = ("view_evaluation", "add_evaluation")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Run]:
        return super().get_queryset(request).filter(kind=Run.Kind.BACKTEST)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return may(request, "add_evaluation")

    @admin.display(description=gettext_lazy("placement"))
    def placement(self, run: Run) -> str:
        return BacktestReport.from_json(run.report).placement or "–"

    @admin.display(description=gettext_lazy("winner"))
    def winner(self, run: Run) -> str:
        return getattr(BacktestReport.from_json(run.report).winner, "label", "–")

    @view("add/", "add_evaluation", methods="GET HEAD POST")
    def add(self, request: HttpRequest) -> Any:
        form = BacktestForm(request.POST or None, initial=request.GET.dict())
        if form.is_valid():
            run = launch(self, request, Run.Kind.BACKTEST, **form.cleaned_data)
            return HttpResponseRedirect(self.url("evaluation_change", run.pk))
        text = _(
            "A backtest hides the newest part of your history, and measures how well each strategy "
            "foresees it. It changes nothing in the shop."
        )
        context = {"form": form, "notices": [Notice(text, level="info"), *how_runs_start()]}
        title = _("Start a backtest")
        return self.page(request, "page", title, submit=_("Start"), post=True, **context)

    @view("<int:pk>/apply/", "change_placement", methods="POST")
    def apply(self, request: HttpRequest, pk: int) -> HttpResponseRedirect:
        from recframework.configuration.applying import apply
        from recframework.configuration.validation import Invalid, checked

        run = self.find(request, pk)
        winner = BacktestReport.from_json(run.report).winner or Winner("", None, [], False)
        if not self._may_apply(request, winner):
            raise PermissionDenied
        placement, strategy = _named(run, winner)
        if not (placement and strategy):
            messages.error(request, _("The strategy or the placement no longer exists."))
            return self.back(request)
        text = _("Applied the winner of %(run)s: %(name)s.") % {"run": run, "name": winner.label}
        try:
            with checked():
                is_due = not _is_applied(run, winner, placement, strategy)
                for changed in apply(placement, strategy, winner.changes) if is_due else ():
                    self.record(request, changed, text)
                run.options["applied"] = _settings_of(placement.strategy)
                run.save(update_fields=["options"])
        except Invalid as error:
            messages.error(request, str(error))
            return self.back(request)
        messages.success(request, text)
        return HttpResponseRedirect(self.url("placement_change", placement.pk))

    def _may_apply(self, request: HttpRequest, winner: Winner) -> bool:
        edits = ["change_strategy"] * bool(winner.changes)
        return self.has_view_permission(request) and may(request, "change_placement", *edits)

    def notices(self, request: HttpRequest, obj: Any) -> list[Notice]:
        if not obj or obj.status != Run.Status.DONE:
            return super().notices(request, obj)
        report = BacktestReport.from_json(obj.report)
        if not report.enough:
            text = _(
                "There is too little history to tell: the test needs %(needed)s different people, "
                "orders or products, and found %(units)s."
            )
            return [Notice(text % {"needed": report.needed, "units": report.groups[0].units})]
        if not (winner := report.winner):
            return [Notice(_("No strategy foresaw anything."))]
        if winner.clear:
            text = _("“%(label)s” did best for “%(placement)s”, by more than chance.")
        else:
            text = _("“%(label)s” did best for “%(placement)s”, but its lead may be chance.")
        sentences, tools = [text % {"label": winner.label, "placement": report.placement}], []
        if (first := next(row for row in report.rows if row.ruled)).label != winner.label:
            text = _(
                "“%s” foresaw more purchases, but it does not look for products that are alike, "
                "which is what this placement promises."
            )
            sentences.append(text % first.label)
        placement, strategy = _named(obj, winner)
        if placement and strategy and _is_applied(obj, winner, placement, strategy):
            sentences.append(_("The placement uses it already."))
        elif placement and strategy and self._may_apply(request, winner):
            tools.append(Tool(_("Apply the winner"), self.url("evaluation_apply", obj.pk), {}))
            if winner.changes:
                sentences.append(_("A strategy that is also used elsewhere is copied, not edited."))
        if rules := report.rules:
            text = _("The placement’s rules change the quality of “%(label)s” by %(change)s.")
            sentences.append(text % {"label": rules.label, "change": percent(rules.change, 1)})
            sentences += [_("That may be chance.")] * (not rules.clear)
        return [Notice(" ".join(sentences), tools, "success" if winner.clear else "info")]

    def tables(self, request: HttpRequest, obj: Any) -> list[PageTable]:
        if not obj:
            return []
        report = BacktestReport.from_json(obj.report)
        if not (rows := report.rows):
            return [self.progress(obj)]
        tables = [_chart(report, group) for group in report.groups if group.enough]
        tables += [_figures(rows, "overall", _("All figures"), METRICS)]
        tables += [_figures(rows, "ratings", _("Predicted ratings"), RATINGS)]
        return [table for table in tables if table.rows] + [self.progress(obj)]


def _named(run: Run, winner: Winner) -> tuple[Placement | None, Strategy | None]:
    placement = Placement.objects.filter(pk=run.options["placement"]).first()
    return placement, Strategy.objects.filter(pk=winner.strategy or 0).first()


def _is_applied(run: Run, winner: Winner, placement: Placement, strategy: Strategy) -> bool:
    from recframework.configuration.applying import pending

    if placement.strategy == strategy:
        return not pending(strategy, winner.changes)
    return _settings_of(placement.strategy) == run.options.get("applied")  # a copy of it


def _settings_of(strategy: Strategy) -> list[Any]:
    from recframework.engine.plan import Spec

    return [[each.id, each.params, each.weight] for each in Spec.of(strategy).walk()]


def _label(row: Outcome) -> str:
    marks = badge(_("baseline"), "info") if row.baseline else ""
    return format_html("{} {}", row.label, marks)


def _chart(report: BacktestReport, group: Group) -> PageTable:
    metric, name = report.metric, group.name
    found = [(row, row.figures.get(name, {}).get(metric)) for row in report.rows]
    top = max((figure["high"] for _row, figure in found if figure), default=0)
    rows = [
        [
            _label(row),
            number(figure["value"], 3),
            f"{number(figure['low'], 3)}–{number(figure['high'], 3)}",
            charts.bar(figure["value"], top, (figure["low"], figure["high"]), row.baseline),
        ]
        if figure
        else [_label(row), "–", "–", row.error]
        for row, figure in found
    ]
    facts = {"count": number(group.questions), "k": report.k, "days": number(report.days)}
    if report.days:
        note = _("%(count)s lists of %(k)s, checked against the last %(days)s days.") % facts
    else:
        note = _("%(count)s lists of %(k)s, checked against history hidden at random.") % facts
    if name == "overall":
        note += " " + _("Longer is better. The whiskers show how far chance could move a result.")
    columns = [_("Strategy"), *figures(str(METRICS[metric]), _("Interval")), ""]
    return PageTable(str(GROUPS.get(name, name)), columns, rows, note)


def _figures(rows: list[Outcome], group: str, title: str, labels: dict[str, Any]) -> PageTable:
    found = [(row, row.figures[group]) for row in rows if group in row.figures]
    names = [name for name in labels if any(name in own for _row, own in found)]

    def cell(name: str, own: dict[str, Any]) -> str:
        value = own.get(name, {}).get("value")
        shares = ("precision", "recall", "hit_rate", "coverage", "overlap", "own")
        return percent(value, 1) if name in shares else number(value, 3)

    body = [[_label(row), *(cell(name, own) for name in names)] for row, own in found]
    return PageTable(title, [_("Strategy"), *figures(*(labels[name] for name in names))], body)
