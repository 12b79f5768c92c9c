"""A blend is data: one function applies it in builds and, to a cart, in serving."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

CURVES = 3
_LOG_FLOOR = 0.01  # below this share of the best score, the log curve flattens out


def curves(scores: np.ndarray) -> np.ndarray:
    """Scores of any scale as a share of the best along the last axis: itself, its root, its log.

    Each curve runs from 0 (no opinion) to 1 (the best), in a new first axis.
    """
    best = np.abs(scores).max(axis=-1, keepdims=True, initial=1e-30)
    out = np.empty((CURVES, *scores.shape), np.float32)
    share = np.divide(scores, best, out=out[0])
    np.sqrt(np.maximum(share, 0, out=out[2]), out=out[1])
    out[2] *= 1 / _LOG_FLOOR
    out[2] += 1
    np.log(out[2], out=out[2])
    out[2] *= np.float32(1 / np.log1p(1 / _LOG_FLOOR))
    return out


@dataclass(frozen=True)
class Blend:
    """How a hybrid turns its signals' scores into one: a weight for each signal and curve.

    With `in_turn`, earlier signals win outright and later ones only fill the gaps.
    """

    weights: dict[str, list[float]]
    in_turn: bool = False

    def votes(self, scores: np.ndarray) -> np.ndarray:
        """What each signal adds to each candidate. `scores` has one signal a row, in our order."""
        votes = np.empty(scores.shape, np.float32)
        for row, weights in enumerate(self.weights.values()):
            votes[row] = np.tensordot(np.float32(weights), curves(scores[row]), 1)
        if self.in_turn:
            unanswered = np.ones(scores.shape[1:], bool)
            for row, vote in enumerate(votes):
                answers = unanswered & (scores[row] > 0)
                votes[row] = answers * (len(votes) - row + vote / (1 + vote.max(initial=0)))
                unanswered &= ~answers
        return votes

    def to_json(self) -> dict[str, Any]:
        return asdict(self)
