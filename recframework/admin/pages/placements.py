"""Placements: which strategy fills each slot of the site."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from recframework.admin.diagnosis import idle_rules
from recframework.admin.kit.base import Rows, may
from recframework.admin.kit.checking import CheckedAdmin
from recframework.admin.kit.fields import attribute_field
from recframework.admin.kit.launching import build_needed, under_test
from recframework.admin.kit.parts import Notice, PageTable, Tool
from recframework.admin.pages.rules import standing, summary
from recframework.core.goals import Goal
from recframework.hosts import registry
from recframework.models import Fallback, Placement, Rule

NO_FALLBACKS = gettext_lazy(
    "Fallbacks, below, fill the places that the strategy leaves empty. "
    "With none, the shop shows a short list or nothing rather than filler."
)


class PlacementForm(forms.ModelForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if plain := self.fields.get("cap_attribute"):
            self.fields["cap_attribute"] = attribute_field(plain, self.instance.cap_attribute)
        if plain := self.fields.get("catalogs"):
            names = {
                label: c.model._meta.verbose_name_plural for label, c in registry.catalogs.items()
            }
            names |= {label: label for label in self.instance.catalogs if label not in names}
            self.fields["catalogs"] = _ticks(plain, [(k, capfirst(n)) for k, n in names.items()])
        if plain := self.fields.get("after"):
            others = Placement.objects.exclude(goal=Goal.AUDIENCE).exclude(pk=self.instance.pk)
            self.fields["after"] = _ticks(plain, others.values_list("name", "name"))


def _ticks(plain: forms.Field, choices: Any) -> forms.Field:
    like: Any = {"label": plain.label, "help_text": plain.help_text, "required": False}
    return forms.MultipleChoiceField(choices=choices, widget=forms.CheckboxSelectMultiple, **like)


class Fallbacks(Rows):
    model = Fallback


class PlacementAdmin(CheckedAdmin):
    form = PlacementForm
    inlines = [Fallbacks]
    actions = None
    list_display = ["name", "goal", "strategy", "then", "heading", "length"]
    fieldsets = [
        (
            None,
            {"fields": ["name", "goal", "strategy", "filled_by", "heading", "length", "top_up"]},
        ),
        (
            gettext_lazy("Variety"),
            {"fields": ["repeats", "diversity", "cap_attribute", "cap", "new_every", "after"]},
        ),
        (gettext_lazy("Rest"), {"fields": ["rest_days", "rest_after"]}),
        (None, {"fields": [], "description": NO_FALLBACKS}),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Placement]:
        placements = super().get_queryset(request).select_related("strategy")
        return placements.prefetch_related("fallbacks__strategy")

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ["name", "goal"] if obj else []  # the site's templates rely on both

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        if obj and obj.goal == Goal.AUDIENCE:
            return [(None, {"fields": ["name", "goal", "strategy"]})]
        (_title, first), *others = super().get_fieldsets(request, obj)
        several = len(registry.catalogs) > 1 or bool(obj and obj.catalogs)
        return [(None, {"fields": [*first["fields"], *["catalogs"] * several]}), *others]

    def get_inlines(self, request: HttpRequest, obj: Any) -> Any:
        return [] if obj and obj.goal == Goal.AUDIENCE else self.inlines

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        listed, *rest = super().get_deleted_objects(objs, request)
        warning = _(
            "Pages that still ask for it will show nothing there, and the Overview will say so."
        )
        names = {obj.name for obj in objs}
        text = _("“%s” will no longer come after it.")
        below = [text % p for p in Placement.objects.exclude(name__in=names) if names & {*p.after}]
        return [*listed, warning, *below], *rest

    @admin.display(description=gettext_lazy("fallbacks"))
    def then(self, obj: Placement) -> str:
        return ", ".join(row.strategy.name for row in obj.fallbacks.all()) or "–"

    def tools(self, request: HttpRequest, obj: Any) -> list[Tool]:
        if not obj or obj.goal == Goal.AUDIENCE:
            return []
        preview = [Tool(_("Preview"), self.url("preview_changelist", placement=obj.pk))]
        test = [Tool(_("Plan an experiment"), self.url("experiment_add", placement=obj.pk))]
        return preview * may(request, "view_preview") + test * may(request, "add_experiment")

    def notices(self, request: HttpRequest, obj: Any) -> list[Notice]:
        text = _("“%s” decides what people see here. Another strategy would not reach those in it.")
        tested = under_test(self, request, text, placement=obj.name) if obj else []
        return tested + build_needed(self, request, [obj] if obj else None)

    def tables(self, request: HttpRequest, obj: Any) -> list[PageTable]:
        if not obj or obj.goal == Goal.AUDIENCE or not may(request, "view_rule"):
            return []
        rules = Rule.objects.filter(placement=obj) | Rule.objects.filter(placement=None)
        idle = idle_rules(listed := list(rules.select_related("item", "target")[:50]), obj.name)
        rows = [
            [self.link(request, rule), summary(rule), rule.item or _("All"), standing(rule, idle)]
            for rule in listed
        ]
        columns = [_("Rule"), _("What it does"), _("On the page of"), _("Status")]
        add = [Tool(_("Add a rule"), self.url("rule_add", placement=obj.pk))]
        empty = _("No rule applies to this placement.")
        return [
            PageTable(_("Rules"), columns, rows, empty=empty, tools=add * may(request, "add_rule"))
        ]
