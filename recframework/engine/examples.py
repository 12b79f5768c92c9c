"""Held-back questions as a hybrid sees them: each signal's scores for pooled candidates."""

from collections.abc import Iterator

import numpy as np

from recframework.core.blend import pool_cart, shares
from recframework.core.goals import Goal
from recframework.engine.holdout import Holdout, Quiz
from recframework.engine.plan import Target
from recframework.engine.scoring import questions
from recframework.engine.scoring.blending import Blended
from recframework.engine.scoring.lists import depth_for
from recframework.sdk import Examples
from recframework.sdk.matrices import gather
from recframework.sdk.ranks import best

AUDIENCE_PEOPLE = 10_000  # the most recent, among whom a new product's buyers are sought
LIKELY, SAMPLED = 40, 56  # wrong candidates kept for each question, and drawn from the rest
CANDIDATES = 128


def examples_of(
    holdout: Holdout, hybrid: Blended, target: Target, quiz: Quiz
) -> Iterator[Examples]:
    past, goal = holdout.past, target.goal
    if goal == Goal.AUDIENCE:
        people = questions.people_in(past, quiz.scope)[:AUDIENCE_PEOPLE]
        blocks = iter(
            [questions.audience_block(past, people, np.ravel(quiz.carts or []), quiz.scope)]
        )
        wanted = quiz.wanted[:, people]
    else:
        candidates = past.candidates(quiz.scope)
        if quiz.people is not None:
            history = questions.histories(past, quiz.people, quiz.scope)
        else:
            history = questions.item_histories(past, quiz.carts or [], goal)
        if goal == Goal.ALIKE:  # what nobody had chosen even by the end may not have been on sale
            candidates = candidates[
                np.isin(candidates, np.r_[past.data.events.item, holdout.future.item])
            ]
        blocks = questions.blocks(history, candidates, goal, target.repeats, quiz.people)
        wanted = quiz.wanted[:, candidates]
    for block in blocks:
        pool = hybrid.pool(block.ask, block.excluded)
        right = gather(wanted[block.rows], pool.columns)
        yield _sampled(hybrid.names, pool.scores, pool.columns >= 0, right)


def cart_examples(holdout: Holdout, hybrid: Blended, quiz: Quiz) -> Iterator[Examples]:
    """Carts as serving sees them: the sums of their items' stored lists."""
    past, goal, carts = holdout.past, Goal.BOUGHT_TOGETHER, quiz.carts or []
    items, candidates = sorted({i for cart in carts for i in cart}), past.candidates(quiz.scope)
    history, lists = questions.item_histories(past, [[item] for item in items], goal), {}
    for block in questions.blocks(history, candidates, goal):
        answer = hybrid.answer(block.ask, block.excluded)
        columns = best(answer.scores, len(block.rows), depth_for(past, goal))
        assert answer.signals
        signals = answer.signals(columns)
        for row, own in enumerate(columns >= 0):
            if own.any():
                lists[items[block.rows[row]]] = (
                    candidates[columns[row, own]].tolist(),
                    signals[:, row, own],
                )
    constant = [signal.scorer.constant for signal in hybrid.signals]
    for start in range(0, len(carts), questions.BLOCK):
        block_carts = carts[start : start + questions.BLOCK]
        pools = [
            pool_cart([lists[i] for i in cart if i in lists], constant) for cart in block_carts
        ]
        columns = np.full((len(pools), max(len(keys) for keys, _ in pools)), -1)
        scores = np.zeros((len(constant), *columns.shape), np.float32)
        for row, (keys, total) in enumerate(pools):
            other = ~np.isin(keys, block_carts[row])
            columns[row, : other.sum()] = np.array(keys, int)[other]
            scores[:, row, : other.sum()] = total[:, other]
        right = gather(quiz.wanted[start : start + questions.BLOCK], columns)
        yield _sampled(hybrid.names, scores, columns >= 0, right)


def _sampled(
    names: list[str], scores: np.ndarray, valid: np.ndarray, right: np.ndarray
) -> Examples:
    """Keep the likeliest candidates, the right ones and a sample of the rest."""
    rows = np.flatnonzero(right.any(axis=1))
    share, valid, right = shares(scores[:, rows]), valid[rows], right[rows] > 0
    promise = np.where(valid, np.sqrt(share.clip(0)).sum(axis=0), -1)
    likely = np.argsort(np.argsort(-promise, axis=1), axis=1) < LIKELY
    sure = valid & (
        likely | (right & (np.cumsum(right & ~likely, axis=1) <= CANDIDATES - LIKELY - SAMPLED))
    )
    luck = np.random.default_rng(len(rows)).random(valid.shape)
    order = np.argsort(np.where(sure, -1, np.where(valid, luck, 2)), axis=1)[:, :CANDIDATES]
    rest = (valid & ~sure).sum(axis=1, keepdims=True)
    drawn = np.minimum(rest, CANDIDATES - sure.sum(axis=1, keepdims=True))
    stands_for = np.where(sure, 1, valid * rest / drawn.clip(1))

    def kept(array: np.ndarray) -> np.ndarray:
        out = np.zeros((*array.shape[:-1], CANDIDATES), np.float32)
        out[..., : order.shape[1]] = array[..., np.arange(len(rows))[:, None], order]
        return out

    wanted = kept(right & sure)
    # A question with many right answers counts for more, but not in proportion.
    wanted /= np.sqrt(wanted.sum(axis=1, keepdims=True).clip(1))
    return Examples(names, kept(share), kept(stands_for), wanted)


def joined(parts: list[Examples]) -> Examples:
    wanted = np.concatenate([part.wanted for part in parts])
    return Examples(
        parts[0].signals,
        np.concatenate([part.shares for part in parts], axis=1),
        np.concatenate([part.stands_for for part in parts]),
        wanted / wanted.sum(axis=1).mean(),
    )
