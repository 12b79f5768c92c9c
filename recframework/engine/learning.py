"""A hybrid learns its blend from the newest part of the shop's own history."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from recframework.core.blend import Blend, pool_cart, shares
from recframework.core.goals import Goal
from recframework.engine.data.snapshot import Snapshot
from recframework.engine.holdout import Holdout, Quiz, hold_back, quizzes
from recframework.engine.plan import Target
from recframework.engine.scoring import questions
from recframework.engine.scoring.blending import Blended, Signal
from recframework.engine.scoring.lists import depth_for
from recframework.engine.scoring.scorers import blaming
from recframework.engine.scoring.scores import best
from recframework.engine.scoring.workbench import Workbench
from recframework.sdk import Combiner, Examples
from recframework.sdk.matrices import gather

FEWEST_QUESTIONS = 150  # with fewer, weights set by hand are safer
MOST_QUESTIONS = {Goal.PERSONAL: 12_000}  # 6,000 for the other goals
CART_QUESTIONS = 3000
# While there is room for questions, earlier cuts add theirs. Baskets want only the latest.
CUTS = {Goal.PERSONAL: 3, Goal.AUDIENCE: 5, Goal.ALIKE: 3}
AUDIENCE_ITEMS, AUDIENCE_PEOPLE = 200, 10_000  # for each cut
LIKELY, SAMPLED = 40, 56  # wrong candidates kept for each question, and drawn from the rest
CANDIDATES = 128


@dataclass
class Learned:
    blends: dict[str, Any] | None  # None: use the weights set by hand
    report: dict[str, Any]


def learn(snapshot: Snapshot, target: Target, others: dict[str, Any]) -> Learned:
    """`others` is what the hybrids inside this one have learned."""
    combiner, goal = target.spec.recommender(), target.goal
    assert isinstance(combiner, Combiner)
    others = {name: blends for name, blends in others.items() if name != target.name}
    fixed, cuts = Workbench(snapshot).blend(target), CUTS.get(goal, 1)
    signals = _distinct(Workbench(snapshot, others).signals(target), snapshot)
    parts: list[Examples] = []
    room = MOST_QUESTIONS.get(goal, 6000)
    for step in range(cuts):
        holdout = hold_back(snapshot, step)
        bench = Workbench(holdout.past, others)
        hybrid = bench.blended(target, _distinct(bench.signals(target), snapshot), fixed)
        limit = AUDIENCE_ITEMS if goal == Goal.AUDIENCE else room
        asked = list(quizzes(holdout, goal, limit, target.repeats))
        if not step and cuts * sum(map(len, asked)) < FEWEST_QUESTIONS / 2:
            break
        parts += (part for quiz in asked for part in _examples(holdout, hybrid, target, quiz))
        room -= sum(map(len, asked))
        if room < FEWEST_QUESTIONS:
            break
    count = sum(len(part.wanted) for part in parts)
    report: dict[str, Any] = {
        "questions": count,
        "days": holdout.days,
        "verdict": "too little history",
    }
    if count < FEWEST_QUESTIONS:
        return Learned(None, report)

    examples = _joined(parts)
    with blaming(target.spec.name):
        blend = replace(combiner.learn(examples), learned=True)
    alone = {s: _quality(examples, Blend([(s.name, [1, 0, 0])])) for s in signals}
    single = max((s for s in signals if not s.refines), key=alone.__getitem__, default=signals[0])
    options = {
        "learned": blend,
        "fixed": fixed,
        "single": Blend([(single.name, [1, 0, 0])], learned=True),
    }
    quality = {verdict: _quality(examples, option) for verdict, option in options.items()}
    verdict = max(quality, key=quality.__getitem__)
    blends = {"blend": vars(options[verdict])}
    if goal == Goal.BOUGHT_TOGETHER and verdict == "learned":
        hybrid.blend = blend
        asked = list(quizzes(holdout, goal, CART_QUESTIONS, carts=True))
        carts = [part for quiz in asked for part in _cart_examples(holdout, hybrid, quiz)]
        if sum(len(part.wanted) for part in carts) >= FEWEST_QUESTIONS:
            with blaming(target.spec.name):
                blends["cart"] = vars(replace(combiner.learn(_joined(carts)), learned=True))
    influence = _influence(examples, options[verdict])
    report |= {"verdict": verdict, "quality": quality}
    report["signals"] = [
        {"part": s.part, "label": s.label, "alone": alone[s], "influence": influence[row]}
        for row, s in enumerate(signals)
    ]
    return Learned(None if verdict == "fixed" else blends, report)


def _distinct(signals: list[Signal], snapshot: Snapshot) -> list[Signal]:
    """Without the views that would show this shop's history just as it is."""
    data = snapshot.data
    differs = {"": True, "liked or not": data.events.of("rating").any()}
    return [signal for signal in signals if differs.get(signal.view, data.dated)]


def _examples(holdout: Holdout, hybrid: Blended, target: Target, quiz: Quiz) -> Iterator[Examples]:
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


def _cart_examples(holdout: Holdout, hybrid: Blended, quiz: Quiz) -> Iterator[Examples]:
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


def _joined(parts: list[Examples]) -> Examples:
    wanted = np.concatenate([part.wanted for part in parts])
    return Examples(
        parts[0].signals,
        np.concatenate([part.shares for part in parts], axis=1),
        np.concatenate([part.stands_for for part in parts]),
        wanted / wanted.sum(axis=1).mean(),
    )


def _quality(examples: Examples, blend: Blend) -> float:
    """NDCG at 10 among the pooled candidates."""
    rows = [examples.signals.index(name) for name in blend.signals]
    total = blend.votes(blend.signals, examples.shares[rows]).sum(axis=0)
    luck = np.random.default_rng(0).random(total.shape, np.float32) * 1e-6
    order = np.argsort(-total - luck, axis=1)
    rank = np.cumsum(np.take_along_axis(examples.stands_for, order, axis=1), axis=1)
    right = np.take_along_axis(examples.wanted, order, axis=1) > 0
    gain = (right * (rank <= 10) / np.log2(rank.clip(1) + 1)).sum(axis=1)
    ideal = np.cumsum(1 / np.log2(np.arange(2, 12)))[right.sum(axis=1).clip(1, 10) - 1]
    return float(np.mean(gain / ideal))


def _influence(examples: Examples, blend: Blend) -> list[float]:
    """Each signal's share of what separates candidates; negative if it holds them back."""
    votes, weight = (
        blend.votes(examples.signals, examples.shares[:, :1000]),
        examples.stands_for[:1000],
    )
    usual = (votes * weight).sum(axis=2, keepdims=True) / weight.sum(axis=1, keepdims=True)
    lift = ((votes - usual) * examples.wanted[:1000]).sum(axis=(1, 2))
    return (lift / max(np.abs(lift).sum(), 1e-9)).astype(float).round(4).tolist()
