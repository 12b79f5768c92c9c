"""Strategies: a plugin with its parameters, or a hybrid of other strategies."""

import re
from functools import cached_property
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseRedirect
from django.utils.html import format_html
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from recframework import db
from recframework.admin.kit import charts
from recframework.admin.kit.base import Rows, may, view
from recframework.admin.kit.launching import build_needed, status_of, under_test
from recframework.admin.kit.params import ConfiguredAdmin
from recframework.admin.kit.parts import Notice, PageTable, Tool, ago, figures, number, percent
from recframework.core.goals import Goal, Situation
from recframework.engine.stages import StrategyError
from recframework.models import Learning, Part, Strategy
from recframework.models.strategies import GOALS

VERDICTS = {
    "learned": gettext_lazy("The learned weights did best, and are used."),
    "fixed": gettext_lazy("Your own weights did best, and are used."),
    "single": gettext_lazy("One part did best alone, and is used."),
    "too little history": gettext_lazy("There was too little history, so your weights are used."),
    "merged": gettext_lazy("It uses what was learned for the plainer cases."),
}
SITUATIONS = {
    Situation.CART: gettext_lazy("for a cart"),
    Situation.KNOWN: gettext_lazy("for a customer between visits"),
    Situation.NEW: gettext_lazy("for a new visitor"),
    Situation.RETURNING: gettext_lazy("for a customer in the middle of a visit"),
    Situation.CATEGORY: gettext_lazy("within a category"),
}


class PartsFormSet(forms.BaseInlineFormSet):
    def get_unique_error_message(self, unique_check: Any) -> str:
        return _("A strategy can be a part only once.")

    def add_fields(self, form: Any, index: Any) -> None:
        super().add_fields(form, index)
        if "weight" in form.fields and self._is_learned:  # a script locks it while the mode stays
            form.fields["weight"].widget.attrs["data-learned"] = True

    @cached_property
    def _is_learned(self) -> bool:
        return _has_learned(self.instance)


class Parts(Rows):
    model = Part
    fk_name = "hybrid"
    formset = PartsFormSet
    fields = ["strategy", "weight", "refines", "position"]

    def get_extra(self, request: HttpRequest, obj: Any = None, **kwargs: Any) -> int:
        return 0 if obj else 2


