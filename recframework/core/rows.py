"""A stored row: the links of one item, person, search term or scope, with a score for each signal.

An item's number in a row is its Item's id, so it means the same in every build.
"""

import struct
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import orjson

_HEADER = struct.Struct("<IH?xq")  # links, signals, whether it is wide, `upto`

Wording = tuple[str, str, str]  # the strategy, the reason, and the reason that names nothing


class Why(NamedTuple):
    """A link's reason, which is worded when it is shown."""

    strategy: str
    text: str
    plain: str
    words: str
    anchor: int  # the item that it names, or 0


class Row:
    """Reading one copies nothing, and its reasons are parsed only if one is asked for."""

    __slots__ = ("_data", "_links", "_scale", "_texts", "items", "upto")

    def __init__(self, data: bytes) -> None:
        size, signals, wide, self.upto = _HEADER.unpack_from(data)
        self._scale = np.frombuffer(data, "<f4", signals, _HEADER.size)
        self._links = np.frombuffer(data, _link(signals, wide), size, _HEADER.size + 4 * signals)
        self._data, self._texts = data, None
        self.items: np.ndarray = self._links["item"]

    def __len__(self) -> int:
        return len(self.items)

    def scores(self) -> np.ndarray:
        """Links by signals."""
        return self._links["scores"] * self._scale

    def why(self, link: int) -> Why:
        texts = self._texts or orjson.loads(
            memoryview(self._data)[_HEADER.size + self._scale.nbytes + self._links.nbytes :]
        )
        self._texts = texts
        _, anchor, wording, words, _ = self._links.item(link)
        strategy, text, plain = texts[0][wording]
        return Why(strategy, text, plain, texts[1][words], anchor)


def encode(
    items: np.ndarray,
    scores: np.ndarray,
    wordings: Sequence[Wording],
    words: Sequence[str],
    anchors: np.ndarray | int = 0,
    upto: int = 0,
    wide: bool = False,
) -> bytes:
    """`scores` is links by signals, and `upto` is the last of a person's events that it knows.
    Scores are half floats, as shares of each signal's best; a `wide` row keeps them whole."""
    scale = np.abs(scores).max(axis=0, initial=1e-30).astype("<f4")
    links = np.empty(len(items), _link(len(scale), wide))
    links["item"], links["anchor"], links["scores"] = items, anchors, scores / scale
    texts = []
    for name, values in (("wording", wordings), ("words", words)):
        numbers = {value: number for number, value in enumerate(dict.fromkeys(values))}
        links[name] = list(map(numbers.__getitem__, values)) if len(numbers) > 1 else 0
        texts.append(list(numbers))
    header = _HEADER.pack(len(links), len(scale), wide, upto)
    return b"".join([header, scale.tobytes(), links.tobytes(), orjson.dumps(texts)])


@cache
def _link(signals: int, wide: bool) -> np.dtype:
    size = 4 if wide else 2
    texts = [("wording", f"<u{size}"), ("words", f"<u{size}")]
    return np.dtype(
        [("item", "<u4"), ("anchor", "<u4"), *texts, ("scores", f"<f{size}", (signals,))]
    )
