"""Rules: pins, blocks, boosts and filters."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from recframework.admin.base import Admin, may
from recframework.admin.fields import attribute_field
from recframework.admin.parts import Notice, Tool, badge, number
from recframework.core.conditions import condition
from recframework.core.goals import Goal
from recframework.hosts.reach import is_personal
from recframework.models import Attribute, Placement, Rule
from recframework.serving.attributes import matching, mismatch

Action = Rule.Action

NAMING = ["target", "attribute", "value"]
# The fields that each action reads. The form hides the others, and resets them.
USES = {
    Action.PIN: ["target", "position"],
    Action.SHOW: ["attribute", "value"],
    Action.BLOCK: NAMING,
    Action.BOOST: [*NAMING, "strength"],
    Action.BURY: [*NAMING, "strength"],
    Action.HIGH: ["attribute", "strength"],
    Action.LOW: ["attribute", "strength"],
    Action.ONLY: ["attribute", "value"],
    Action.SAME: ["attribute"],
    Action.DIFFERENT: ["attribute"],
    Action.RANGE: ["attribute", "lowest", "highest"],
}
NUMERIC = (Action.RANGE, Action.HIGH, Action.LOW)
DETAILS = [*NAMING, "position", "strength", "lowest", "highest"]
HELP = {
    "name": gettext_lazy("For you and your colleagues. Previews name the rules that applied."),
    "value": gettext_lazy(
        "For all products with this value. A number can be compared: >0.5, <=20."
    ),
    "lowest": gettext_lazy("Of the number of the product on the page: 50 is half its price."),
    "highest": gettext_lazy("200 is twice its price."),
}
SUMMARIES = {
    Action.PIN: gettext_lazy("Pin %(what)s at position %(position)s"),
    Action.SHOW: gettext_lazy("Show %(what)s first"),
    Action.BLOCK: gettext_lazy("Block %(what)s"),
    Action.BOOST: gettext_lazy("Boost %(what)s ×%(strength)s"),
    Action.BURY: gettext_lazy("Bury %(what)s ×%(strength)s"),
    Action.HIGH: gettext_lazy("Lean towards a high %(attribute)s ×%(strength)s"),
    Action.LOW: gettext_lazy("Lean towards a low %(attribute)s ×%(strength)s"),
    Action.ONLY: gettext_lazy("Only %(what)s"),
    Action.SAME: gettext_lazy("Only the same %(attribute)s"),
    Action.DIFFERENT: gettext_lazy("Only a different %(attribute)s"),
    Action.RANGE: gettext_lazy("Only %(attribute)s from %(lowest)s%% to %(highest)s%%"),
}


@admin.display(description=gettext_lazy("what it does"))
def summary(rule: Rule) -> str:
    return SUMMARIES[Action(rule.action)] % {
        "what": rule.target or _phrase(rule.attribute, rule.value),
        "attribute": rule.attribute,
        "position": rule.position,
        "strength": number(rule.strength, -1),
        "lowest": rule.lowest or 0,
        "highest": "∞" if rule.highest is None else rule.highest,
    }


@admin.display(description=gettext_lazy("when"))
def timing(rule: Rule) -> str:
    now = timezone.now()
    if rule.ends_at and rule.ends_at <= now:
        return badge(_("Ended"), "info")
    if rule.starts_at and now < rule.starts_at:
        return badge(_("Not started"), "warning")
    return badge(_("In force"), "success")


class RuleForm(forms.ModelForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not self.fields:  # for someone who may only look
            return
        fields: dict[str, Any] = self.fields
        for name in ("attribute", "page_attribute"):
            fields[name] = attribute_field(fields[name], getattr(self.instance, name))
        fields["placement"].queryset = Placement.objects.exclude(goal=Goal.AUDIENCE)
        for name, text in HELP.items():
            fields[name].help_text = text
        for name in DETAILS:
            widget = getattr(fields[name].widget, "widget", fields[name].widget)
            widget.attrs["data-actions"] = " ".join(a for a in USES if name in USES[a])

    def clean(self) -> Any:
        cleaned = super().clean() or {}
        if not (action := cleaned.get("action")):
            return cleaned
        for name in set(DETAILS) - set(USES[action]):
            self.errors.pop(name, None)
            cleaned[name] = Rule._meta.get_field(name).get_default()  # type: ignore[union-attr]
        for prefix, numeric in (("", action in NUMERIC), ("page_", False)):
            name, value = (cleaned.get(prefix + field) or "" for field in ("attribute", "value"))
            if why := mismatch(name, value, numeric):
                self.add_error(prefix + ("value" if value else "attribute"), why)
        return cleaned


class RuleAdmin(Admin):
    form = RuleForm
    autocomplete_fields = ["item", "target"]
    list_display = ["name", summary, "where", "page_of", timing]
    list_filter = ["action", "placement"]
    list_select_related = ["placement", "item", "target"]
    search_fields = ["name", "value", "item__title", "target__title"]
    fieldsets = [
        (None, {"fields": ["name", "action", *DETAILS]}),
        (gettext_lazy("Where"), {"fields": ["placement", "item", "page_attribute", "page_value"]}),
        (gettext_lazy("When"), {"fields": ["starts_at", "ends_at"]}),
    ]

    @admin.display(description=gettext_lazy("placement"), ordering="placement__name")
    def where(self, rule: Rule) -> Any:
        return rule.placement or _("All")

    @admin.display(description=gettext_lazy("on the page of"))
    def page_of(self, rule: Rule) -> Any:
        kind = rule.page_value and _phrase(rule.page_attribute, rule.page_value)
        return rule.item or kind or _("All")

    def tools(self, request: HttpRequest, obj: Any) -> list[Tool]:
        if not (obj and may(request, "view_preview")):
            return []
        query = {"placement": obj.placement_id, "items": obj.item_id}
        given = {name: value for name, value in query.items() if value}
        return [Tool(_("Preview"), self.url("preview_changelist", **given))]

    def notices(self, request: HttpRequest, obj: Any) -> list[Notice]:
        rules = [obj] if obj else Rule.objects.exclude(attribute="", page_value="")
        doubts = ((rule, _doubt(rule)) for rule in rules)
        return [Notice(f"{rule}: {doubt}") for rule, doubt in doubts if doubt]

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if doubt := _doubt(obj):
            messages.warning(request, doubt)


def _doubt(rule: Rule) -> str:
    """Why a valid rule does nothing today. It may tomorrow, so it is saved."""
    from recframework.serving.store import DatabaseStore

    item = rule.target if rule.action == Action.PIN and not is_personal() else None
    if item and not DatabaseStore(None, item.scope).visible([item.ref]):
        return _("“%(item)s” is hidden in the shop, so the pin shows nothing.") % {"item": item}
    for name, value in ((rule.attribute, rule.value), (rule.page_attribute, rule.page_value)):
        if value and not matching(name, value).exists():
            return _("No product has the %(name)s “%(value)s”.") % {"name": name, "value": value}
    numbers = Attribute.objects.filter(name__iexact=rule.attribute).exclude(number=None)
    if rule.action in NUMERIC and not numbers.exists():
        return _("No product has a number for %s.") % rule.attribute
    return ""


def _phrase(attribute: str, value: str) -> str:
    return f"{attribute} {'=' * (not condition(value).is_inequality)} {value}"