class StrategyAdmin(ConfiguredAdmin):
    list_display = ["name", "what_it_does", "parameters", "used_in"]
    search_fields = ["name", "plugin"]
    own_fields = ["name", "heading", "goal"]

    def installed(self) -> dict[str, Any]:
        from recframework.engine import plugins

        return plugins.recommenders()

    def get_queryset(self, request: HttpRequest) -> QuerySet[Strategy]:
        users = ("placements", "fallback_for__placement", "part_of__hybrid")
        return super().get_queryset(request).prefetch_related(*users)

    def get_inlines(self, request: HttpRequest, obj: Any) -> Any:
        from recframework.sdk import Combiner

        return [Parts] if issubclass(self.plugin_of(request, obj) or object, Combiner) else []

    @admin.display(description=gettext_lazy("used in"))
    def used_in(self, obj: Strategy) -> str:
        names = [placement.name for placement in obj.placements.all()]
        names += [row.placement.name for row in obj.fallback_for.all()]
        names += [_("hybrid %(name)s") % {"name": part.hybrid} for part in obj.part_of.all()]
        return ", ".join(dict.fromkeys(names)) or "–"

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Name what uses a strategy. Django would name each row after the strategy itself."""
        *rest, protected = super().get_deleted_objects(objs, request)
        uses: list[tuple[str, Any]] = []
        for obj in objs:
            uses += [(_("Placement"), placement) for placement in obj.placements.all()]
            uses += [(_("Fallback in placement"), row.placement) for row in obj.fallback_for.all()]
            uses += [(_("Part of hybrid"), part.hybrid) for part in obj.part_of.all()]
            uses += [(_("Experiment"), arm.experiment) for arm in obj.arms.all()]
        named = [
            format_html("{}: {}", role, self.link(request, user))
            for role, user in dict.fromkeys(uses)
        ]
        return *rest, named or protected

    def tools(self, request: HttpRequest, obj: Any) -> list[Tool]:
        tools = []
        if obj and may(request, "view_preview"):
            state = status_of(request)
            goals = {obj.goal} if obj.goal else getattr(self.plugin_of(request, obj), "goals", ())
            fitting = [p for p in state.placements if p.goal in goals]
            shown = [p for p in state.using(obj) + fitting if p.goal != Goal.AUDIENCE]
            where = {"placement": shown[0].pk} if shown else {}
            tools.append(Tool(_("Try it"), self.url("preview_changelist", other=obj.pk, **where)))
        if obj and may(request, "add_strategy", "view_strategy"):
            tools.append(Tool(_("Duplicate"), self.url("strategy_duplicate", obj.pk), {}))
        return tools

    def notices(self, request: HttpRequest, obj: Any) -> list[Notice]:
        placements = status_of(request).using(obj) if obj else None
        text = _("“%s” is testing it. An edit to it, or to one of its parts, marks the result.")
        tested = under_test(self, request, text, arms__strategy=obj) if obj else []
        text = _(
            "It has learned its own weights, which the foot of this page shows. Those of its parts "
            "count only where it has too little history. To use them, choose the mode “fixed”."
        )
        tested += [Notice(text, level="info")] * _has_learned(obj)
        return super().notices(request, obj) + tested + build_needed(self, request, placements)

    def tables(self, request: HttpRequest, obj: Any) -> list[PageTable]:
        from recframework.engine.plan import Spec

        try:
            learns = obj and getattr(Spec.of(obj).recommender(), "learns", False)
        except StrategyError:
            return []
        return [
            _learned(learning, situation)
            for learning in (obj.learnings.order_by("purpose") if learns else ())
            for situation in Situation
            if situation in learning.report
        ]

    @view("<int:pk>/duplicate/", "add_strategy", "view_strategy", methods="POST")
    def duplicate(self, request: HttpRequest, pk: int) -> HttpResponseRedirect:
        from recframework.configuration.applying import duplicate

        strategy = self.find(request, pk)
        with db.atomic():
            copy = duplicate(strategy)
        self.log_addition(request, copy, _("Copied from “%(name)s”.") % {"name": strategy})
        self.message_user(request, _("This is the copy. No placement shows it yet."))
        return HttpResponseRedirect(self.url("strategy_change", copy.pk))


def _has_learned(strategy: Strategy | None) -> bool:
    from recframework.engine.plan import Spec

    if not (strategy and strategy.pk and any(each.blend for each in strategy.learnings.all())):
        return False
    try:
        return getattr(Spec.of(strategy).recommender(), "learns", False)
    except StrategyError:
        return False


def _learned(learning: Learning, situation: Situation) -> PageTable:
    report = learning.report[situation]
    influence: dict[str, float] = {}
    alone: dict[str, float] = {}
    for signal in report.get("signals", []):  # a part may have been asked in several ways
        part = signal["part"]
        influence[part] = influence.get(part, 0) + signal["influence"]
        alone[part] = max(alone.get(part, 0), signal["alone"])
    top = max(map(abs, influence.values()), default=0)
    rows = [
        [part, percent(share), charts.bar(abs(share), top, quiet=share < 0), number(alone[part], 3)]
        for part, share in sorted(influence.items(), key=lambda pair: -pair[1])
    ]
    facts = {"when": ago(learning.at), "count": number(report.get("questions"))}
    note = [
        str(VERDICTS.get(report.get("verdict"), "")),
        _("Learned %(when)s from %(count)s things that shoppers did next.") % facts,
    ]
    if quality := report.get("quality", {}).get(report.get("verdict")):
        text = _("Quality on questions that it did not learn from, from 0 to 1: %(quality)s.")
        note.append(text % {"quality": number(quality, 3)})
    goal = GOALS.get(re.split("[+@]", learning.purpose)[0], learning.purpose)
    columns = [_("Part"), *figures(_("Influence")), "", *figures(_("Quality alone"))]
    title = ", ".join(map(str, filter(None, [goal, SITUATIONS.get(situation)])))
    return PageTable(
        _("What it learned: %(goal)s") % {"goal": title}, columns, rows, " ".join(note)
    )
