"""The catalogue as the questions that a decision tree can ask about an item."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from recframework import sdk

THRESHOLDS = 15  # tried for each number, at the catalogue's quantiles
WORDS_PER_ITEM = 30


class Branch(NamedTuple):
    attribute: str  # empty for the words of title and description
    question: str
    branch: str  # as drawn in the tree
    phrase: str  # as said in a reason
    first: bool = True  # False if it answers the same question as the answer before it


Block = tuple[sdk.Matrix, list[Branch]]


class Questions:
    """Which answers each item gives. Nothing here costs more per item in a larger catalogue.

    Attributes:
        answers: What each answer says; those of one question are consecutive.
        question: For each answer, the number of its question.
        attribute: For each answer, the number of its attribute.
    """

    def __init__(self, items: sdk.Items, words: str) -> None:
        categories = list(_categories(items))
        blocks = [*categories, *_numbers(items)]
        if words == "always" or (words == "auto" and not categories):
            blocks.append(_words(items))
        self.answers = [answer for _, answers in blocks for answer in answers]
        self.question = np.cumsum([answer.first for answer in self.answers], dtype=np.intp)
        self.attribute = np.unique([a.attribute for a in self.answers], return_inverse=True)[1]
        nothing = sp.csr_array((len(items), 0), dtype=bool)
        self._by_item = sp.hstack([nothing, *(m.astype(bool) for m, _ in blocks)], format="csr")
        self._by_answer = self._by_item.tocsc()

    def table(self, items: np.ndarray, own: int, at_least: int) -> tuple[np.ndarray, np.ndarray]:
        """The answers that `at_least` of the first `own` items give, and items by those answers."""
        starts = self._by_item.indptr[items]
        lengths = self._by_item.indptr[items + 1] - starts
        given = self._by_item.indices[sdk.spans(starts, lengths)]
        answers, counts = np.unique(given[: lengths[:own].sum()], return_counts=True)
        answers = answers[counts >= at_least]
        table = np.zeros((len(items), len(answers)), np.float32)
        if len(answers):
            columns = answers.searchsorted(given)
            kept = answers.take(columns, mode="clip") == given
            table[np.arange(len(items)).repeat(lengths)[kept], columns[kept]] = 1
        return answers, table

    def gives(self, answer: int, items: np.ndarray) -> np.ndarray:
        """Which of these items give this answer."""
        start, end = self._by_answer.indptr[answer : answer + 2]
        givers = self._by_answer.indices[start:end]
        return givers.take(givers.searchsorted(items.astype(givers.dtype)), mode="clip") == items


def _categories(items: sdk.Items) -> Iterator[Block]:
    """One multiway question for an attribute; yes-or-no for each value if items have several."""
    for name in sorted(items.categories):
        matrix, values = items.one_hot(name)
        said = sdk.readable(name)
        flag = len(values) == 1 and matrix.nnz < len(items)  # such as "organic", on some items
        if items.weights.get(name, 1) > 0 and (len(values) > 1 or flag):
            if flag or np.diff(matrix.indptr).max() > 1:
                yield matrix, [Branch(name, f"{said}: {v}?", "yes", f"{said}: {v}") for v in values]
            else:
                yield (
                    matrix,
                    [Branch(name, said, v, f"{said}: {v}", v == values[0]) for v in values],
                )


def _numbers(items: sdk.Items) -> Iterator[Block]:
    for name, values in sorted(items.numbers.items()):
        known = values[~np.isnan(values)]
        cuts = np.unique(known)[:-1]
        if len(cuts) > THRESHOLDS:
            shares = np.arange(1, THRESHOLDS + 1) / (THRESHOLDS + 1)
            cuts = np.unique(np.quantile(known, shares, method="lower"))
        for cut in cuts if items.weights.get(name, 1) > 0 else ():
            shown = np.format_float_positional(cut, 6, trim="-")
            low, high = (f"{sdk.readable(name)} {sign} {shown}" for sign in "≤>")
            answers = [
                Branch(name, f"{low}?", "yes", low),
                Branch(name, f"{low}?", "no", high, False),
            ]
            yield sp.csr_array(np.column_stack([values <= cut, values > cut])), answers


def _words(items: sdk.Items) -> Block:
    """The labelled features that do not just repeat an attribute."""
    asked = items.categories.keys() | items.numbers.keys()
    words = {n: f for n, f in enumerate(items.features) if f.label and f.attribute not in asked}
    answers = [
        Branch(f.attribute, f"“{f.label}”?", "yes", f.label * f.quotable) for f in words.values()
    ]
    if not words:
        return sp.csr_array((len(items), 0)), []
    return sdk.keep_top(items.vectors[:, list(words)], WORDS_PER_ITEM), answers
