"""A blend is data: one function applies it in builds and, to a cart, in serving."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

K = TypeVar("K", bound=Hashable)

_LOG_FLOOR = 0.01  # below this share of the best score, the log curve flattens out


def shares(scores: np.ndarray) -> np.ndarray:
    """Scores of any scale as shares of the best along the last axis, so that they compare."""
    return scores / np.abs(scores).max(axis=-1, keepdims=True, initial=1e-30)


def curves(share: np.ndarray) -> np.ndarray:
    """Shares as themselves, their root and their log, in a new first axis. Each curve runs from
    0 (no opinion) to 1 (the best)."""
    out = np.empty((3, *share.shape), np.float32)
    out[0] = share
    np.sqrt(np.maximum(share, 0, out=out[2]), out=out[1])
    out[2] *= 1 / _LOG_FLOOR
    out[2] += 1
    np.log(out[2], out=out[2])
    out[2] *= np.float32(1 / np.log1p(1 / _LOG_FLOOR))
    return out


@dataclass(frozen=True)
class Blend:
    """How a hybrid turns its signals' scores into one: a weight for each signal and curve.

    With `in_turn`, earlier signals win outright and later ones only fill the gaps. The engine
    sets `learned` on what a hybrid's `learn` returns.
    """

    # Pairs and not a dict, because some databases reorder the keys of JSON.
    weights: Sequence[tuple[str, Sequence[float]]]
    in_turn: bool = False
    learned: bool = False

    @property
    def signals(self) -> list[str]:
        """The names of the signals that it uses."""
        return [name for name, _ in self.weights]

    def votes(self, signals: Sequence[str], share: np.ndarray) -> np.ndarray:
        """What each signal adds to each candidate; `share` has a row for each of `signals`."""
        votes = np.zeros(share.shape, np.float32)
        unanswered = np.ones(share.shape[1:], bool)
        for turn, (name, weights) in enumerate(self.weights):
            row = signals.index(name)
            if self.in_turn:
                answers = unanswered & (share[row] > 0)
                votes[row] = answers * (len(self.weights) - turn - 1 + share[row])
                unanswered &= ~answers
            else:
                for weight, curve in zip(weights, curves(share[row]), strict=True):
                    votes[row] += weight * curve
        return votes

    def scores(self, votes: np.ndarray) -> np.ndarray:
        """The votes summed. A learned sum is a log of odds, and becomes odds against the best."""
        total = votes.sum(axis=0)
        if not self.learned:
            return total
        return np.exp((total - total.max(axis=-1, keepdims=True, initial=-1e9)).clip(-60))


def pack_signals(scores: np.ndarray) -> bytes:
    """Signals by results in half precision, each row with its own scale."""
    scale = np.abs(scores).max(axis=1, initial=1e-30).astype("<f4")
    return scale.tobytes() + (scores / scale[:, None]).astype("<f2").tobytes()


def unpack_signals(data: bytes, signals: int) -> np.ndarray:
    scale = np.frombuffer(data, "<f4", signals)
    return np.frombuffer(data, "<f2", offset=scale.nbytes).reshape(signals, -1) * scale[:, None]


def pool_cart(
    lists: Sequence[tuple[Sequence[K], np.ndarray]], constant: Sequence[bool]
) -> tuple[list[K], np.ndarray]:
    """The candidates in the lists of a cart's items, and each signal's sum for them.

    A constant signal, such as sales, says the same in every list and so counts once.
    """
    columns: dict[K, int] = {}
    places = [[columns.setdefault(key, len(columns)) for key in keys] for keys, _ in lists]
    total = np.zeros((len(constant), len(columns)), np.float32)
    appearances = np.zeros(len(columns), np.float32)
    for place, (_, scores) in zip(map(np.array, places), lists, strict=True):
        total[:, place] += scores
        appearances[place] += 1
    total[np.array(constant, bool)] /= appearances
    return list(columns), total
