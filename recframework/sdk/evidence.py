"""What can be checked against a shop's data. Each check takes the items that some reasons name, or
-1, and their results, and says for which it holds."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from recframework.sdk.dataset import Dataset
from recframework.sdk.matrices import Matrix, cells, spans, sparse, without_diagonal
from recframework.sdk.products import thinned

Evidence = Callable[[Dataset, np.ndarray, np.ndarray], np.ndarray]

_LOW = 2**32 - 1
WITNESSES = (12, 60, 500)  # of the rarer item's shoppers: those asked first, and if need be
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
        return _witnessed(data, named, items, _enough(data, often))

    return holds


def in_sequence(after: bool) -> Evidence:
    """Shoppers often chose the result later than the named item, or else earlier."""

    def holds(data: Dataset, named: np.ndarray, items: np.ndarray) -> np.ndarray:
        earlier, later = (named, items) if after else (items, named)
        return _witnessed(data, earlier, later, _enough(data, often=True), in_order=True)

    return holds


def bought_with_a_look_alike(data: Dataset, named: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Enough shoppers had the result in one order with a product like the named one."""
    alike, pairs = data.items.neighbours, _together(data, "purchase")
    holds, sizes = np.zeros(len(items), bool), np.diff(alike.indptr)[named] * (named >= 0)
    result = np.arange(len(items)).repeat(sizes)
    lenders = alike.indices[spans(alike.indptr[named.clip(0)], sizes)]
    holds[result[cells(pairs, lenders, items[result]) >= data.min_shoppers]] = True
    return holds


def is_new(data: Dataset, named: np.ndarray, items: np.ndarray) -> np.ndarray:
    """It was listed in the last 60 days, and did not sell before that."""
    listed = data.items.added if data.items.listed is None else data.items.listed
    return (listed[items] <= NEW_DAYS) & ~(data.first_sold[items] > NEW_DAYS)


def among_the_most_chosen(share: float, *kinds: str, days: float = np.inf) -> Evidence:
    """Two shoppers or more chose it in these last days, and at most this share of the catalogue,
    or ten products, did as well."""

    def leading(data: Dataset) -> np.ndarray:
        events = data.events
        chosen = events.of(*kinds) if kinds else ~events.of("search")
        shoppers = (
            _by_shopper(data, chosen & (events.weight >= 0) & (events.age <= days))
            .sign()
            .sum(axis=1)
        )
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


def _by_shopper(data: Dataset, mask: np.ndarray) -> Matrix:
    who = data.shoppers_of(data.events)[mask]
    return sparse(1, data.events.item[mask], who, (len(data.items), who.max(initial=0) + 1))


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


class Choices(NamedTuple):
    """An entry for each item and shopper who chose it, in that order."""

    codes: np.ndarray  # the item in the high half, and the shopper in the low
    starts: np.ndarray  # of each item
    first: np.ndarray  # days since they first chose it
    last: np.ndarray

    @classmethod
    def of(cls, data: Dataset) -> "Choices":
        events = data.events
        kept = (events.weight >= 0) & ~events.of("search")
        codes = (events.item.astype(np.int64) << 32 | data.shoppers_of(events))[kept]
        codes, ages = codes[order := codes.argsort()], events.age[kept][order]
        edges = np.flatnonzero(np.diff(codes, prepend=-1))
        starts = (codes := codes[edges]).searchsorted(np.arange(len(data.items) + 1) << 32)
        return cls(
            codes, starts, np.maximum.reduceat(ages, edges), np.minimum.reduceat(ages, edges)
        )


def _witnessed(
    data: Dataset, these: np.ndarray, those: np.ndarray, enough: int, in_order: bool = False
) -> np.ndarray:
    """Whether enough shoppers chose both items, perhaps this one before that one. Only so many
    are asked, which can miss a truth but never make one up."""
    chosen = data.remember(Choices, lambda: Choices.of(data))
    sizes, named = np.diff(chosen.starts), (these >= 0) & (those >= 0)
    flipped = sizes[these] > sizes[those]
    rarer, other = np.where(flipped, those, these), np.where(flipped, these, those)
    # Each pair once, and in an order in which one search follows on from the last.
    pairs = other.astype(np.int64) << 32 | rarer.astype(np.int64) << 1 | (flipped & in_order)
    pairs, pair_of = np.unique(pairs[named], return_inverse=True)
    other, rarer, flipped = pairs >> 32, (pairs & _LOW) >> 1, pairs & 1 > 0
    holds, undecided = np.zeros(len(pairs), bool), np.flatnonzero(sizes[rarer] >= enough)
    for most in WITNESSES:
        lengths = sizes[rarer[undecided]].clip(max=most)
        mine, pair = spans(chosen.starts[rarer[undecided]], lengths), undecided.repeat(lengths)
        wanted = other[pair] << 32 | chosen.codes[mine] & _LOW
        theirs = chosen.codes.searchsorted(wanted).clip(max=len(chosen.codes) - 1)
        passed = chosen.codes[theirs] == wanted
        if in_order:
            earlier, later = np.where(flipped[pair], [theirs, mine], [mine, theirs])
            passed &= chosen.first[earlier] > chosen.last[later]
        holds |= np.bincount(pair[passed], minlength=len(pairs)) >= enough
        undecided = undecided[~holds[undecided] & (sizes[rarer[undecided]] > most)]
    named[named] = holds[pair_of]
    return named
