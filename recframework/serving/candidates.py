"""Stored lists become candidates: an item's list, a cart's sum, a person's with fresh events."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice

from django.utils.translation import gettext_noop

from recframework.conf import kind_weights
from recframework.core import kinds
from recframework.core.goals import Goal
from recframework.core.lists import (
    RankedList,
    item_subject,
    person_subject,
    shop_subject,
    term_subject,
)
from recframework.core.words import search_terms
from recframework.serving.config import Config, Lists, Slot
from recframework.serving.question import Event, Key, Pick, Question, Store

FOLDED_DEPTH = 40  # results that each fresh event contributes
FOLDED_TERMS = 6
EVENT_FADE = 0.75  # what remains of a fresh event for each one that came after it
# What a fresh event asks for: after a purchase, companions; before one, alternatives.
AFTER_BUYING = {Goal.ALIKE: 0.3, Goal.BOUGHT_TOGETHER: 1.0}
BEFORE_BUYING = {Goal.ALIKE: 1.0, Goal.BOUGHT_TOGETHER: 0.3}
SEARCH_REASON = gettext_noop("Matches your search for “{words}”")


def by_rank(position: float) -> float:
    """Lists of different strategies merge by rank, since their scores do not compare."""
    return 3 / (position + 3)


def _find(stored: Mapping[Key, RankedList], sets: list[int], subject: int) -> RankedList | None:
    return next((stored[s, subject] for s in sets if (s, subject) in stored), None)


class Candidates:
    """Reads the lists of a strategy and its fallbacks in one go, and yields picks lazily."""

    def __init__(self, config: Config, slot: Slot, question: Question, store: Store) -> None:
        self.config, self.question, self.store = config, question, store
        self.sated: set[int] = set()
        self.sources = [lists for lists in (slot.primary, *slot.fallbacks) if lists]
        keys = {key for lists in self.sources for key in self._keys(lists)}
        self.stored: Mapping[Key, RankedList] = store.lists(keys)

    def of(self, lists: Lists) -> Iterator[Pick]:
        if lists.goal == Goal.POPULAR:
            return self._picks(lists, self._shop_list(lists))
        if self._is_personal(lists):
            return self._for_person(lists)
        asked = (self._item_list(lists, ref) for ref in self.question.items)
        found = [ranked for ranked in asked if ranked and ranked.refs]
        if len(found) > 1:
            return self._for_cart(lists, found)
        return self._picks(lists, found[0] if found else None)

    def _keys(self, lists: Lists) -> Iterator[Key]:
        scope, person = self.question.scope, self.question.person
        if lists.goal == Goal.POPULAR:
            return
        yield from ((s, item_subject(r, scope)) for s in lists.sets for r in self.question.items)
        if person and self._is_personal(lists):
            yield from ((s, person_subject(person.id, scope)) for s in lists.sets)

    def _is_personal(self, lists: Lists) -> bool:
        about_items = lists.goal.about_items and self.question.items
        return bool(self.question.person and not about_items)

    def _folds(self, lists: Lists) -> list[Lists]:
        if lists.goal.about_items:
            return [lists]
        return [fold for goal in lists.entry["folds"] if (fold := self.config.item_lists(goal))]

    def _evidence(self, fold: Lists, event: Event) -> list[tuple[list[int], int]]:
        """Where to find the lists that speak for an event."""
        scope = self.question.scope
        if event.ref:
            return [(fold.sets, item_subject(event.ref, scope))]
        terms = dict.fromkeys(search_terms(event.query)) if fold.goal == Goal.ALIKE else {}
        sets = self.config.term_sets
        return [(sets, term_subject(term, scope)) for term in islice(terms, FOLDED_TERMS)]

    def _item_list(self, lists: Lists, ref: str) -> RankedList | None:
        return _find(self.stored, lists.sets, item_subject(ref, self.question.scope))

    def _shop_list(self, lists: Lists) -> RankedList | None:
        """The same for everyone and long, so it is kept with the configuration."""
        key = (lists.sets[0], shop_subject(self.question.scope))
        if self.question.scope in self.config.scopes and key not in self.config.shop_lists:
            self.config.shop_lists[key] = self.store.lists([key]).get(key)
        return self.config.shop_lists.get(key)

    def _picks(self, lists: Lists, ranked: RankedList | None) -> Iterator[Pick]:
        if ranked:
            yield from (self._pick(lists, ranked, at) for at in range(len(ranked.refs)))

    def _pick(self, lists: Lists, ranked: RankedList, at: int) -> Pick:
        strategy, text, plain = ranked.wordings[ranked.wording[at]]
        words = ranked.words[at]
        if words and not self.config.may_quote(lists):
            text, words = plain, ""
        ref, score, anchor = ranked.refs[at], ranked.scores[at], ranked.anchors[at]
        family, unsold = ranked.families[at], at in ranked.unsold
        heading = lists.entry["fillers"].get(strategy)
        return Pick(ref, score, strategy, text, plain, anchor, words, family, unsold, heading)

    def _for_cart(self, lists: Lists, found: list[RankedList]) -> Iterator[Pick]:
        """Sum each signal over the cart's items, then blend; a plain strategy has one signal."""
        import numpy as np  # only carts need it

        from recframework.core.blend import Blend, pool_cart, shares, unpack_signals

        if cart := lists.entry.get("cart"):
            names, constant = cart["signals"], cart["constant"]
            signals = [(r.refs, unpack_signals(r.signals, len(names))) for r in found]
            refs, total = pool_cart(signals, constant)
            in_cart = set(self.question.items)
            total[:, [at for at, ref in enumerate(refs) if ref in in_cart]] = 0
            blend = Blend(**cart["blend"])
            scores = blend.scores(blend.votes(names, shares(total)))
        else:
            refs, total = pool_cart([(r.refs, np.array([r.scores])) for r in found], [False])
            scores = total[0]
        places = [dict(zip(r.refs, range(len(r.refs)), strict=True)) for r in found]
        for column in np.lexsort((np.array(refs), -scores)).tolist():
            ref = refs[column]
            at, which = min((place[ref], n) for n, place in enumerate(places) if ref in place)
            pick = self._pick(lists, found[which], at)
            pick.score = float(scores[column])
            yield pick

    def _for_person(self, lists: Lists) -> Iterator[Pick]:
        """The stored list, merged with the lists of what the person did since it was made."""
        person = self.question.person
        assert person is not None
        own = _find(self.stored, lists.sets, person_subject(person.id, self.question.scope))
        self.sated.update(own.sated if own else ())
        fresh = [event for event in person.recent if not own or event.id > own.upto]
        total, origins = self._fold_in(lists, fresh)
        if not total:
            yield from self._picks(lists, own)
            return
        # One fresh event earns every fourth place, from the second; many earn about half.
        stride, strongest = 1 + 2 / len(fresh), max(*map(abs, total.values()), 1e-9)
        merged = {ref: score / strongest for ref, score in total.items()}
        liked = sorted((-score, ref) for ref, score in total.items() if score > 0)
        merged.update((ref, by_rank(0.5 + stride * at)) for at, (_, ref) in enumerate(liked))
        for at, ref in enumerate(own.refs if own else ()):
            if by_rank(at) >= merged.get(ref, 0) or ref not in origins:
                origins[ref] = (0, lists, own, at, "")  # type: ignore[assignment]
            # The better of two places, not their sum: agreement would let one event fill the list.
            folded = merged.get(ref, 0)
            merged[ref] = max(folded, by_rank(at)) + min(folded, 0)
        for score, ref in sorted((-score, ref) for ref, score in merged.items() if score > 0):
            _, source, ranked, at, query = origins[ref]
            pick = self._pick(source, ranked, at)
            pick.score = -score
            if query:
                pick.text, pick.words = SEARCH_REASON, query
            yield pick

    def _fold_in(
        self, lists: Lists, fresh: list[Event]
    ) -> tuple[dict[str, float], dict[str, tuple[float, Lists, RankedList, int, str]]]:
        """Each candidate's sum over the fresh events, and the list that did most for it."""
        total: dict[str, float] = defaultdict(float)
        origins: dict[str, tuple[float, Lists, RankedList, int, str]] = {}
        folds, weights = self._folds(lists) if fresh else [], kind_weights()
        places = [place for e in fresh for fold in folds for place in self._evidence(fold, e)]
        stored = self.store.lists({(s, subject) for sets, subject in places for s in sets})
        judged: set[str] = set()
        for step, event in enumerate(fresh):
            if event.ref in judged:
                continue  # a later rating or dislike overrules this
            if event.kind in kinds.VERDICTS:
                judged.add(event.ref)
            weight = weights.get(event.kind, 0) * EVENT_FADE**step
            if event.kind == "rating" and event.value is not None:
                weight *= kinds.liking(event.value, self.config.top_rating)
            bought = event.kind == "purchase"
            for fold in folds:
                force = weight * (AFTER_BUYING if bought else BEFORE_BUYING).get(fold.goal, 1)
                for sets, subject in self._evidence(fold, event):
                    if not (ranked := _find(stored, sets, subject)):
                        continue
                    if bought:
                        self.sated.add(ranked.family)
                    for at, ref in enumerate(ranked.refs[:FOLDED_DEPTH]):
                        # A term's list is of matches, so their scores add up over the query.
                        vote = force * (by_rank(at) if event.ref else ranked.scores[at])
                        total[ref] += vote
                        if vote > 0 and (ref not in origins or vote > origins[ref][0]):
                            query = "" if event.ref else event.query
                            origins[ref] = (vote, fold, ranked, at, query)
        return total, origins
