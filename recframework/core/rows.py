"""A stored row: the links of one item, person, search term or scope, with a score for each signal.

An item's number in a row is its Item's id, so it means the same in every build.
"""

import struct
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import orjson

_HEADER = struct.Struct("<IH?xq")  # links, signals, whether it is wide, `upto`
# For each link, the item that its reason names, its wording and its words; and a score's type.
_REASON = {False: struct.Struct("<IHH"), True: struct.Struct("<III")}
_SCORE: dict[bool, np.dtype] = {False: np.dtype("<f2"), True: np.dtype("<f4")}
# Looking a half float up is several times quicker than NumPy's conversion.
_HALVES = np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)

# The strategy; the reason; and the same without its words, and without its item too.
Wording = tuple[str, str, str, str]


class Why(NamedTuple):
    """A link's reason, which is worded when it is shown."""

    strategy: str
    text: str
    wordless: str
    plain: str
    words: str
    anchor: int  # the item that it names, or 0


class Row:
    """After the header come each signal's scale; each link's item, its score when the row is all
    that is known, and its reason; each signal's scores; and the reasons' texts as JSON."""

    def __init__(self, data: bytes) -> None:
        self._size, self._signals, self._wide, self.upto = _HEADER.unpack_from(data)
        self._data, self._start = data, _HEADER.size + 4 * self._signals
        self._reasons = self._start + 8 * self._size
        self._scores = self._reasons + _REASON[self._wide].size * self._size

    def __len__(self) -> int:
        return self._size

    @property
    def items(self) -> np.ndarray:
        return np.frombuffer(self._data, "<u4", self._size, self._start)

    @property
    def alone(self) -> np.ndarray:
        return np.frombuffer(self._data, "<f4", self._size, self._start + 4 * self._size)

    @property
    def anchors(self) -> np.ndarray:
        """The item that each link's reason names, or 0."""
        return np.ndarray(self._size, "<u4", self._data, self._reasons, _REASON[self._wide].size)

    def scores(self, signals: np.ndarray) -> np.ndarray:
        """These signals by links."""
        scale = np.ndarray((self._signals, 1), "<f4", self._data, _HEADER.size)
        stored = np.ndarray(
            (self._signals, self._size), _SCORE[self._wide], self._data, self._scores
        )
        return ((stored if self._wide else _HALVES.take(stored.view("<u2"))) * scale).take(
            signals, 0
        )

    def why(self, link: int) -> Why:
        reason, (wordings, quoted) = _REASON[self._wide], self._texts
        anchor, wording, words = reason.unpack_from(self._data, self._reasons + link * reason.size)
        strategy, text, wordless, plain = wordings[wording]
        return Why(strategy, text, wordless, plain, quoted[words], anchor)

    @cached_property
    def _texts(self) -> Any:
        start = self._scores + _SCORE[self._wide].itemsize * self._signals * self._size
        return orjson.loads(self._data[start:])


def encode(
    items: np.ndarray,
    alone: np.ndarray,
    scores: np.ndarray,
    wordings: Sequence[Wording],
    words: Sequence[str],
    anchors: np.ndarray | int = 0,
    upto: int = 0,
    wide: bool = False,
) -> bytes:
    """`scores` is signals by links, and `upto` is the last of a person's events that it knows.
    Scores are half floats, as shares of each signal's best; a `wide` row keeps them whole."""
    scale = np.abs(scores).max(axis=1, initial=1e-30, keepdims=True).astype("<f4")
    number = "<u4" if wide else "<u2"
    reasons = np.empty(len(items), [("anchor", "<u4"), ("wording", number), ("words", number)])
    reasons["anchor"], texts = anchors, []
    for name, values in (("wording", wordings), ("words", words)):
        numbers = {value: at for at, value in enumerate(dict.fromkeys(values))}
        reasons[name] = list(map(numbers.__getitem__, values)) if len(numbers) > 1 else 0
        texts.append(list(numbers))
    stored = (scores / scale).astype(_SCORE[wide])
    arrays = (scale, items.astype("<u4"), alone.astype("<f4"), reasons, stored)
    header = _HEADER.pack(len(items), len(scale), wide, upto)
    return b"".join([header, *(array.tobytes() for array in arrays), orjson.dumps(texts)])
