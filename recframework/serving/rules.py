"""Staff's rules. docs/rules.md gives the order in which they apply."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from django.utils import timezone
from django.utils.translation import gettext_noop

from recframework.core.conditions import condition
from recframework.core.words import fold
from recframework.models import Rule
from recframework.serving.question import Pick, Question, Ranking, Store, Values

Action = Rule.Action

AT_ONCE = 400  # candidates among which boosts reorder
REMEMBERED = 10_000  # items whose attributes a process keeps for each placement
PINNED = "pinned"  # stands where a result would name its strategy
PIN_REASON = gettext_noop("Picked by the shop")
COMPARING = (Action.SAME, Action.DIFFERENT, Action.RANGE)
LEANING = (Action.HIGH, Action.LOW)


def has(values: Values, name: str, value: str) -> bool:
    return any(condition(value).holds(*each) for each in values.get(fold(name), ()))


class ItemFacts(NamedTuple):
    """What a placement's rules need to know of an item."""

    values: Values
    rules: tuple[Rule, ...]  # the blocks, boosts and buries that name it, oldest first


class RuleBook:
    """A placement's rules by what they name, so that a request meets only those that apply."""

    def __init__(self, rules: Iterable[Rule] = (), also_read: str = "") -> None:
        self.names = {also_read} - {""}
        # Those that act on a whole list, by the page that they are for.
        self.by_page: dict[str | None, list[Rule]] = defaultdict(list)
        self.by_subject: dict[object, list[Rule]] = defaultdict(list)
        self.by_number: list[Rule] = []
        self.known: dict[str, ItemFacts] = {}
        self.shown: dict[Rule, list[str]] = {}
        for rule in rules:
            if rule.action != Action.PIN and rule.attribute:
                self.names.add(rule.attribute)
            if rule.page_attribute:
                self.names.add(rule.page_attribute)
            if rule.action in (Action.PIN, Action.SHOW, Action.ONLY, *COMPARING, *LEANING):
                self.by_page[rule.item.ref if rule.item else None].append(rule)
            elif not rule.target and condition(rule.value).comparison:
                self.by_number.append(rule)
            else:
                named = rule.target.ref if rule.target else (fold(rule.attribute), fold(rule.value))
                self.by_subject[named].append(rule)

    def __bool__(self) -> bool:
        return bool(self.by_page or self.by_subject or self.by_number)

    def look_up(self, refs: list[str], store: Store) -> list[ItemFacts]:
        if len(self.known) > REMEMBERED:
            self.forget()
        known = self.known  # another thread may replace it
        if unread := [ref for ref in refs if ref not in known]:
            found = store.attributes(unread, self.names) if self.names else {}
            known.update({ref: self._known(ref, found.get(ref, {})) for ref in unread})
        return [known[ref] for ref in refs]

    def shown_by(self, rule: Rule, store: Store) -> list[str]:
        if (refs := self.shown.get(rule)) is None:
            refs = self.shown[rule] = store.having(rule.attribute, rule.value)
        return refs

    def forget(self) -> None:
        self.known, self.shown = {}, {}

    def _known(self, ref: str, values: Values) -> ItemFacts:
        subjects = {ref, *((name, value) for name, own in values.items() for value, _ in own)}
        rules = [rule for subject in subjects for rule in self.by_subject.get(subject, ())]
        rules += (rule for rule in self.by_number if has(values, rule.attribute, rule.value))
        return ItemFacts(values, tuple(sorted(rules, key=lambda rule: rule.pk)))


