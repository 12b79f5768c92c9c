"""The one ranking function: pages, previews, "why not" and backtests all call it.

Each step is a generator, so a page reads only as deep as it takes to fill it.
"""

from collections.abc import Iterator
from itertools import chain, islice

from django.utils.translation import gettext_noop

from recframework.models import Placement
from recframework.serving import diversity
from recframework.serving.candidates import Candidates
from recframework.serving.config import Config, Slot
from recframework.serving.question import Pick, Question, Ranking, Store
from recframework.serving.rules import Rules

LARGEST_REFILL = 400
SELECTION = "selection"  # stands where a result would name its strategy
SELECTION_REASON = gettext_noop("More from this selection")


def rank(config: Config, slot: Slot, question: Question, store: Store, n: int) -> Ranking:
    """The first `n` results."""
    placement, out = slot.placement, Ranking()
    candidates = Candidates(config, slot, question, store)
    rules = Rules(slot.rules, question, store, out)
    if placement.cap_attribute:
        rules.names.add(placement.cap_attribute)

    seen: set[str] = set()
    picks: Iterator[Pick] = chain.from_iterable(
        rules.apply(_eligible(source, question, placement, seen, out))
        for source in _sources(slot, question, candidates, rules)
    )
    diverse = placement.diversity != Placement.Diversity.OFF
    spare = n if diverse or placement.cap_attribute else 2
    picks = _visible(picks, store, n + len(rules.pins) + spare, out)

    pins = []
    for pick in picks:  # pins come first
        if pick.ref not in rules.positions:
            picks = chain([pick], picks)
            break
        pins.append(pick)
    if name := placement.cap_attribute:
        picks = diversity.capped(picks, lambda ref: rules.of(ref, name), placement.cap, out)
    if diverse:
        picks = diversity.spread(picks, placement.diversity, candidates.sated)
    out.picks = list(islice(picks, n))
    place = 0
    for pick in pins:
        place = max(rules.positions[pick.ref], place + 1)
        out.picks.insert(place - 1, pick)
    del out.picks[n:]
    return out


def _sources(
    slot: Slot, question: Question, candidates: Candidates, rules: Rules
) -> Iterator[Iterator[Pick]]:
    """The pins with the strategy's own picks, then each fallback's."""
    picks: Iterator[Pick] = iter(())
    if slot.primary:
        picks = candidates.of(slot.primary)
        if slot.placement.new_every:
            picks = diversity.with_room_for_new(picks, slot.placement.new_every)
        if slot.primary.goal != slot.goal:
            picks = _headed(picks, slot.primary.heading)
    yield chain(rules.pinned(), picks)
    for fallback in slot.fallbacks:
        yield _headed(candidates.of(fallback), fallback.heading)
    if slot.fallbacks and question.within is not None:
        reason = SELECTION_REASON
        yield _headed((Pick(ref, 0.0, SELECTION, reason, reason) for ref in question.within), "")


def _headed(picks: Iterator[Pick], heading: str) -> Iterator[Pick]:
    for pick in picks:
        pick.heading = heading
        yield pick


def _eligible(
    picks: Iterator[Pick], question: Question, placement: Placement, seen: set[str], out: Ranking
) -> Iterator[Pick]:
    person = question.person
    for pick in picks:
        if (ref := pick.ref) in seen:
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
        else:
            yield pick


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
