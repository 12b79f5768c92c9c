"""Finds the stored rows that speak for a question."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, islice, product

import numpy as np

from recframework.conf import setting
from recframework.core.goals import Owner, Situation
from recframework.core.lists import item_subject, person_subject, term_subject
from recframework.core.reasons import BETWEEN
from recframework.core.rows import Row
from recframework.core.signals import FADES
from recframework.core.table import ScopeTable
from recframework.core.words import search_terms
from recframework.serving.config import Config
from recframework.serving.lists import Lists, ShopRow
from recframework.serving.question import Key, PastEvent, Question, Store
from recframework.serving.taste import Taste

SEARCH_TERMS = 6
IN_FULL = [1.0] * len(FADES)
NONE = np.zeros(0, int)


@dataclass(slots=True)
class Recalled:
    """The row of an item, or of a term of a search."""

    row: Row
    weights: list[float]  # under each fade
    query: str = ""
    term: str = ""


@dataclass(slots=True)
class Evidence:
    """All that one strategy has stored about one question."""

    lists: Lists
    table: ScopeTable
    situation: Situation
    shop: ShopRow | None
    taste: Taste | None = None
    person: Row | None = None
    items: list[Recalled] = field(default_factory=list)
    searches: list[Recalled] = field(default_factory=list)
    also: np.ndarray = field(default_factory=lambda: NONE)  # candidates that need no link

    @property
    def rows(self) -> list[Row]:
        fresh = [each.row for each in (*self.items, *self.searches)]
        return [*fresh, self.person] if self.person else fresh

    def matched(self, query: str, number: int) -> str:
        """The terms of a search whose rows have this item."""
        own = (each for each in self.searches if each.query == query)
        return BETWEEN.join(each.term for each in own if number in each.row.items)

    @property
    def learned(self) -> bool:
        return self.lists.layout.blends[self.situation].learned


class Recall:
    """Reads the rows of a strategy and of its fallbacks in one go."""

    def __init__(self, config: Config, sources: list[Lists], question: Question, store: Store):
        self.config, self.sources, self.question, self.store = config, sources, question, store
        self.table = config.table(store, question.scope)
        person, scope = question.person, question.scope
        self.taste = Taste(person, self.table, config.top_rating) if person and self.table else None
        self._asked = [item_subject(ref, scope) for ref in question.items]
        self.stored: Mapping[Key, bytes] = {}
        if self.table:
            self.stored = store.rows(self._keys(cached=True), self._keys(cached=False))

    def evidence(self, lists: Lists, among: list[str] | None = None) -> Evidence:
        """For what the strategy can find or, given `among`, for ordering just those items."""
        assert self.table
        goal, shop = lists.goal, lists.shop_row(self.store, self.question.scope, self.table)
        found = Evidence(lists, self.table, goal.situations[0], shop, self._taste_for(lists))
        if found.taste:
            self._add_history(found, found.taste)
        elif goal.about_items:
            rows = (self._row(lists.sets, subject) for subject in self._asked)
            found.items = [Recalled(row, IN_FULL) for row in rows if row]
        fresh = len(found.items) + len(found.searches)
        if (fresh and found.person) or (fresh > 1 and goal.about_items):
            found.situation = (goal.traits.mixed or goal.situations)[0]
        elif fresh:
            found.situation = goal.situation_of(Owner.ITEM)
        if among is not None:
            found.also = self.table.find_refs(among)
            if Situation.CATEGORY in lists.layout.blends:
                found.situation = Situation.CATEGORY
        elif shop and (self._asked or (found.taste and found.taste.likings) or goal.is_constant):
            found.also = shop.best
        return found

    def _keys(self, cached: bool) -> Iterator[Key]:
        """Those of all the rows that may be needed which a cache may hold, or the others."""
        if cached or self._known is not None:
            public = (key for lists in self.sources for key in self._public_keys(lists))
            yield from (k for k in public if self._known is None or (k[1] in self._known) == cached)
        if not cached:
            yield from (key for lists in self.sources for key in self._person_keys(lists))

    @cached_property
    def _known(self) -> set[int] | None:
        """Only what the table knows is cached, or made-up items and searches could fill a cache."""
        if not (self.table and setting("CACHE")):
            return None
        known = {*compress(self._asked, self.table.find_refs(self.question.items))}
        return known.union(*(self._subjects(event) for event in self._recent() if event.number))

    def _recent(self) -> Iterator[PastEvent]:
        return (event for event, _ in (self.taste.recent if self.taste else ()))

    def _subjects(self, event: PastEvent) -> dict[int, str]:
        """The rows that speak for an event, each with its search term."""
        scope = self.question.scope
        if event.number and self.table:  # as the build knew it: a reload may have changed its ref
            return {item_subject(self.table.ref(event.number), scope): ""}
        terms = islice(dict.fromkeys(search_terms(event.query)), SEARCH_TERMS)
        return {term_subject(term, scope): term for term in terms}

    def _add_history(self, found: Evidence, taste: Taste) -> None:
        """The person's own row, and the rows of what they did that it does not know."""
        if key := next(filter(self.stored.__contains__, self._person_keys(found.lists)), None):
            row = Row(self.stored[key])
            found.person = row if row and not taste.has_turned_against(row) else None
        for event, weights in taste.since(found.person.upto if found.person else -1):
            own, query = (found.items, "") if event.number else (found.searches, event.query)
            for subject, term in self._subjects(event).items():
                if stored := self._row(self._sets(found.lists, event), subject):
                    own.append(Recalled(stored, weights, query, term))

    def _taste_for(self, lists: Lists) -> Taste | None:
        """Lists about items serve a person too, through what they did lately."""
        impersonal = lists.goal.is_constant or (lists.goal.about_items and self._asked)
        return None if impersonal else self.taste

    def _public_keys(self, lists: Lists) -> Iterator[Key]:
        if self._taste_for(lists) and not lists.goal.traits.own:
            for event in self._recent():
                yield from product(self._sets(lists, event), self._subjects(event))
        elif lists.goal.about_items:
            yield from product(lists.sets, self._asked)

    def _person_keys(self, lists: Lists) -> list[Key]:
        if not (self.taste and Owner.PERSON in lists.goal.traits.rows):
            return []
        subject = person_subject(self.taste.person.id, self.question.scope)
        return [(list_set, subject) for list_set in lists.sets]

    def _sets(self, lists: Lists, event: PastEvent) -> list[int]:
        if event.number:
            return lists.sets
        return self.config.manifest.catalogue_sets if lists.entry.searches else []

    def _row(self, sets: list[int], subject: int) -> Row | None:
        return next(
            (Row(self.stored[s, subject]) for s in sets if (s, subject) in self.stored), None
        )
