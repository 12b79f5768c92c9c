"""What a recommender is given: the shop's data, and a block of questions."""

import operator
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any, TypeVar

import numpy as np

from recframework.core.goals import Goal
from recframework.core.kinds import OWNED, REFUSED
from recframework.sdk.history import Events, History
from recframework.sdk.items import EXACT_ITEMS, Items
from recframework.sdk.matrices import Matrix, Scores, at_least, cells, row_numbers, spans, sparse
from recframework.sdk.products import keep_top, multiplied, product, thinned

T = TypeVar("T")

DEPTH = 400  # scores kept for each question in a large catalogue
MOST_SPARE = 2000
MOST_LINKS, FEWEST_LINKS, LINKS_IN_ALL = 200, 50, 6_000_000
FEW_ITEMS = 256  # whose pairs are counted on demand; for more, all are counted once and kept
LARGE_CATALOGUE, MOST_PAIRS = 5000, 300_000_000  # items; and the pairs that are counted from there
ANCHORS = 25  # items of a history that a reason may name


@dataclass(frozen=True)
class Dataset:
    """A shop's catalogue and history. Treat it as read-only: strategies share it.

    Attributes:
        items: The catalogue.
        events: What people did, anonymous visitors among them.
        min_shoppers: How many different shoppers must share a pair before it is shown.
        shoppers: For each person, a number that is equal for those who count as one shopper,
            such as the browsers at one network address. None if each counts alone.
        ordered: For each basket, whether it is a real order with a number. None if all are.
    """

    items: Items
    events: Events
    min_shoppers: int = 2
    shoppers: np.ndarray | None = field(default=None, kw_only=True)
    ordered: np.ndarray | None = field(default=None, kw_only=True)
    _remembered: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def dated(self) -> bool:
        """Whether events have times that tell them apart."""
        return bool(len(self.events) and np.ptp(self.events.age) > 0)

    @cached_property
    def people(self) -> History:
        """A row for each person. Read it when scoring; never keep a person in state."""
        events = self.events
        return History.of(events, events.person, (events.person.max(initial=-1) + 1, self._width))

    @cached_property
    def sales(self) -> np.ndarray:
        """A mask of the events that count as sales: purchases, and ratings as proof of one.
        A site that has neither counts everything but dislikes."""
        sold = self.events.of("purchase", "rating")
        return sold if sold.any() else self.events.weight > 0

    @cached_property
    def orders(self) -> History:
        """A row for each order. Without order numbers, a person's purchases are one order."""
        return self._baskets(self.events[self.events.of("purchase", "rating")])

    @cached_property
    def visits(self) -> History:
        """A row for each visit: what one person viewed in one sitting."""
        return self._baskets(self.events[self.events.of("view")])

    @cached_property
    def first_sold(self) -> np.ndarray:
        """Days since each item's first sale; NaN for one that has none."""
        first = np.full(self._width, np.nan, np.float32)
        np.fmax.at(first, self.events.item[self.sales], self.events.age[self.sales])
        return first

    @cached_property
    def ages(self) -> np.ndarray:
        """Days that each item has been in the shop: since it was listed or first sold."""
        return np.fmax(self.items.added, self.first_sold)

    @property
    def links_per_item(self) -> int:
        """How many links a recommender should keep for each item: fewer in a large catalogue."""
        return min(MOST_LINKS, max(FEWEST_LINKS, LINKS_IN_ALL // max(self._width, 1)))

    def shoppers_of(self, events: Events) -> np.ndarray:
        """For each event, the number of the shopper that it counts for."""
        return events.person if self.shoppers is None else self.shoppers[events.person]

    def remember(self, key: Hashable, make: Callable[[], T]) -> T:
        """Work something out from this data once, for all blocks of questions. It is never
        stored, so unlike state it may be about people."""
        if key not in self._remembered:
            self._remembered[key] = make()
        return self._remembered[key]

    def shared(self, items: np.ndarray, *kinds: str) -> Matrix:
        """These items by all items: true where at least `min_shoppers` shoppers have both, by
        events of these kinds, or else of any but dislikes and searches."""
        present = self.remember("kinds", lambda: np.unique(self.events.kind).tolist())
        wanted = kinds or set(self.events.kinds) - {*REFUSED, "search"}
        kinds = tuple(k for k in (self.events.kinds[n] for n in present) if k in wanted)

        def count(items: Any, groups: Iterable[tuple[Matrix, Matrix]]) -> Matrix:
            enough = (
                thinned(by_item[items], have, lambda counts: at_least(counts, self.min_shoppers))
                for by_item, have in groups
            )
            return reduce(operator.add, enough)

        if len(items) <= FEW_ITEMS and ("shared", kinds) not in self._remembered:
            return count(items, self.remember(("having", kinds), lambda: [*self._having(kinds)]))
        every = self.remember(("shared", kinds), lambda: count(slice(None), self._having(kinds)))
        return every[items]

    def _having(self, kinds: tuple[str, ...]) -> Iterator[tuple[Matrix, Matrix]]:
        """Shoppers by items, both ways round. A guest's order and the browser that placed it may
        look like two shoppers, so those who only bought are not added to those who browsed."""
        events = self.events[self.events.of(*kinds)]
        who, recency = self.shoppers_of(events), 1 / (1 + events.age.clip(0))
        sold = events.of(*OWNED)
        groups = [mask for mask in (sold, np.isin(who, who[~sold])) if mask.any()]
        for mask in groups if groups and not groups[-1].all() else [slice(None)]:
            shape = (who.max(initial=-1) + 1, self._width)
            have = sparse(recency[mask], who[mask], events.item[mask], shape)
            have = (_within_budget(have) if self._width > LARGE_CATALOGUE else have).sign()
            yield have.T.tocsr(), have

    @property
    def _width(self) -> int:
        return len(self.items)

    def _baskets(self, events: Events) -> History:
        baskets, rows = np.unique(events.basket, return_inverse=True)
        return History.of(events, rows, (len(baskets), self._width))


def _within_budget(have: Matrix) -> Matrix:
    """Pairs grow with the square of a history, so the very longest keep only their latest items.
    That can miss a pair, but never make one up."""
    sizes = np.diff(have.indptr).astype(float)
    longest = most = sizes.max(initial=0)
    while most > FEW_ITEMS and np.square(sizes.clip(max=most)).sum() > MOST_PAIRS:
        most *= 0.8
    return have if most == longest else keep_top(have, int(most))


@dataclass(frozen=True)
class Ask:
    """A block of questions. An item is a history of one event and a cart is a short history.

    Attributes:
        history: A row for each question.
        candidates: The numbers of the items to score, ascending; one column of the answer each.
        goal: What the answer is for.
        shortlist: Questions by candidates, holding only the pairs that a hybrid will read;
            None when every pair counts. Only a recommender that asks for shortlists gets one.
        people: For each question, the row of `data.people` that it is about; None if none is.
    """

    history: History
    candidates: np.ndarray
    goal: Goal = Goal.PERSONAL
    shortlist: Matrix | None = None
    people: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.history)

    @property
    def spare(self) -> int:
        """How many more scores to keep, since the best often go to what a person already has."""
        return min(2 * self.history.touched.nnz // max(len(self), 1), MOST_SPARE)

    def product(self, left: Matrix, right: Matrix, dense: bool = False) -> Scores:
        """`left @ right` for the candidates, where `right` has a column for every item. In a
        large catalogue only each question's highest scores are kept. It is sparse, unless `dense`
        allows an array where that is quicker."""
        if len(self.candidates) < right.shape[1] * 0.75:
            right = right[:, self.candidates]
        if right.shape[1] > EXACT_ITEMS:
            scores = product(left, right, DEPTH + self.spare)
        else:
            scores = multiplied(left, right) if dense else left @ right
        return scores if len(self.candidates) == right.shape[1] else scores[:, self.candidates]

    def each(self, score: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Scores:
        """Scores from a function of (questions, item numbers), on the shortlist if there is one."""
        if self.shortlist is None:
            everything = score(np.arange(len(self))[:, None], self.candidates[None, :])
            return np.broadcast_to(everything, (len(self), len(self.candidates)))
        scores = self.shortlist.astype(np.float32, copy=True)
        scores.data[:] = score(row_numbers(scores), self.candidates[scores.indices])
        return scores

    def strongest(
        self,
        rows: np.ndarray,
        items: np.ndarray,
        links: Matrix | Callable[[np.ndarray, np.ndarray], np.ndarray],
    ) -> np.ndarray:
        """For each result, the item in its question's history that did most for it, or -1.

        `links` gives the strength from one item to another: a matrix, or a function of both.
        """
        heaviest = keep_top(self.history.liked, ANCHORS)
        lengths = np.diff(heaviest.indptr)[rows]
        which = spans(heaviest.indptr[rows], lengths)
        result, sources = np.repeat(np.arange(len(rows)), lengths), heaviest.indices[which]
        strength = heaviest.data[which]
        if (contested := np.flatnonzero(lengths[result] > 1)).size:
            pairs = sources[contested], items[result[contested]]
            strength[contested] *= links(*pairs) if callable(links) else cells(links, *pairs)
        best = np.zeros(len(rows), strength.dtype)
        np.maximum.at(best, result, strength)
        won = (strength == best[result]) & (strength > 0)
        anchors = np.full(len(rows), -1)
        anchors[result[won]] = sources[won]
        return anchors
