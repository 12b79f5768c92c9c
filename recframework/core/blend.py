"""A blend is data: one function applies it in builds and in serving."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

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
        if not self.in_turn:
            return np.einsum("cs,cs...->s...", self._by_curve(signals), curves(share))
        votes = np.zeros(share.shape, np.float32)
        unanswered = np.ones(share.shape[1:], bool)
        for turn, name in enumerate(self.signals):
            if name in signals:
                row = signals.index(name)
                answers = unanswered & (share[row] > 0)
                votes[row] = answers * (len(self.weights) - turn - 1 + share[row])
                unanswered &= ~answers
        return votes

    def scores(self, votes: np.ndarray) -> np.ndarray:
        """The votes summed. A learned sum is a log of odds, and becomes odds against the best."""
        return self._from_total(votes.sum(axis=0))

    def apply(self, signals: Sequence[str], share: np.ndarray) -> np.ndarray:
        """The `scores` of the `votes`, without keeping each signal's apart."""
        if self.in_turn:
            return self.scores(self.votes(signals, share))
        weights = self._by_curve(signals).ravel()
        total = weights @ curves(share).reshape(len(weights), math.prod(share.shape[1:]))
        return self._from_total(total.reshape(share.shape[1:]))

    def _from_total(self, total: np.ndarray) -> np.ndarray:
        if not self.learned:
            return total
        return np.exp(np.maximum(total - total.max(axis=-1, keepdims=True, initial=-1e9), -60))

    def _by_curve(self, signals: Sequence[str]) -> np.ndarray:
        if (key := tuple(signals)) not in self._tables:
            own = dict(self.weights)
            table = np.array([own.get(name, (0, 0, 0)) for name in signals], np.float32)
            self._tables[key] = table.reshape(-1, 3).T.copy()
        return self._tables[key]

    @cached_property
    def _tables(self) -> dict[tuple[str, ...], np.ndarray]:
        return {}
