"""Why a rule that is valid, and within its dates, does not do today what it was written for."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from django.utils import timezone
from django.utils.translation import gettext as _

from recframework.admin.diagnosis.steps import why_left_out
from recframework.core.conditions import condition
from recframework.core.words import fold, readable
from recframework.hosts.failsoft import failsoft
from recframework.hosts.reach import is_personal
from recframework.models import Attribute, Rule
from recframework.models.placements import Filler
from recframework.serving.attributes import matching
from recframework.serving.batches import KeptRows, SharedStore
from recframework.serving.config import Slot, current
from recframework.serving.question import Question
from recframework.serving.ranking import rank
from recframework.serving.rules import COMPARING, LEANING

Action = Rule.Action


class Idle(NamedTuple):
    verdict: str  # follows "It" or the rule's name
    why: str


def idle_rules(rules: Iterable[Rule] | None = None, placement: str = "") -> dict[Rule, Idle]:
    """Among these rules or all, in this placement or in any."""
    inquiry, found = Inquiry(placement), {}
    with failsoft("checking the rules"):
        for rule in filter(_is_current, inquiry.config.rules if rules is None else rules):
            if why := inquiry.unused(rule):
                found[rule] = Idle(_("does nothing"), why)
            elif why := inquiry.unmatched(rule):
                empties = rule.action == Action.ONLY
                found[rule] = Idle(
                    _("leaves out everything") if empties else _("does nothing"), why
                )
            elif why := inquiry.unreached(rule) or inquiry.overruled(rule):
                found[rule] = Idle(_("does nothing"), why)
    return found


class Inquiry:
    """It reads each attribute, and the pinned products, once for all rules."""

    def __init__(self, placement: str) -> None:
        self.config, self.placement = current(), placement
        self.values, self.store = cache(_values), cache(self._store)
        self.having, self.blocked = cache(self._having), cache(self._blocked)

    def unused(self, rule: Rule) -> str:
        """Why it acts on no page."""
        for item in filter(None, (rule.target, rule.item)):
            if item.retired:
                return _("“%s” is no longer in the shop.") % item
        if rule.placement_id and not self._slots(rule):
            return _("No page shows a list that “%s” makes.") % rule.placement
        if rule.strength == 1 and rule.action in (Action.BOOST, Action.BURY, *LEANING):
            return _("A strength of 1 moves nothing.")
        return self._nobody_has(rule.page_attribute, rule.page_value)

    def unmatched(self, rule: Rule) -> str:
        is_numeric = rule.action in (Action.RANGE, *LEANING)
        if is_numeric and all(number is None for _text, number in self.values(rule.attribute)):
            return _("No product has a number for %s.") % readable(rule.attribute)
        if rule.action in COMPARING and not self.values(rule.attribute):
            return _("No product has a %s.") % readable(rule.attribute)
        return self._nobody_has(rule.attribute, rule.value)

    def overruled(self, rule: Rule) -> str:
        moves = rule.action in (Action.SHOW, Action.BOOST, Action.BURY)
        if moves and self._subjects(rule) <= self.blocked(rule.placement_id):
            return _("All its products are blocked.")
        return ""

    def unreached(self, rule: Rule) -> str:
        """Why a pin comes through the ranking of no placement that it is for."""
        whys = []
        for slot in self._slots(rule) if rule.action == Action.PIN else ():
            if self.placement in ("", slot.placement.name):
                whys.append(self._left_out(slot, rule))
                if not whys[-1]:
                    return ""
        return whys[0] if whys else ""

    def _slots(self, rule: Rule) -> list[Slot]:
        """The placements that it is for, if shoppers get their lists, as in an experiment."""
        return [
            slot
            for name, slot in self.config.placements.items()
            if rule.placement_id == slot.placement.pk
            or not (rule.placement_id or slot.goal.traits.own)
            if slot.goal.is_served
            and (slot.filled_by == Filler.STRATEGY or self.config.splits_of(name))
        ]

    def _nobody_has(self, name: str, value: str) -> str:
        if not value or self.having(name, value):
            return ""
        return _("No product has the %(name)s “%(value)s”.") % {
            "name": readable(name),
            "value": value,
        }

    def _having(self, name: str, value: str) -> set[int]:
        found = self.values(name).items()
        return {pk for each, pks in found if condition(value).holds(*each) for pk in pks}

    def _subjects(self, rule: Rule) -> set[int]:
        return {rule.target_id} if rule.target_id else self.having(rule.attribute, rule.value)

    def _blocked(self, placement: int | None) -> set[int]:
        blocks = (
            rule
            for rule in filter(_is_current, self.config.rules)
            if rule.action == Action.BLOCK and rule.placement_id in (None, placement)
            if not (rule.item_id or rule.page_value)
        )
        return set().union(*map(self._subjects, blocks))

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
        if pick := next((pick for pick in ranking.picks if pick.ref == target.ref), None):
            earlier = [each for each in self.config.rules if each.name in pick.rules]
            if rule.name in pick.rules or not all(_covers(each, rule) for each in earlier):
                return ""
            return _("The rule “%s” pins it already.") % earlier[0] if earlier else ""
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


def _is_current(rule: Rule) -> bool:
    return rule.is_current(timezone.now())


def _covers(rule: Rule, other: Rule) -> bool:
    """Whether it is for every page that the other is for."""
    pages = [(each.item_id, each.page_attribute, each.page_value) for each in (rule, other)]
    return not any(pages[0]) or pages[0] == pages[1]


def _values(name: str) -> dict[tuple[str, float | None], list[int]]:
    """An attribute's values, each with the items that have it."""
    rows = Attribute.objects.filter(name__iexact=name, item__retired=False)
    found, folded = defaultdict(list), cache(fold)
    for text, number, item in rows.values_list("value", "number", "item"):
        found[folded(text), number].append(item)
    return found
