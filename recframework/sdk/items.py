"""The catalogue as arrays."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from recframework.core.words import fold
from recframework.sdk.matrices import Matrix, sparse


class Feature(NamedTuple):
    """One column of the item vectors: the attribute that it came from, and its words.

    `attribute` is empty for title and description. An empty `label` is never put in a reason.
    """

    attribute: str
    label: str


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
        """One category attribute as items by values, and those values. `Blue` is `blue `."""
        spelt = sorted({value for values in self.categories[name] for value in values})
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

    @cached_property
    def by_feature(self) -> Matrix:
        """`vectors` turned round, ready to be the right side of a product."""
        return self.vectors.T.tocsr()

    @cached_property
    def nameable(self) -> np.ndarray:
        """Which features a reason may name: those with a label, of no private attribute."""
        allowed = [bool(f.label) and f.attribute not in self.private for f in self.features]
        return np.array(allowed, bool)
