"""The one ranking function: pages, previews, "why not" and backtests all call it.

It recalls stored rows, scores them, and adjusts the order. Each adjustment is a generator, so a
page reads only as deep as it takes to fill it.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from django.utils.translation import gettext_noop

from recframework.core.goals import Goal
from recframework.hosts.registry import drawn_on
from recframework.models import Placement
from recframework.serving import diversity
from recframework.serving.candidates import found_by, recently_viewed, without_substitutes
from recframework.serving.config import Config, Slot
from recframework.serving.newcomers import with_room
from recframework.serving.question import Candidates, Pick, Question, Ranking, Store
from recframework.serving.recall import Recall
from recframework.serving.rules import PIN_REASON, PINNED, Rules

LARGEST_REFILL = 400
SELECTION, SHOWN = "selection", "rule"  # they stand where a result would name its strategy
SELECTION_REASON = gettext_noop("More from this selection")


def rank(config: Config, slot: Slot, question: Question, store: Store, n: int) -> Ranking:
    """The first `n` results."""
    recall = Recall(config, slot.sources, question, store)
    if slot.placement.top_up or question.within is not None:
        return _rank(slot, recall, n)
    out = _rank(replace(slot, fallbacks=[]), recall, n)
    for fallback in slot.fallbacks:
        if all(pick.strategy == PINNED for pick in out.picks) and len(out.picks) < n:
            out = _rank(replace(slot, primary=None, fallbacks=[fallback]), recall, n, out.left_out)
    return out


def pins_of(slot: Slot, question: Question, store: Store) -> list[str]:
    """Those that it will show, unless the shop hides them."""
    rules = Rules(slot.rules, question, store, out := Ranking(), slot.placement.length)
    refs = [pin.ref for pin in rules.pinned()]
    places = eligible(refs, question, slot.placement, set(), out)
    return [refs[at] for at in rules.apply(refs, places)]


def _rank(slot: Slot, recall: Recall, n: int, left_out: dict[str, Any] | None = None) -> Ranking:
    placement, store = slot.placement, recall.store
    out = Ranking(left_out=left_out or {}, table=recall.table)
    rules = Rules(slot.rules, recall.question, store, out, max(n, placement.length))
    picks = _allowed(_sources(slot, recall, rules), placement, rules, out)
    diverse = placement.diversity != Placement.Diversity.OFF
    bought = recall.taste.bought_families if recall.taste and diverse else set()
    if diverse:  # here too, so that the host is asked about just those that will be shown
        picks = diversity.spread(picks, placement.diversity, bought)
    if placement.new_every and recall.table and len(recall.table.new):

        def allowed(found: Candidates) -> Iterator[Pick]:
            return _allowed(iter([(found, None)]), placement, rules, out)

        pinned = list(islice(picks, len(rules.pins)))
        picks = chain(
            pinned, with_room(picks, placement.new_every, recall, slot.goal, allowed, pinned)
        )
    spare = n if placement.cap_attribute else 2
    picks = _visible(picks, store, n + len(rules.pins) + spare, out)

    pins = []
    for pick in picks:  # pins come first
        if pick.ref not in rules.positions:
            picks = chain([pick], picks)
            break
        pins.append(pick)
    if name := placement.cap_attribute:
        picks = diversity.capped(picks, lambda ref: rules.values(ref, name), placement.cap, out)
    if diverse:
        picks = diversity.spread(picks, placement.diversity, bought)
    out.picks = list(islice(picks, n))
    place = 0
    for pick in pins:
        place = max(rules.positions[pick.ref], place + 1)
        out.picks.insert(place - 1, pick)
    del out.picks[n:]
    return out


def eligible(
    refs: list[str], question: Question, placement: Placement, seen: set[str], out: Ranking
) -> Iterator[int]:
    """The places of those that are neither excluded nor `seen` already."""
    person = question.person
    for at, ref in enumerate(refs):
        if ref in seen:
            continue
        seen.add(ref)
        if ref in question.items:
            out.left_out[ref] = ("asked", "")
        elif ref in question.exclude:
            out.left_out[ref] = ("excluded", "")
        elif question.within is not None and ref not in question.within:
            out.left_out[ref] = ("outside", "")
        elif person and ref in person.refused:
            out.left_out[ref] = ("refused", "")
        elif person and ref in person.owned and not placement.repeats:
            out.left_out[ref] = ("owned", "")
        elif not drawn_on(ref.partition(":")[0], placement.catalogs):
            out.left_out[ref] = ("catalogue", "")
        else:
            yield at


def _sources(slot: Slot, recall: Recall, rules: Rules) -> Iterator[tuple[Candidates, str | None]]:
    """What staff chose, the strategy's candidates, then each fallback's; with their headings."""
    question = recall.question
    if rules.pins:
        yield Candidates.of(rules.pinned()), None
    if rules.shows:
        yield _shown(slot, recall, rules), None
    if slot.goal == Goal.RECENTLY_VIEWED and question.person:
        yield recently_viewed(question.person), None
    if primary := slot.primary:
        heading = None if primary.goal == slot.goal else primary.heading
        yield found_by(primary, recall, slot.placement), heading
    for fallback in slot.fallbacks:
        found = found_by(fallback, recall, slot.placement)
        if slot.goal == Goal.BOUGHT_TOGETHER and fallback.goal.is_constant:
            found = without_substitutes(found, recall)
        yield found, fallback.heading
    if slot.fills and question.within is not None:
        refs, reason = list(question.within), SELECTION_REASON
        yield Candidates(refs, lambda at: Pick(refs[at], 0.0, SELECTION, reason, reason)), ""


def _shown(slot: Slot, recall: Recall, rules: Rules) -> Candidates:
    """The products that rules show first, in the order of the strategies that have them."""
    chosen = rules.shown()
    found = (
        ref for lists in recall.sources for ref in found_by(lists, recall, slot.placement).refs
    )
    refs = list(dict.fromkeys([*(ref for ref in found if ref in chosen), *chosen]))

    def pick(at: int) -> Pick:
        return Pick(refs[at], 0.0, SHOWN, PIN_REASON, PIN_REASON, rules=(chosen[refs[at]].name,))

    return Candidates(refs, pick)


def _allowed(
    sources: Iterator[tuple[Candidates, str | None]],
    placement: Placement,
    rules: Rules,
    out: Ranking,
) -> Iterator[Pick]:
    seen, withheld = {""}, rules.question.withheld  # "" is the table's blank
    for (refs, pick_at), heading in sources:
        places = eligible(refs, rules.question, placement, seen, out)
        for at in rules.apply(refs, _not_withheld(refs, places, rules) if withheld else places):
            pick = pick_at(at)
            if heading is not None:
                pick.heading = heading
            if pick.ref in rules.moved:
                pick.rules = tuple(rules.moved[pick.ref])
            yield pick


def _not_withheld(refs: list[str], places: Iterator[int], rules: Rules) -> Iterator[int]:
    for at in places:
        if refs[at] in rules.question.withheld and refs[at] not in rules.positions:
            rules.left_out[refs[at]] = rules.question.withheld[refs[at]]
        else:
            yield at


def _visible(picks: Iterator[Pick], store: Store, size: int, out: Ranking) -> Iterator[Pick]:
    """Ask the host about the picks and the items that their reasons name, in growing batches."""
    while batch := list(islice(picks, min(size, LARGEST_REFILL))):
        named = dict.fromkeys(ref for pick in batch for ref in (pick.ref, pick.anchor) if ref)
        out.objects.update(store.visible([ref for ref in named if ref not in out.objects]))
        for pick in batch:
            if pick.ref in out.objects:
                yield pick
            else:
                out.left_out[pick.ref] = ("hidden", "")
        size *= 5
