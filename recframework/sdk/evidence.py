"""What can be checked against a shop's data. Each check takes the items that some reasons name, or
-1, and their results, and says for which it holds."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from recframework.sdk.dataset import Dataset
from recframework.sdk.history import Events
from recframework.sdk.matrices import Matrix, cells, spans, sparse, without_diagonal
from recframework.sdk.products import thinned

Evidence = Callable[[Dataset, np.ndarray, np.ndarray], np.ndarray]

WITNESSES = (16, 500)  # of the rarer item's shoppers: those asked first, and if need be
NEW_DAYS, LATELY_DAYS = 60, 30


def in_one(kind: str, often: bool) -> Evidence:
    """Enough shoppers had both in one order or, for views, in one visit. `often` takes one more."""

    def holds(data: Dataset, named: np.ndarray, items: np.ndarray) -> np.ndarray:
        counts = cells(_together(data, kind), named.clip(0), items)
        return (named >= 0) & (counts >= _enough(data, often))

    return holds


def chosen_by_both(often: bool) -> Evidence:
    """Enough shoppers chose both, at any time."""

    def holds(data: Dataset, named: np.ndarray, items: np.ndarray) -> np.ndarray:
        _, last = _times(data)
        return _witnessed(last, last, named, items, np.logical_and, _enough(data, often))

    return holds


def in_sequence(after: bool) -> Evidence:
    """Shoppers often chose the result later than the named item, or else earlier."""

    def holds(data: Dataset, named: np.ndarray, items: np.ndarray) -> np.ndarray:
        first, last = _times(data)
        times = (first, last) if after else (last, first)
        test = np.greater if after else np.less
        return _witnessed(*times, named, items, test, _enough(data, often=True))

    return holds


def bought_with_a_look_alike(data: Dataset, named: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Enough shoppers had the result in one order with a product like the named one."""
    pairs = _together(data, "purchase")
    distinct, rows = np.unique(named.clip(0), return_inverse=True)
    lent = data.items.neighbours[distinct] @ (pairs >= data.min_shoppers).astype(np.float32)
    return (named >= 0) & (cells(lent, rows, items) > 0)


def is_new(data: Dataset, named: np.ndarray, items: np.ndarray) -> np.ndarray:
    """It was listed in the last 60 days, and did not sell before that."""
    listed = data.items.added if data.items.listed is None else data.items.listed
    return (listed[items] <= NEW_DAYS) & ~(data.first_sold[items] > NEW_DAYS)


def among_the_most_chosen(share: float, *kinds: str, days: float = np.inf) -> Evidence:
    """Two shoppers or more chose it in these last days, and at most this share of the catalogue,
    or ten products, did as well."""

    def leading(data: Dataset) -> np.ndarray:
        events = data.events[(data.events.weight >= 0) & (data.events.age <= days)]
        events = events[events.of(*kinds) if kinds else ~events.of("search")]
        shoppers = _by_shopper(data, events, 1).sign().sum(axis=1)
        better = len(shoppers) - np.sort(shoppers).searchsorted(shoppers)
        return (shoppers >= 2) & (better <= max(share * len(shoppers), 10))

    return lambda data, named, items: data.remember(leading, lambda: leading(data))[items]


def is_highly_rated(data: Dataset, named: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Two people or more rated it, on average in the top quarter of the scale."""

    def liked() -> np.ndarray:
        rated = data.events[data.events.of("rating")]
        votes = np.bincount(rated.item, minlength=len(data.items))
        return (votes >= 2) & (np.bincount(rated.item, rated.weight, len(votes)) >= votes / 2)

    return data.remember(is_highly_rated, liked)[items]


def _enough(data: Dataset, often: bool) -> int:
    return max(data.min_shoppers, 2) + 1 if often else data.min_shoppers


def _by_shopper(data: Dataset, events: Events, values: np.ndarray | int) -> Matrix:
    who = data.shoppers_of(events)
    return sparse(values, events.item, who, (len(data.items), who.max(initial=0) + 1))


def _together(data: Dataset, kind: str) -> Matrix:
    """Items by items: how many shoppers had both in one basket, where that is enough to say so."""

    def count() -> Matrix:
        events, width = data.events[data.events.of(kind)], len(data.items)
        if kind == "purchase" and data.ordered is not None:
            events = events[data.ordered[events.basket]]
        size = events.basket.max(initial=0) + 1
        baskets = sparse(1, events.basket, events.item, (size, width)).sign()
        # A row for each item and shopper, which speaks once for all their baskets with that item.
        codes = events.item.astype(np.int64) << 32 | data.shoppers_of(events)
        codes, row = np.unique(codes, return_inverse=True)
        own, item = sparse(1, row, events.basket, (len(codes), size)).sign(), codes >> 32
        is_single = np.diff(own.indptr) == 1
        several = np.flatnonzero(~is_single)
        merged = (own[several] @ baskets).sign()
        gathering = sparse(1, item[several], np.arange(len(several)), (width, len(several)))
        singles = sparse(1, item[is_single], own[np.flatnonzero(is_single)].indices, (width, size))
        left = sp.hstack([singles, gathering], format="csr")
        right = sp.vstack([baskets, merged], format="csr")
        most = _enough(data, often=True)
        counts = thinned(left, right, lambda block: _capped(block, data.min_shoppers, most))
        return without_diagonal(counts)

    return data.remember(("together", kind), count)


def _capped(counts: np.ndarray | Matrix, least: int, most: int) -> np.ndarray | Matrix:
    values = counts if isinstance(counts, np.ndarray) else counts.data
    values[:] = values.clip(max=most) * (values >= least)
    if not isinstance(counts, np.ndarray):
        counts.eliminate_zeros()
    return counts.astype(np.uint8 if most < 256 else np.int32)


def _times(data: Dataset) -> tuple[Matrix, Matrix]:
    """Items by shoppers: one more than the days since they first chose it, and last did."""

    def read() -> tuple[Matrix, Matrix]:
        events = data.events[(data.events.weight >= 0) & ~data.events.of("search")]
        who = data.shoppers_of(events)
        order = np.lexsort((events.age, who, events.item))
        codes = events.item[order].astype(np.int64) << 32 | who[order]
        starts = np.diff(codes, prepend=-1) != 0
        first, last = (
            _by_shopper(data, events[order[edge]], 1 + events.age[order[edge]])
            for edge in (np.roll(starts, -1), starts)
        )
        return first, last

    return data.remember(_times, read)


def _witnessed(
    these: Matrix, those: Matrix, named: np.ndarray, items: np.ndarray, test: np.ufunc, enough: int
) -> np.ndarray:
    """Whether enough shoppers have both items, at two times that pass the test. Only so many
    are asked, which can miss a truth but never make one up."""
    holds, sizes = np.zeros(len(items), bool), np.diff(these.indptr)
    rarer = np.where(sizes[named] < sizes[items], named, items)
    undecided = np.flatnonzero(named >= 0)
    for most in WITNESSES:
        lengths = sizes[rarer[undecided]].clip(max=most)
        who = these.indices[spans(these.indptr[rarer[undecided]], lengths)]
        pair = undecided.repeat(lengths)
        mine, theirs = cells(these, named[pair], who), cells(those, items[pair], who)
        passed = pair[(mine > 0) & (theirs > 0) & test(mine, theirs)]
        holds |= np.bincount(passed, minlength=len(items)) >= enough
        undecided = undecided[~holds[undecided] & (sizes[rarer[undecided]] > most)]
    return holds
