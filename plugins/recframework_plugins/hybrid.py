"""A blend of other strategies, which can learn its own weights."""

from dataclasses import replace
from typing import Literal

import numpy as np

from recframework import sdk

RIDGE = 0.0008  # for each question: how firmly weights are held near 0
LEAST_GAIN = 0.0015  # in log-likelihood a question: what a signal must add to be worth running
LEAST_EVIDENCE = 2.0  # the same over all questions: less is what chance would add
ROUGH_FIT = 600  # questions, at least
QUESTIONS_AT_ONCE = 32


class Hybrid(sdk.Combiner):
    """Several strategies as one."""

    name = "hybrid"
    new_items = True

    class Params(sdk.Params):
        mode: Literal["learn", "fixed", "in turn"] = sdk.Field(
            "learn",
            description="Learn the weights from the shop's history, use the weights given, "
            "or let each part fill what the parts before it left empty",
        )

    @property
    def learns(self) -> bool:
        return self.params.mode == "learn"

    def fixed(self, weights: dict[str, float]) -> sdk.Blend:
        used = [(name, [weight, 0.0, 0.0]) for name, weight in weights.items() if weight]
        return sdk.Blend(used, in_turn=self.params.mode == "in turn")

    def learn(self, examples: sdk.Examples) -> sdk.Blend:
        """Listwise softmax by Newton's method, then drop the signals that add too little."""
        kept = np.flatnonzero(examples.shares.any(axis=(1, 2)))
        weights, _ = _fit(_some(examples), kept, np.zeros((len(kept), 3)))
        examples = _near_the_top(examples, kept, weights)
        weights, curvature = _fit(examples, kept, weights)
        needed = max(LEAST_GAIN * len(examples.wanted), LEAST_EVIDENCE)
        useful, weights = _prune(weights, curvature, needed)
        weights, _ = _fit(examples, kept[useful], weights)
        names = [examples.signals[signal] for signal in kept[useful]]
        return sdk.Blend(list(zip(names, weights.round(5).tolist(), strict=True)))


def _some(examples: sdk.Examples) -> sdk.Examples:
    """Enough questions for a first, rough fit."""
    rows = slice(None, None, max(1, len(examples.wanted) // ROUGH_FIT))
    shares, stands_for = examples.shares[:, rows], examples.stands_for[rows]
    return replace(examples, shares=shares, stands_for=stands_for, wanted=examples.wanted[rows])


def _near_the_top(examples: sdk.Examples, signals: np.ndarray, weights: np.ndarray) -> sdk.Examples:
    """Shoppers see only the first few, so candidates that a first fit ranks low count for less."""
    scores = np.zeros_like(examples.wanted)
    for signal, own in zip(signals, weights.astype("f"), strict=True):
        scores += np.tensordot(own, sdk.curves(examples.shares[signal]), 1)
    order, ranks = np.argsort(-scores, axis=1), np.empty_like(scores)
    ahead = np.cumsum(np.take_along_axis(examples.stands_for, order, axis=1), axis=1)
    np.put_along_axis(ranks, order, ahead, axis=1)
    heed = 1 / (1 + (ranks / examples.depth) ** 2)
    wanted = examples.wanted * heed
    wanted /= max(wanted.sum(axis=1).mean(), 1e-9)
    return replace(examples, stands_for=examples.stands_for * heed, wanted=wanted)


def _fit(
    examples: sdk.Examples, signals: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The weights, signals by curves, and the curvature of the loss around them."""
    weights = start.ravel()
    loss, slope, curvature = _loss(examples, signals, weights)
    step = np.linalg.solve(curvature, slope)
    for _ in range(25):
        if slope @ step < 1e-4 * len(examples.wanted):
            break
        trial = _loss(examples, signals, weights - step)
        if trial[0] < loss:
            weights, (loss, slope, curvature) = weights - step, trial
            step = np.linalg.solve(curvature, slope)
        else:
            step /= 3
    return weights.reshape(-1, 3), curvature


def _loss(
    examples: sdk.Examples, signals: np.ndarray, weights: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """The negative log-likelihood of what came next, with its slope and curvature."""
    ridge = RIDGE * len(examples.wanted)
    loss, slope = ridge * weights @ weights / 2, ridge * weights
    curvature = ridge * np.eye(len(weights))
    for start in range(0, len(examples.wanted), QUESTIONS_AT_ONCE):
        block = slice(start, start + QUESTIONS_AT_ONCE)
        wanted = examples.wanted[block]
        curves = sdk.curves(examples.shares[signals, block]).swapaxes(0, 1)
        features = curves.reshape(len(weights), wanted.size)
        scores = (weights.astype("f") @ features).reshape(wanted.shape)
        scores -= scores.max(axis=1, keepdims=True)
        chance = np.exp(np.maximum(scores, -60)) * examples.stands_for[block]
        total, mass = chance.sum(axis=1, keepdims=True), wanted.sum(axis=1, keepdims=True)
        loss += float((wanted * (np.log(total) - scores)).sum(dtype=float))
        chance /= total
        slope = slope + features @ (chance * mass - wanted).ravel()
        by_question = features.reshape(len(weights), *wanted.shape)
        by_question -= np.einsum("fqc,qc->fq", by_question, chance)[:, :, None]
        features *= np.sqrt(chance * mass).ravel()
        curvature += features @ features.T
    return loss, slope, curvature


def _prune(
    weights: np.ndarray, curvature: np.ndarray, needed: float
) -> tuple[np.ndarray, np.ndarray]:
    """Drop the least useful signal while it adds less than needed; the others make up for it."""
    kept = np.arange(len(weights))
    while len(kept) > 1:
        columns = (3 * kept[:, None] + np.arange(3)).ravel()
        spread = np.linalg.inv(curvature[np.ix_(columns, columns)]).reshape(len(kept), 3, -1, 3)
        pulls = [np.linalg.solve(spread[k, :, k], weights[k]) for k in range(len(kept))]
        gains = np.einsum("kc,kc->k", weights, pulls) / 2
        if gains[least := int(gains.argmin())] >= needed:
            break
        weights = np.delete(weights - spread[:, :, least] @ pulls[least], least, axis=0)
        kept = np.delete(kept, least)
    return kept, weights


@sdk.hookimpl
def recommenders() -> list[type[sdk.Recommender]]:
    return [Hybrid]
