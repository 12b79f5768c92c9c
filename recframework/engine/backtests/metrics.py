"""How good lists are, and how sure we can be. A list is a row of numbers, padded with -1."""

import numpy as np

from recframework.sdk import Matrix, sparse
from recframework.sdk.matrices import gather
from recframework.sdk.ranks import as_matrix

RESAMPLES = 400

Figure = dict[str, float]  # value, low and high


def accuracy(lists: np.ndarray, wanted: Matrix) -> dict[str, np.ndarray]:
    """For each list. One that is too short is not excused: its gaps are misses."""
    hits, right, k = gather(wanted, lists) > 0, (wanted > 0).sum(axis=1), lists.shape[1]
    discount = 1 / np.log2(np.arange(k) + 2)
    return {
        "ndcg": hits @ discount / np.cumsum(discount)[right.clip(1, k) - 1],
        "recall": hits.sum(axis=1) / right.clip(1),
        "precision": hits.sum(axis=1) / k,
        "hit_rate": hits.any(axis=1).astype(float),
    }


def diversity(lists: np.ndarray, vectors: Matrix) -> np.ndarray:
    """For each list, 1 less the mean cosine of its pairs; NaN where it has no pair."""
    members, size = as_matrix(lists, 1, vectors.shape[0]), (lists >= 0).sum(axis=1)
    # The squared length of a sum holds every pair twice, and each vector with itself.
    pairs = (members @ vectors).power(2).sum(axis=1) - members @ vectors.power(2).sum(axis=1)
    return 1 - pairs / np.where(size > 1, size * (size - 1), np.nan)


def overlap(lists: np.ndarray, width: int) -> np.ndarray:
    """For each list, the share of it that another question's list has too, on average."""
    members, size = as_matrix(lists, 1, width), (lists >= 0).sum(axis=1)
    others = members @ (members.sum(axis=0) - 1) / max(len(lists) - 1, 1)
    return others / np.where(size, size, np.nan)


def novelty(lists: np.ndarray, share: np.ndarray) -> np.ndarray:
    """For each list, its items' mean surprise in bits, given the share of people who have each."""
    size = (lists >= 0).sum(axis=1)
    return (-np.log2(share)[lists] * (lists >= 0)).sum(axis=1) / np.where(size, size, np.nan)


class Bootstrap:
    """Figures with 95% intervals. Questions of one unit, such as one order, are drawn together.

    The draws depend on the units alone, so two strategies are compared on the same ones.
    """

    def __init__(self, units: np.ndarray) -> None:
        distinct, unit = np.unique(units, return_inverse=True)
        size = len(distinct)
        self.members = sparse(1, unit, np.arange(len(unit)), (size, len(unit)))
        drawn = np.random.default_rng(0).multinomial(size, np.full(size, 1 / size), RESAMPLES)
        self.counts = np.vstack([np.ones(size), drawn])  # the first row is the data as it is

    def means(self, values: np.ndarray) -> np.ndarray:
        """The mean, then that of each resample. NaN is left out."""
        total, count = (
            self.counts @ (self.members @ each)
            for each in (np.nan_to_num(values), ~np.isnan(values))
        )
        return total / np.where(count > 0, count, np.nan)

    def coverage(self, lists: np.ndarray, width: int, offered: int) -> np.ndarray:
        """The share of the offered items that some list shows, then that of each resample."""
        shown = self.members @ as_matrix(lists, 1, width)
        return ((self.counts @ shown[:, np.unique(shown.indices)]) > 0).sum(axis=1) / offered


def figure(samples: np.ndarray) -> Figure | None:
    """The first sample, with the spread of the others around it; None if it is not defined."""
    if np.isnan(value := samples[0]):
        return None
    # Centred, because a resample repeats lists and so always covers less than the data does.
    low, high = value + np.nanquantile(samples[1:], [0.025, 0.975]) - np.nanmean(samples[1:])
    ends = {"value": value, "low": np.clip(low, min(value, 0), value), "high": max(high, value)}
    return {name: round(float(end), 6) for name, end in ends.items()}


def clearly_above(samples: np.ndarray, others: np.ndarray) -> bool:
    """Whether the 95% interval of the difference lies above 0."""
    return bool(np.quantile(samples[1:] - others[1:], 0.025) > 0)
