"""The two-shopper rule: behaviour links two items only if enough shoppers have both."""

import numpy as np

from recframework.sdk import Dataset, Matrix
from recframework.sdk.matrices import cells, row_numbers

BITS_UP_TO = 20_000  # items, for which all pairs fit in 50 MB; that is ten times as quick


class SharedPairs:
    """By events of some kinds, or of any."""

    def __init__(self, data: Dataset, kinds: tuple[str, ...]) -> None:
        self.data, self.kinds, self.size = data, kinds, len(data.items)
        self.bits = None
        if 0 < self.size <= BITS_UP_TO:
            pairs = data.shared(np.arange(self.size), *kinds)
            blocks = (pairs[start : start + 1000].toarray() for start in range(0, self.size, 1000))
            self.bits = np.vstack([np.packbits(block, axis=1) for block in blocks])

    @classmethod
    def of(cls, data: Dataset, kinds: tuple[str, ...]) -> "SharedPairs":
        return data.remember(("shared pairs", kinds), lambda: cls(data, kinds))

    def reached(self, histories: Matrix) -> np.ndarray:
        """Histories by items: true for those that are paired with an item of the history."""
        if self.bits is None:
            items, places = np.unique(histories.indices, return_inverse=True)
            pairs, found = self.data.shared(items, *self.kinds), np.zeros(histories.shape, bool)
            partners = np.split(pairs.indices, pairs.indptr[1:-1])
            for row, place in zip(row_numbers(histories).tolist(), places.tolist(), strict=True):
                found[row].put(partners[place], True)
            return found
        own = np.split(histories.indices, histories.indptr[1:-1])
        bits = np.array([np.bitwise_or.reduce(self.bits[items]) for items in own], np.uint8)
        return np.unpackbits(bits, axis=1, count=self.size).view(bool)

    def holds(self, these: np.ndarray, those: np.ndarray) -> np.ndarray:
        """For each k, whether `these[k]` and `those[k]` are a pair."""
        if self.bits is None:
            distinct, rows = np.unique(these, return_inverse=True)
            return cells(self.data.shared(distinct, *self.kinds), rows, those) != 0
        return self.bits[these, those >> 3] >> (7 - (those & 7)) & 1 != 0
