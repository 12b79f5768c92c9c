"""The catalogue as arrays."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import scipy.sparse as sp

from recframework.core.words import fold
from recframework.sdk.matrices import Matrix, Scores, row_numbers, scaled, sparse, without_diagonal
from recframework.sdk.products import keep_top, multiplied, product

EXACT_ITEMS = 8_000  # up to this many, a question gets a score for every item
# Beyond that, neighbours are sought through each vector's strongest features, each of which
# leads to the items where it is strongest. That keeps the cost of one question constant.
LEADING_FEATURES = 20
ITEMS_BY_FEATURE = 300


class Feature(NamedTuple):
    """One column of the item vectors: the attribute that it came from, and its words.

    `attribute` is empty for title and description. An empty `label` is never put in a reason,
    and nor is one that is not `quotable`, which only staff see.
    """

    attribute: str
    label: str
    quotable: bool = True


@dataclass(frozen=True)
class Items:
    """The catalogue. An item's number is its position in every list and array here.

    Attributes:
        keys: A unique string for each item.
        titles: Each item's title, perhaps empty.
        texts: Each item's description and other public text.
        categories: For each attribute name, each item's values.
        numbers: For each attribute name, each item's number; NaN where it has none.
        added: Days since the shop first listed each item; all 0 when they came at once.
        weights: What staff let an attribute weigh, where that is not 1.
        private: Names of the attributes that shoppers must not see.
        vectors: Items by features, from the enabled extractors; rows have length 1 or 0.
        features: What each column of `vectors` stands for.
        listed: Days from each item's listing until now; NaN for those that were there when we
            first read the catalogue.
        translations: For each item, by language: its `title`, its `text`, and its `values` as
            lists of an attribute's name, a value and its translation.
    """

    keys: list[str]
    titles: list[str]
    texts: list[str]
    categories: dict[str, list[list[str]]]
    numbers: dict[str, np.ndarray]
    added: np.ndarray
    weights: dict[str, float] = field(default_factory=dict)
    private: frozenset[str] = frozenset()
    vectors: Matrix = None
    features: list[Feature] = field(default_factory=list)
    listed: np.ndarray | None = None
    translations: list[dict[str, Any]] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.keys)

    def number(self, name: str, missing: Literal["median"] | float = np.nan) -> np.ndarray:
        """One numeric attribute, found in any letter case, with its gaps filled by `missing`."""
        found = (values for known, values in self.numbers.items() if fold(known) == fold(name))
        values = next(found, np.full(len(self), np.nan))
        gaps = np.isnan(values)
        if missing == "median":
            missing = 0.0 if gaps.all() else float(np.median(values[~gaps]))
        return np.where(gaps, missing, values)

    def one_hot(self, name: str) -> tuple[Matrix, list[str]]:
        """One category attribute as items by values, and those values as most items spell them."""
        uses = Counter(value for values in self.categories[name] for value in values)
        spelt = sorted(uses, key=lambda value: (-uses[value], value.isupper(), value))
        folded = {value: fold(value) for value in spelt}
        labels = {folded[value]: value.strip() for value in reversed(spelt)}
        column = {value: number for number, value in enumerate(sorted(labels))}
        cells = {
            (item, column[folded[value]])
            for item, values in enumerate(self.categories[name])
            for value in values
        }
        rows, columns = np.array(list(cells), int).reshape(-1, 2).T
        return sparse(1, rows, columns, (len(self), len(column))), [labels[v] for v in column]

    def similar(
        self, vectors: Matrix, top: int, among: np.ndarray | None = None, dense: bool = False
    ) -> Scores:
        """Dot products of these vectors with the items `among`, or with all. In a large
        catalogue, only for about the `top` nearest to each. It is sparse, unless `dense` allows
        an array where that is quicker."""
        few = among is not None and len(among) <= min(EXACT_ITEMS, len(self) // 2)
        if few:
            return vectors @ self.vectors[among].T
        if len(self) <= EXACT_ITEMS:
            full, common, rest = self._by_density
            scores = multiplied(vectors, rest)
            if len(full):
                scores = vectors[:, full].toarray() @ common + scores
        else:
            scores = product(keep_top(vectors, LEADING_FEATURES), self._by_feature, top)
            scores.data = self.dots(vectors, row_numbers(scores), scores.indices)
        scores = scores if among is None or len(among) == len(self) else scores[:, among]
        return scores if dense else Matrix(scores)

    def dots(self, vectors: Matrix, rows: np.ndarray, items: np.ndarray) -> np.ndarray:
        """For each k, the dot product of row `rows[k]` of `vectors` with item `items[k]`."""
        dots, width = np.zeros(len(rows), np.float32), max(vectors.shape[1], 1)
        step = max(1, 1_000_000 // width)  # rows that are dense at once
        for start in range(0, vectors.shape[0], step):
            which = np.flatnonzero((rows >= start) & (rows < start + step))
            dense, own = vectors[start : start + step].toarray(), self.vectors[items[which]]
            # Each item's features move to where its partner lies when the rows are end to end.
            cells = np.repeat((rows[which] - start).astype(np.int32) * width, np.diff(own.indptr))
            cells += own.indices
            moved = Matrix((own.data, cells, own.indptr), (len(which), dense.size))
            dots[which] = moved @ dense.ravel()
        return dots

    @cached_property
    def neighbours(self) -> Matrix:
        """Items by items: the cosine with each item's 20 nearest."""
        blocks = (self.vectors[start : start + 512] for start in range(0, len(self) or 1, 512))
        nearest = [keep_top(self.similar(block, 60, dense=True), 21) for block in blocks]
        return without_diagonal(sp.vstack(nearest, format="csr"))

    @cached_property
    def _by_density(self) -> tuple[np.ndarray, np.ndarray, Matrix]:
        """Features by items. Those that nearly all have, as in an embedding, are quicker dense."""
        by_feature = self.vectors.T.tocsr()
        full = np.diff(by_feature.indptr) > 0.9 * len(self)
        rest = scaled(by_feature, rows=~full)
        rest.eliminate_zeros()
        return np.flatnonzero(full), by_feature[np.flatnonzero(full)].toarray(), rest

    @cached_property
    def _by_feature(self) -> Matrix:
        return keep_top(self.vectors.T.tocsr(), ITEMS_BY_FEATURE)

    @cached_property
    def numeric(self) -> np.ndarray:
        """Which features come from numbers, such as a price band."""
        return np.array([feature.attribute in self.numbers for feature in self.features], bool)

    @cached_property
    def nameable(self) -> np.ndarray:
        """Which features a reason may name: those with a label, of no private attribute."""
        allowed = [
            f.label and f.quotable and f.attribute not in self.private for f in self.features
        ]
        return np.array(list(map(bool, allowed)), bool)
