"""A hybrid learns its blend from the newest part of the shop's own history."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from recframework.core.blend import Blend
from recframework.core.goals import Goal
from recframework.engine.data.snapshot import Snapshot
from recframework.engine.examples import cart_examples, examples_of, joined
from recframework.engine.holdout import hold_back, quizzes
from recframework.engine.plan import Target
from recframework.engine.scoring.blending import Signal
from recframework.engine.scoring.scorers import blaming
from recframework.engine.scoring.workbench import Workbench
from recframework.sdk import Combiner, Examples

FEWEST_QUESTIONS = 150  # with fewer, weights set by hand are safer
MOST_QUESTIONS = {Goal.PERSONAL: 12_000}  # 6,000 for the other goals
CART_QUESTIONS = 3000
# While there is room for questions, earlier cuts add theirs. Baskets want only the latest.
CUTS = {Goal.PERSONAL: 3, Goal.AUDIENCE: 5, Goal.ALIKE: 3}
AUDIENCE_ITEMS = 200  # for each cut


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
        parts += (part for quiz in asked for part in examples_of(holdout, hybrid, target, quiz))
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

    examples = joined(parts)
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
        carts = [part for quiz in asked for part in cart_examples(holdout, hybrid, quiz)]
        if sum(len(part.wanted) for part in carts) >= FEWEST_QUESTIONS:
            with blaming(target.spec.name):
                blends["cart"] = vars(replace(combiner.learn(joined(carts)), learned=True))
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


def _quality(examples: Examples, blend: Blend) -> float:
    """NDCG at 10 among the pooled candidates."""
    rows = [examples.signals.index(name) for name in blend.signals]
    total = blend.votes(blend.signals, examples.shares[rows]).sum(axis=0)
    luck = np.random.default_rng(0).random(total.shape, np.float32) * 1e-6
    order = np.argsort(np.where(examples.stands_for > 0, -total - luck, np.inf), axis=1)[:, :10]
    rank = np.cumsum(np.take_along_axis(examples.stands_for, order, axis=1), axis=1)
    right = np.take_along_axis(examples.wanted, order, axis=1) > 0
    gain = (right * (rank <= 10) / np.log2(rank.clip(1) + 1)).sum(axis=1)
    ideal = np.cumsum(1 / np.log2(np.arange(2, 12)))
    return float(np.mean(gain / ideal[np.count_nonzero(examples.wanted, axis=1).clip(1, 10) - 1]))


def _influence(examples: Examples, blend: Blend) -> list[float]:
    """Each signal's share of what separates candidates; negative if it holds them back."""
    votes, weight = (
        blend.votes(examples.signals, examples.shares[:, :1000]),
        examples.stands_for[:1000],
    )
    usual = (votes * weight).sum(axis=2, keepdims=True) / weight.sum(axis=1, keepdims=True)
    lift = ((votes - usual) * examples.wanted[:1000]).sum(axis=(1, 2))
    return (lift / max(np.abs(lift).sum(), 1e-9)).astype(float).round(4).tolist()
