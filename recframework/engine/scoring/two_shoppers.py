"""The two-shopper rule: behaviour links two items only if enough shoppers have both."""

import weakref

import numpy as np

from recframework.sdk import Dataset, Matrix, dataset
from recframework.sdk.matrices import cells, row_numbers

MANY = 1 / 64  # of the items are one item's partners: from there, a bit for each item is quicker
NO_ITEMS = np.zeros(0, np.int32)


class SharedPairs:
    """By events of some kinds, or of any. An item's partners are counted when they are first
    needed, and kept as a row of bits if they are many, and else as a list."""

    def __init__(self, data: Dataset, kinds: tuple[str, ...]) -> None:
        self.data: Dataset = weakref.proxy(data)  # which keeps us, and must be freed at once
        self.kinds, self.size = kinds, len(data.items)
        self.bits = np.zeros((1, -(-self.size // 8)), np.uint8)  # the first row stays blank
        self.rows = np.zeros(self.size, np.int32)  # of each item in `bits`
        self.lists: dict[int, np.ndarray] = {}  # empty for an item that has bits

    @classmethod
    def of(cls, data: Dataset, kinds: tuple[str, ...]) -> "SharedPairs":
        return data.remember(("shared pairs", kinds), lambda: cls(data, kinds))

    def reached(self, histories: Matrix) -> np.ndarray:
        """Histories by items: true for those that are paired with an item of the history."""
        listed = self._listed(histories.indices)
        own = np.split(self.rows[histories.indices], histories.indptr[1:-1])
        bits = np.array([np.bitwise_or.reduce(self.bits[rows[rows > 0]]) for rows in own])
        found = np.unpackbits(bits, axis=1, count=self.size).view(bool)
        starts = row_numbers(histories) * np.int64(self.size)
        found.put(starts.repeat(np.diff(listed.indptr)) + listed.indices, True)
        return found

    def holds(self, these: np.ndarray, those: np.ndarray) -> np.ndarray:
        """For each k, whether `these[k]` and `those[k]` are a pair."""
        distinct, places = np.unique(these, return_inverse=True)
        listed = self._listed(distinct)
        found = self.bits[self.rows[these], those >> 3] >> (7 - (those & 7)) & 1 != 0
        few = self.rows[these] == 0
        found[few] = cells(listed, places[few], those[few])
        return found

    def _listed(self, items: np.ndarray) -> Matrix:
        """These items by the partners in their lists."""
        numbers = items.tolist()
        unknown = np.array(sorted(set(numbers).difference(self.lists)), int)
        for start in range(0, len(unknown), dataset.FEW_ITEMS):
            self._count(unknown[start : start + dataset.FEW_ITEMS])
        lists = [NO_ITEMS, *map(self.lists.__getitem__, numbers)]
        partners, starts = np.concatenate(lists), np.cumsum(list(map(len, lists)))
        return Matrix((np.ones(len(partners), bool), partners, starts), (len(items), self.size))

    def _count(self, items: np.ndarray) -> None:
        pairs = self.data.shared(items, *self.kinds)
        many, known = np.diff(pairs.indptr) > MANY * self.size, len(self.bits)
        self.rows[items[many]] = known + np.arange(many.sum())
        self.bits.resize((known + many.sum(), self.bits.shape[1]), refcheck=False)
        self.bits[known:] = np.packbits(pairs[many].toarray(), axis=1)
        few = pairs[~many]
        self.lists |= dict.fromkeys(items[many].tolist(), NO_ITEMS)
        self.lists |= zip(
            items[~many].tolist(), np.split(few.indices, few.indptr[1:]), strict=False
        )
