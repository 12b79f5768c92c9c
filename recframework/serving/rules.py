"""Staff's rules. docs/rules.md gives the order in which they apply."""

from collections.abc import Iterator, Mapping
from itertools import islice

from django.utils import timezone
from django.utils.translation import gettext_noop

from recframework.core.words import fold
from recframework.models import Rule
from recframework.serving.question import Pick, Question, Ranking, Store, Values

Action = Rule.Action

AT_ONCE = 400  # candidates whose attributes are read together, and among which boosts reorder
PINNED = "pinned"  # stands where a result would name its strategy
PIN_REASON = gettext_noop("Picked by the shop")


class Rules:
    """The rules that are in force for one question."""

    def __init__(self, rules: list[Rule], question: Question, store: Store, out: Ranking) -> None:
        now = timezone.now()
        self.question, self.store, self.left_out = question, store, out.left_out
        in_force = [
            rule
            for rule in rules
            if (rule.starts_at or now) <= now
            and (not rule.ends_at or now < rule.ends_at)
            and (not rule.item or rule.item.ref in question.items)
        ]
        self.pins = [rule for rule in in_force if rule.action == Action.PIN]
        self.rules = [rule for rule in in_force if rule.action != Action.PIN]
        self.names = {rule.attribute for rule in self.rules if rule.attribute}
        self.values: dict[str, Values] = {}
        self.positions: dict[str, int] = {}

    def pinned(self) -> Iterator[Pick]:
        for rule in sorted(self.pins, key=lambda rule: rule.position):
            if rule.target and rule.target.scope == self.question.scope:
                ref = rule.target.ref
                self.positions.setdefault(ref, rule.position)
                yield Pick(ref, 0.0, PINNED, PIN_REASON, PIN_REASON, rules=(rule.name,))

    def apply(self, picks: Iterator[Pick]) -> Iterator[Pick]:
        """Drop what is blocked or filtered out, and move what is boosted or buried."""
        if not (self.rules or self.names):
            yield from picks
            return
        while chunk := list(islice(picks, AT_ONCE)):
            self._read([*self.question.items, *(pick.ref for pick in chunk)])
            kept = [pick for pick in chunk if self._allows(pick)]
            places = {pick.ref: self._place(pick, at) for at, pick in enumerate(kept, 1)}
            yield from sorted(kept, key=lambda pick: places[pick.ref])

    def of(self, ref: str, name: str) -> list[tuple[str, float | None]]:
        return self.values.get(ref, {}).get(fold(name), [])

    def _read(self, refs: list[str]) -> None:
        unread = [ref for ref in refs if ref not in self.values]
        if self.names and unread:
            found: Mapping[str, Values] = self.store.attributes(unread, self.names)
            self.values.update({ref: found.get(ref, {}) for ref in unread})

    def _allows(self, pick: Pick) -> bool:
        for rule in self.rules:
            if rule.action == Action.BLOCK:
                refused = self._names(rule, pick.ref)
            else:
                refused = pick.ref not in self.positions and not self._fits(rule, pick.ref)
            if refused:
                self.left_out[pick.ref] = ("rule", rule.name)
                return False
        return True

    def _names(self, rule: Rule, ref: str) -> bool:
        if rule.target:
            return rule.target.ref == ref
        return any(value == fold(rule.value) for value, _ in self.of(ref, rule.attribute))

    def _fits(self, rule: Rule, ref: str) -> bool:
        """A comparison with the product on the page; where that has no value, all fit."""
        page = [pair for item in self.question.items for pair in self.of(item, rule.attribute)]
        own = self.of(ref, rule.attribute)
        if page and rule.action in (Action.SAME, Action.DIFFERENT):
            return bool(set(page) & set(own)) == (rule.action == Action.SAME)
        numbers = [number for _, number in page if number is not None]
        if numbers and rule.action == Action.RANGE:
            percent = sum(numbers) / len(numbers) / 100
            lowest = -float("inf") if rule.lowest is None else rule.lowest * percent - 1e-9
            highest = float("inf") if rule.highest is None else rule.highest * percent + 1e-9
            return any(number is not None and lowest <= number <= highest for _, number in own)
        return True

    def _place(self, pick: Pick, place: float) -> float:
        if pick.ref in self.positions:
            return -1
        for rule in self.rules:
            if rule.action in (Action.BOOST, Action.BURY) and self._names(rule, pick.ref):
                pick.rules += (rule.name,)
                boosts = rule.action == Action.BOOST
                # The halves settle ties in favour of the rule.
                place = place / rule.strength - 0.5 if boosts else place * rule.strength + 0.5
        return place
