"""Why a rule that is valid, and within its dates, does nothing today. It may tomorrow."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from django.utils import timezone
from django.utils.translation import gettext as _

from recframework.admin.steps import why_left_out
from recframework.core.conditions import condition
from recframework.core.goals import Goal
from recframework.core.words import fold, readable
from recframework.failsoft import failsoft
from recframework.hosts.reach import is_personal
from recframework.models import Attribute, Rule
from recframework.serving.attributes import matching
from recframework.serving.batches import KeptRows, SharedStore
from recframework.serving.config import Slot, current
from recframework.serving.question import Question
from recframework.serving.ranking import rank
from recframework.serving.rules import COMPARING, LEANING

Action = Rule.Action


def idle_rules(rules: Iterable[Rule] | None = None, placement: str = "") -> dict[Rule, str]:
    """Among these rules or all, in this placement or in any."""
    now, found = timezone.now(), {}
    inquiry = Inquiry(placement)
    with failsoft("checking the rules"):
        for rule in inquiry.config.rules if rules is None else rules:
            if (rule.starts_at or now) <= now and not (rule.ends_at and rule.ends_at <= now):
                found[rule] = inquiry.unmatched(rule) or inquiry.unreached(rule)
    return {rule: why for rule, why in found.items() if why}


class Inquiry:
    """It reads each attribute, and the pinned products, once for all rules."""

    def __init__(self, placement: str) -> None:
        self.config, self.placement = current(), placement
        self.values, self.store = cache(_values), cache(self._store)

    def unmatched(self, rule: Rule) -> str:
        for item in filter(None, (rule.target, rule.item)):
            if item.retired:
                return _("“%s” is no longer in the shop.") % item
        for name, value in ((rule.attribute, rule.value), (rule.page_attribute, rule.page_value)):
            if value and not any(condition(value).holds(*each) for each in self.values(name)):
                facts = {"name": readable(name), "value": value}
                return _("No product has the %(name)s “%(value)s”.") % facts
        is_numeric = rule.action in (Action.RANGE, *LEANING)
        if is_numeric and all(number is None for _text, number in self.values(rule.attribute)):
            return _("No product has a number for %s.") % readable(rule.attribute)
        if rule.action in COMPARING and not self.values(rule.attribute):
            return _("No product has a %s.") % readable(rule.attribute)
        return ""

    def unreached(self, rule: Rule) -> str:
        """Why a pin comes through the ranking of no placement that it is for."""
        whys = []
        for name, slot in self.config.placements.items() if rule.action == Action.PIN else ():
            is_meant = rule.placement_id == slot.placement.pk or not (
                rule.placement_id or slot.goal.traits.own or slot.goal == Goal.AUDIENCE
            )
            if is_meant and self.placement in ("", name):
                whys.append(self._left_out(slot, rule))
                if not whys[-1]:
                    return ""
        return whys[0] if whys else ""

    def _left_out(self, slot: Slot, rule: Rule) -> str:
        target, page, length = rule.target, rule.item, slot.placement.length
        assert target
        if rule.position > length:
            facts = {"position": rule.position, "name": slot.placement, "length": length}
            return _("It pins at place %(position)s, but “%(name)s” shows %(length)s.") % facts
        if rule.page_value and not page:
            values = matching(rule.page_attribute, rule.page_value).exclude(item=target)
            page = getattr(values.first(), "item", None)
        scope = next((each for each in target.scopes if not page or each in page.scopes), None)
        if scope is None:
            return _("“%s” is in another shop than the page.") % target
        question = Question([page.ref] if page else [], scope=scope)
        bare = replace(slot, primary=None, fallbacks=[])
        ranking = rank(self.config, bare, question, self.store(scope), length)
        if target.ref in (pick.ref for pick in ranking.picks):
            return ""
        if not (step := ranking.left_out.get(target.ref)):
            return _("Older pins take up the places.")
        if step[0] == "hidden" and is_personal():  # someone else may see it
            return ""
        return f"{target}: {why_left_out(step, slot.placement)}"

    def _store(self, scope: str) -> SharedStore:
        store = SharedStore(scope, self.config, None, KeptRows())
        pins = (rule for rule in self.config.rules if rule.action == Action.PIN)
        store.visible([rule.target.ref for rule in pins if rule.target])
        return store


def _values(name: str) -> set[tuple[str, float | None]]:
    values = Attribute.objects.filter(name__iexact=name, item__retired=False)
    return {(fold(text), n) for text, n in values.values_list("value", "number").distinct()}
