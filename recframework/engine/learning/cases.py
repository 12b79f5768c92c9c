"""Held-back history as the questions that a page would have asked, with their right answers."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import repeat
from math import isnan

import numpy as np

from recframework.core import kinds
from recframework.core.goals import Goal, Situation
from recframework.core.keys import digest
from recframework.engine.learning.holdout import HistorySplit
from recframework.engine.scoring import questions
from recframework.sdk import Events, History, Matrix, keep_top, scaled, without_diagonal
from recframework.serving.people import EVENTS
from recframework.serving.question import PastEvent, PersonHistory, Question
from recframework.serving.taste import RECENT_EVENTS

LARGEST_ORDER = 50  # a larger one is a restock, not products that go together
LARGEST_CART = 5
COMPANIONS = 10  # right answers for "alike": what an item goes on to sell beside
LAUNCH_DAYS = 120  # for which a new product's buyers are its right audience
SETTLING_DAYS = 75  # in a shorter history, what has not sold yet is slow and not new
CATEGORY_SIZES = range(10, 501)
CATEGORIES_EACH = 3  # that one person is asked about
MIXED_LISTINGS, OTHER_CATEGORIES = 0.5, 2
UNSEEN = 2**62  # the id of an event after the cut


@dataclass(frozen=True)
class Case:
    """Items and people are numbered as in the snapshot."""

    situation: Situation
    question: Question
    wanted: np.ndarray  # items; for an audience, people
    unit: int  # cases of one person or one order are not independent evidence
    items: list[int]  # that it asks about, or that the person has just had to do with
    person: int | None = None  # whose row it reads
    settled: list[int] = field(default_factory=list)  # items that their lists leave out


def cases(
    holdout: HistorySplit,
    goal: Goal,
    repeats: bool,
    situation: Situation,
    limit: int,
    to_learn: bool = False,
) -> list[Case]:
    """About `limit` at most, over all scopes. Those `to_learn` from are more varied than what a
    backtest may ask."""
    past, found = holdout.past, list[Case]()
    rng = np.random.default_rng(0)
    for scope in past.scopes:
        offered = past.item_table.offered & past.item_table.within(scope)
        future = holdout.future[offered[holdout.future.item]]
        room = max(1, round(limit * len(future) / max(len(holdout.future), 1)))
        maker = Maker(holdout, future, goal, repeats, to_learn, scope, room, rng)
        found += MAKERS[situation](maker)
    return found


@dataclass(frozen=True)
class Maker:
    """The cases of one scope. `future` is what people went on to do with its items."""

    holdout: HistorySplit
    future: Events
    goal: Goal
    repeats: bool
    to_learn: bool
    scope: str
    room: int
    rng: np.random.Generator

    def look_alikes(self) -> Iterator[Case]:
        """Nobody tells us what is alike. Among look-alikes, the best are those chosen together."""
        baskets = self._baskets(Goal.BOUGHT_TOGETHER)
        pairs = without_diagonal(baskets.T.tocsr() @ baskets)
        pairs = scaled(pairs.multiply(pairs >= 3), columns=baskets.sum(axis=0).clip(1) ** -0.5)
        for item, wanted in self._answered(keep_top(pairs, COMPANIONS)):
            yield self._about(Situation.LOOK_ALIKES, [item], wanted, item)

    def rest_of_basket(self, situation: Situation = Situation.ITEM) -> Iterator[Case]:
        baskets = _rows(self._baskets(self.goal))
        if situation == Situation.CART:
            baskets = [basket for basket in baskets if len(basket) >= 4]
        # Few baskets are each asked more than once, starting from other items.
        for row in np.resize(self.rng.permutation(len(baskets)), min(self.room, 3 * len(baskets))):
            items = self.rng.permutation(baskets[row])
            size = min(len(items) // 2, LARGEST_CART) if situation == Situation.CART else 1
            unit = digest(*baskets[row].tolist())
            yield self._about(situation, items[:size].tolist(), items[size:], unit)

    def first_buyers(self) -> Iterator[Case]:
        """For each product that had not sold before the cut, the known people who then chose it."""
        past = self.holdout.past
        if self.to_learn and past.data.dated and past.data.events.age.max() < SETTLING_DAYS:
            return
        new = np.flatnonzero(np.isnan(past.data.first_sold))
        # A few weeks would only teach who happened to shop in them.
        since = self.holdout.since
        later = since[np.isin(since.item, self.future.item) & (since.age > -LAUNCH_DAYS)]
        chosen = self.holdout.chosen(later if self.to_learn else self.future)
        wanted = scaled(chosen.T.tocsr()[new], columns=self._known())
        for row, people in self._answered(wanted):
            yield self._about(Situation.LAUNCH, [int(new[row])], people, int(new[row]))

    def next_choices(self) -> Iterator[Case]:
        """People as the last build knew them, and all that they went on to choose."""
        past, people = self.holdout.past, np.unique(self.future.person)
        people = people[self._known()[people]]
        history = questions.histories(past, people, self.scope)
        wanted = self.holdout.chosen(self.future)[people]
        wanted -= wanted.multiply(questions.settled(history, self.repeats))
        if own := self.goal.traits.own:
            wanted = wanted.multiply(history.where(history.events.of(own)).touched)
        for row, right in self._answered(wanted):
            number = int(people[row])
            yield self._of_person(Situation.KNOWN, number, history, row, self.future[:0], right)

    def for_anyone(self) -> Iterator[Case]:
        """A list that is the same for everyone is not told who asks."""
        cases = list(replace(self, repeats=True).next_choices()) or self.mid_visit(rows=False)
        for case in cases:
            yield Case(Situation.ANYONE, Question(scope=self.scope), case.wanted, case.unit, [])

    def mid_visit(self, rows: bool) -> Iterator[Case]:
        """A few events after the cut, and what came next; of an order, that is the rest of it.
        Those without `rows` are strangers, but to learn from, anyone can be taken for one."""
        past, since = self.holdout.past, self.holdout.since
        since = since[past.item_table.within(self.scope)[since.item] & (since.weight > 0)]
        if rows or not self.to_learn:
            since = since[self._known()[since.person] == rows]
        since = since[np.lexsort((self.rng.random(len(since)), -since.age, since.person))]
        starts = since.person.searchsorted(since.person)
        pairs = since.person.astype(np.int64) << 32 | since.item
        news = np.zeros(len(since), bool)
        news[np.unique(pairs, return_index=True)[1]] = True
        news &= past.item_table.offered[since.item]
        moments = np.cumsum(
            (np.diff(since.person, prepend=-1) != 0) | (np.diff(since.age, prepend=0) != 0)
        )
        before = np.arange(len(since)) - starts
        asked = self._some(np.flatnonzero(news & (before > 0) & (before <= RECENT_EVENTS)))
        history = questions.histories(past, since.person[asked if rows else []], self.scope)
        for row, at in enumerate(asked.tolist()):
            rest = slice(at, moments.searchsorted(moments[at], "right"))
            situation = Situation.RETURNING if rows else Situation.NEW
            fresh, wanted = since[starts[at] : at], since.item[rest][news[rest]]
            case = self._of_person(situation, int(since.person[at]), history, row, fresh, wanted)
            if len(case.wanted):
                yield case

    def within_category(self) -> Iterator[Case]:
        """The same people, before a category that they went on to choose from. Where products
        have no categories, a word stands for one."""
        items = self.holdout.past.data.items
        candidates = self.holdout.past.candidates(self.scope)
        members = (items.vectors[candidates] > 0).T.tocsr()
        fitting = np.isin(np.diff(members.indptr), CATEGORY_SIZES) & ~items.numeric
        fitting &= np.array([bool(feature.label) for feature in items.features], bool)
        named = fitting & np.array([f.attribute in items.categories for f in items.features], bool)
        fitting = named if named.any() else fitting
        vectors, usable, listings = (
            scaled(items.vectors, columns=fitting),
            np.flatnonzero(fitting),
            _rows(members),
        )
        vectors.eliminate_zeros()
        categories, fewer = _rows(vectors), replace(self, room=self.room // 6 + 1)
        known = replace(self, room=self.room // 2 + 1).next_choices()
        found = []
        for case in (*known, *fewer.mid_visit(rows=True), *fewer.mid_visit(rows=False)):
            chosen = self.rng.permutation(case.wanted)[: 1 if case.items else CATEGORIES_EACH]
            own = (categories[item] for item in chosen)
            found += [(case, c) for c in {self.rng.choice(each) for each in own if len(each)}]
        for case, category in (found[at] for at in self._some(np.arange(len(found)))):
            # A department or a search's results hold other kinds too, which must be told apart.
            mixed = self.to_learn and self.rng.random() < MIXED_LISTINGS
            shown = [category, *self.rng.choice(usable, OTHER_CATEGORIES * mixed)]
            listing = candidates[np.concatenate([listings[each] for each in shown])]
            listing = self.rng.permutation(np.setdiff1d(listing, case.settled + case.items))
            yield replace(
                case,
                situation=Situation.CATEGORY,
                question=replace(case.question, within=[items.keys[item] for item in listing]),
                wanted=np.intersect1d(case.wanted, listing),
            )

    def _about(self, situation: Situation, items: list[int], wanted: np.ndarray, unit: int) -> Case:
        keys = self.holdout.past.data.items.keys
        question = Question([keys[item] for item in items], scope=self.scope)
        return Case(situation, question, wanted, unit, items)

    def _of_person(
        self,
        situation: Situation,
        number: int,
        history: History,
        row: int,
        fresh: Events,
        wanted: np.ndarray,
    ) -> Case:
        """They are known by this row of the history, and have just done what is `fresh`."""
        past, rows = self.holdout.past, history.events.person
        earlier = history.events[slice(*rows.searchsorted(np.array([row, row + 1], rows.dtype)))]
        keys, latest = past.data.items.keys, (fresh if len(fresh) else earlier).age[-1]

        def newest_first(part: Events, pk: int) -> Iterator[PastEvent]:
            part = part[: -EVENTS - 1 : -1]
            return map(
                PastEvent,
                repeat(pk),
                map(part.kinds.__getitem__, part.kind.tolist()),
                past.item_table.ids[part.item].tolist(),
                map(keys.__getitem__, part.item.tolist()),
                (part.age - latest).tolist(),
                (None if isnan(stars) else stars for stars in part.value.tolist()),
            )

        events = [*newest_first(fresh, UNSEEN), *newest_first(earlier, 0)][:EVENTS]
        owned, refused = (
            [item for part in (earlier, fresh) for item in part.item[part.of(*which)].tolist()]
            for which in (kinds.OWNED, kinds.REFUSED)
        )
        settled = refused if self.repeats else refused + owned
        visitor = int(past.visitors[number]) if len(earlier) else 0
        person = PersonHistory(
            visitor, events, {keys[i] for i in owned}, {keys[i] for i in refused}
        )
        seen = fresh.item.tolist()
        question = Question(person=person, scope=self.scope, exclude={keys[i] for i in seen})
        wanted = np.array(sorted(set(wanted.tolist()).difference(settled)), int)
        return Case(situation, question, wanted, number, seen, number if visitor else None, settled)

    def _known(self) -> np.ndarray:
        """For each person, whether a build at the cut would have given them a row."""
        past = self.holdout.past
        return np.isin(np.arange(len(past.visitors)), questions.people_in(past, self.scope))

    def _baskets(self, goal: Goal) -> Matrix:
        events = self.future[self.future.of(*goal.traits.pairs)]
        baskets, rows = np.unique(events.basket, return_inverse=True)
        history = History.of(events, rows, (len(baskets), len(self.holdout.past.data.items)))
        liked = (history.liked > 0).astype(np.float32)
        sizes = np.diff(liked.indptr)
        return liked[np.flatnonzero((sizes >= 2) & (sizes <= LARGEST_ORDER))]

    def _answered(self, wanted: Matrix) -> Iterator[tuple[int, np.ndarray]]:
        """Some of the rows that have right answers, with those."""
        wanted.eliminate_zeros()
        for row in self._some(np.flatnonzero(np.diff(wanted.indptr))).tolist():
            yield row, wanted.indices[wanted.indptr[row] : wanted.indptr[row + 1]]

    def _some(self, rows: np.ndarray) -> np.ndarray:
        return np.sort(self.rng.permutation(rows)[: self.room])


MAKERS = {
    Situation.LOOK_ALIKES: Maker.look_alikes,
    Situation.ITEM: Maker.rest_of_basket,
    Situation.CART: lambda maker: maker.rest_of_basket(Situation.CART),
    Situation.KNOWN: Maker.next_choices,
    Situation.NEW: lambda maker: maker.mid_visit(rows=False),
    Situation.RETURNING: lambda maker: maker.mid_visit(rows=True),
    Situation.CATEGORY: Maker.within_category,
    Situation.ANYONE: Maker.for_anyone,
    Situation.LAUNCH: Maker.first_buyers,
}


def _rows(matrix: Matrix) -> list[np.ndarray]:
    return np.split(matrix.indices, matrix.indptr[1:])[:-1]