class Rules:
    """The rules that are in force for one question. A pin beyond the `length` is not."""

    def __init__(
        self, book: RuleBook, question: Question, store: Store, out: Ranking, length: int = 0
    ) -> None:
        self.book, self.question, self.store, self.left_out = book, question, store, out.left_out
        self.now = timezone.now() if book else None
        found = (rule for page in (None, *question.items) for rule in book.by_page.get(page, ()))
        in_force = sorted(filter(self._in_force, found), key=lambda rule: rule.pk)
        self.pins = [r for r in in_force if r.action == Action.PIN and r.position <= length]
        self.filters = [r for r in in_force if r.action in COMPARING and question.items]
        self.filters += [rule for rule in in_force if rule.action == Action.ONLY]
        self.leanings = [rule for rule in in_force if rule.action in LEANING]
        self.shows = [rule for rule in in_force if rule.action == Action.SHOW]
        self.positions: dict[str, int] = {}
        self.moved: dict[str, list[str]] = defaultdict(list)  # by which rules

    def pinned(self) -> list[Pick]:
        picks = []
        for rule in sorted(self.pins, key=lambda rule: rule.position):
            if rule.target and self.question.scope in rule.target.scopes:
                ref = rule.target.ref
                self.positions.setdefault(ref, rule.position)
                picks.append(Pick(ref, 0.0, PINNED, PIN_REASON, PIN_REASON, rules=(rule.name,)))
        return picks

    def shown(self) -> dict[str, Rule]:
        """The items that come before all others, each with the rule that says so."""
        return {ref: r for r in self.shows[::-1] for ref in self.book.shown_by(r, self.store)}

    def apply(
        self, refs: list[str], places: Iterator[int], at_once: int = AT_ONCE
    ) -> Iterator[int]:
        """Of these places in `refs`, drop what is blocked or filtered out, and move what is
        boosted or buried."""
        if not (self.book.by_subject or self.book.names):
            yield from places
            return
        while chunk := list(islice(places, at_once)):
            asked = self.question.items
            known = self.book.look_up([*(refs[at] for at in chunk), *asked], self.store)
            page, turns = known[len(chunk) :], list[tuple[float, int]]()
            for at, own in zip(chunk, known, strict=False):
                turn: float | None = len(turns) + 1
                if own.rules or self.filters:
                    turn = self._turn(refs[at], own, page, len(turns) + 1)
                if turn is not None:
                    turns.append((turn, at))
            for rule in self.leanings:
                turns = self._leaning(rule, turns, refs, dict(zip(chunk, known, strict=False)))
            yield from (at for _, at in sorted(turns))

    def _leaning(
        self,
        rule: Rule,
        turns: list[tuple[float, int]],
        refs: list[str],
        known: dict[int, ItemFacts],
    ) -> list[tuple[float, int]]:
        """A boost for the best number among these, as much of a burial for the worst, and less
        in between. It goes by rank, so the unit and the odd extreme value do not matter."""
        name, sign = fold(rule.attribute), 1 if rule.action == Action.HIGH else -1
        own = (
            (at, [n for _, n in known[at].values.get(name, ()) if n is not None]) for _, at in turns
        )
        numbers = {at: sign * min(ns) for at, ns in own if ns and refs[at] not in self.positions}
        ordered, factors = sorted(numbers.values()), {}
        for at, number in numbers.items() if len(ordered) > 1 else ():
            rank = (bisect_left(ordered, number) + bisect_right(ordered, number) - 1) / 2
            factors[at] = rule.strength ** (1 - 2 * rank / (len(ordered) - 1))
            self.moved[refs[at]] += [rule.name] * (factors[at] != 1)
        return [(place * factors.get(at, 1), at) for place, (_, at) in enumerate(sorted(turns), 1)]

    def values(self, ref: str, name: str) -> list[tuple[str, float | None]]:
        return self.book.look_up([ref], self.store)[0].values.get(fold(name), [])

    def _in_force(self, rule: Rule) -> bool:
        return (
            (not self.now or rule.is_current(self.now))
            and not (rule.item_id and rule.item and rule.item.ref not in self.question.items)
            and not (rule.page_value and not self._is_on_page(rule))
        )

    def _is_on_page(self, rule: Rule) -> bool:
        page = self.book.look_up(self.question.items, self.store)
        return any(has(each.values, rule.page_attribute, rule.page_value) for each in page)

    def _turn(self, ref: str, own: ItemFacts, page: list[ItemFacts], place: float) -> float | None:
        """Where a candidate goes, or None if a rule leaves it out. A pin heeds only blocks."""
        pinned = ref in self.positions
        for rule in own.rules:
            if not self._in_force(rule):
                continue
            if rule.action == "block":
                self.left_out[ref] = ("rule", rule.name)
                return None
            if not pinned:
                self.moved[ref].append(rule.name)
                # The halves settle ties in favour of the rule.
                boosts = rule.action == "boost"
                place = place / rule.strength - 0.5 if boosts else place * rule.strength + 0.5
        for rule in () if pinned else self.filters:
            if not _fits(rule, own, page):
                self.left_out[ref] = ("rule", rule.name)
                return None
        return place


def _fits(rule: Rule, item: ItemFacts, page: list[ItemFacts]) -> bool:
    """A comparison with the product on the page; where that has no value, all fit."""
    if rule.action == Action.ONLY:
        return has(item.values, rule.attribute, rule.value)
    name = fold(rule.attribute)
    theirs = [pair for each in page for pair in each.values.get(name, ())]
    own = item.values.get(name, [])
    if theirs and rule.action != Action.RANGE:
        return bool(set(theirs) & set(own)) == (rule.action == Action.SAME)
    if numbers := [number for _, number in theirs if number is not None]:
        percent = sum(numbers) / len(numbers) / 100
        lowest = -float("inf") if rule.lowest is None else rule.lowest * percent - 1e-9
        highest = float("inf") if rule.highest is None else rule.highest * percent + 1e-9
        return any(number is not None and lowest <= number <= highest for _, number in own)
    return True
