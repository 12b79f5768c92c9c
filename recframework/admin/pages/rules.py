"""Rules: pins, blocks, boosts and filters."""

from datetime import time
from typing import TYPE_CHECKING, Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.widgets import AdminSplitDateTime
from django.http import HttpRequest
from django.utils import timezone
from django.utils.html import format_html
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from recframework.admin.diagnosis import idle_rules
from recframework.admin.kit.base import Admin, may
from recframework.admin.kit.fields import attribute_field
from recframework.admin.kit.names import labelled
from recframework.admin.kit.parts import Notice, Tool, badge, number
from recframework.core.conditions import condition
from recframework.core.goals import Goal
from recframework.core.words import readable
from recframework.models import Placement, Rule
from recframework.serving.attributes import mismatch

if TYPE_CHECKING:
    from recframework.admin.diagnosis.idle import Idle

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
        "attribute": readable(rule.attribute),
        "position": rule.position,
        "strength": number(rule.strength, -1),
        "lowest": rule.lowest or 0,
        "highest": "∞" if rule.highest is None else rule.highest,
    }


def standing(rule: Rule, idle: "dict[Rule, Idle]") -> str:
    now = timezone.now()
    if rule.ends_at and rule.ends_at <= now:
        return badge(_("Ended"), "info")
    if rule.starts_at and now < rule.starts_at:
        return badge(_("Not started"), "info")
    if rule in idle:
        return format_html("{} {}", badge(capfirst(idle[rule].verdict), "warning"), idle[rule].why)
    return badge(_("In force"), "success")


class DayAndTime(forms.SplitDateTimeField):
    """The time may be left out."""

    def __init__(self, usual: time, **options: Any) -> None:
        super().__init__(widget=AdminSplitDateTime, required=False, **options)
        self.usual = usual

    def compress(self, data_list: Any) -> Any:
        return super().compress(data_list and (data_list[0], data_list[1] or self.usual))


class RuleForm(forms.ModelForm):
    starts_at = DayAndTime(
        time.min,
        label=gettext_lazy("Starts"),
        help_text=gettext_lazy("With no time, as the day begins."),
    )
    ends_at = DayAndTime(
        Rule.END_OF_DAY,
        label=gettext_lazy("Ends"),
        help_text=gettext_lazy("With no time, as the day ends."),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if "action" not in self.fields:  # for someone who may only look
            return
        fields: dict[str, Any] = self.fields
        for name in ("attribute", "page_attribute"):
            fields[name] = attribute_field(fields[name], getattr(self.instance, name))
        for name in ("item", "target"):
            fields[name].queryset = labelled(fields[name].queryset)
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
        for prefix, numeric in (("", action in Rule.NUMERIC), ("page_", False)):
            name, value = (cleaned.get(prefix + field) or "" for field in ("attribute", "value"))
            if why := mismatch(name, value, numeric):
                self.add_error(prefix + ("value" if value else "attribute"), why)
        return cleaned


class RuleAdmin(Admin):
    form = RuleForm
    autocomplete_fields = ["item", "target"]
    list_display = ["name", summary, "where", "page_of", "starts_at", "ends_at", "status"]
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

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        changelist = super().get_changelist_instance(request)
        idle = idle_rules(changelist.result_list)
        for rule in changelist.result_list:
            rule.standing = standing(rule, idle)
        return changelist

    @admin.display(description=gettext_lazy("status"))
    def status(self, rule: Any) -> str:
        return rule.standing

    def tools(self, request: HttpRequest, obj: Any) -> list[Tool]:
        if not (obj and may(request, "view_preview")):
            return []
        query = {"placement": obj.placement_id, "items": obj.item_id}
        given = {name: value for name, value in query.items() if value}
        return [Tool(_("Preview"), self.url("preview_changelist", **given))]

    def notices(self, request: HttpRequest, obj: Any) -> list[Notice]:
        return list(map(Notice, _warnings(obj))) if obj else []

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        for text in _warnings(obj):
            messages.warning(request, text)


def _warnings(rule: Rule) -> list[str]:
    return [_("It %(verdict)s. %(why)s") % idle._asdict() for idle in idle_rules([rule]).values()]


def _phrase(attribute: str, value: str) -> str:
    return f"{readable(attribute)} {'=' * (not condition(value).is_inequality)} {value}"
