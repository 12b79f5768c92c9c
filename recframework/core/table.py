"""A scope's table: what is known of its items whatever the question. A web process keeps it."""

import io
import zlib
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import repeat

import numpy as np
import orjson


def check_of(key: str) -> int:
    return zlib.crc32(key.encode()) or 1


@dataclass(frozen=True)
class ScopeTable:
    """An item's position is its place in order of key, which is how ties break. Position 0 is a
    blank that stands for any item that the table lacks."""

    numbers: np.ndarray  # as rows name items
    refs: np.ndarray
    checks: np.ndarray  # of each key, to notice a primary key that has passed to another product
    families: np.ndarray  # near-duplicates share a number above 0
    new: np.ndarray  # the positions of the newest that have not sold yet
    just_listed: np.ndarray  # for each of those, whether it may be called new
    features: np.ndarray  # items by their strongest few features; 0 is none
    strengths: np.ndarray  # of those features
    telling: np.ndarray  # for each feature, whether it marks a kind of product
    translated: np.ndarray  # the bytes of `glossary`

    def find(self, numbers: np.ndarray | Sequence[int]) -> np.ndarray:
        """The positions of these item numbers."""
        if self._direct is not None:
            return self._direct.take(np.asarray(numbers, np.intp), mode="clip")
        return _search(*self._by_number, np.asarray(numbers, self.numbers.dtype))

    def find_refs(self, refs: Sequence[str]) -> np.ndarray:
        return np.fromiter(map(self._by_ref.get, refs, repeat(0)), np.intp, len(refs))

    def ref(self, number: int) -> str:
        if self._direct is not None:
            return self.refs[self._direct.item(number)] if number < len(self._direct) else ""
        ascending, positions = self._by_number
        at = bisect_left(ascending.data, number)  # NumPy takes ten times as long for one
        return self.refs[positions[at]] if at < len(ascending) and ascending[at] == number else ""

    def is_known_by_pk(self, ref: str) -> bool:
        """Whether the build found the item's key to be its primary key, empty or another's."""
        [position] = self.find_refs([ref])
        return bool(position and not self.checks[position])

    def profile(self, positions: Sequence[int], weights: Sequence[float] | float = 1) -> np.ndarray:
        """The weighted sum of these items' features."""
        profile, at = np.zeros(len(self.telling), np.float32), np.asarray(positions, np.intp)
        weighted = self.strengths[at] * np.array(weights, np.float32).reshape(-1, 1)
        np.add.at(profile, self.features[at], weighted)
        return profile

    def dots(self, profile: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """How much each of these items shares with a profile."""
        features, strengths = (a.take(positions, 0) for a in (self.features, self.strengths))
        return np.einsum("if,if->i", profile.take(features), strengths.astype(np.float32))

    def likeness(self, position: int, positions: np.ndarray) -> np.ndarray:
        """How like one item each of these is, by the features that tell items apart."""
        return self.dots(self.profile([position]) * self.telling, positions)

    @cached_property
    def new_refs(self) -> set[str]:
        return set(self.refs[self.new].tolist())

    @cached_property
    def glossary(self) -> dict[str, dict[str, str]]:
        """For each other language of the shop, its attributes' values by their folded originals."""
        return orjson.loads(self.translated.tobytes())

    def encode(self) -> bytes:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays["refs"] = np.frombuffer("\0".join(self.refs).encode(), np.uint8)
        np.savez(buffer := io.BytesIO(), **arrays)
        return buffer.getvalue()

    @classmethod
    def decode(cls, data: bytes) -> "ScopeTable":
        with np.load(io.BytesIO(data), allow_pickle=False) as stored:
            arrays = dict(stored)
        arrays["refs"] = np.array(arrays["refs"].tobytes().decode().split("\0"), object)
        return cls(**arrays)

    @cached_property
    def _direct(self) -> np.ndarray | None:
        """Positions by number, unless this scope has so few of the numbers that it wastes room."""
        if (size := int(self.numbers.max()) + 2) > 8 * len(self.numbers):
            return None
        direct = np.zeros(size, np.int32)
        direct[self.numbers] = np.arange(len(self.numbers))
        return direct

    @cached_property
    def _by_number(self) -> tuple[np.ndarray, np.ndarray]:
        return _index(self.numbers)

    @cached_property
    def _by_ref(self) -> dict[str, int]:
        return {ref: position for position, ref in enumerate(self.refs.tolist())}


def _index(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(values, kind="stable")
    return values[order], order


def _search(ascending: np.ndarray, positions: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    at = ascending.searchsorted(wanted)
    return positions.take(at, mode="clip") * (ascending.take(at, mode="clip") == wanted)
