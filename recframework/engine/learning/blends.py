"""A hybrid learns a blend for each situation, from the newest part of the shop's own history."""

from collections import defaultdict
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np

from recframework.core.blend import Blend
from recframework.core.goals import Owner, Situation
from recframework.core.signals import FADES, PROFILE, stored_as
from recframework.engine.data.snapshot import Snapshot
from recframework.engine.learning.examples import Batch
from recframework.engine.learning.holdout import HistorySplit, hold_back, sampled
from recframework.engine.learning.supply import FEWEST_QUESTIONS, Supply
from recframework.engine.plan import Target
from recframework.engine.scoring.blending import Signal
from recframework.engine.scoring.recipes import Blends, Recipe
from recframework.engine.scoring.scorer import blaming
from recframework.engine.scoring.scorers import Scorers
from recframework.sdk import Events, Examples

# With fewer people or orders behind its questions, weights set by hand are safer.
FEWEST_UNITS = 50
JUDGED = 1000  # questions, at most, that a rival blend is fitted on, and that it is judged on


@dataclass
class Learned:
    """Both are by situation. One that has no blend uses the weights set by hand."""

    blends: dict[str, Any]
    report: dict[str, Any]


def learn(snapshot: Snapshot, target: Target, others: dict[str, Any]) -> Learned:
    """`others` is what the hybrids inside this one have learned."""
    goal, sample = target.goal, sampled(snapshot.drawing_on(target.catalogs))

    @lru_cache(None if len(goal.situations) > 1 else 1)  # each holds its plugins' state
    def cut(step: int) -> tuple[HistorySplit, Recipe]:
        holdout = hold_back(sample, step)
        if Situation.LOOK_ALIKES in goal.situations:
            holdout = holdout.without_the_unchosen()
        return holdout, Recipe(Scorers(holdout.past, others), target)

    learned, blends, (holdout, recipe) = Learned({}, {}), Blends(), cut(0)
    for situation in goal.situations:
        recipe.blends = blends
        verdict, default = _default(recipe, situation)
        names = _worth_trying(recipe, situation, default, holdout.since)
        supply = Supply(cut, recipe, situation, names)
        units = [unit for batch in supply.pilot for unit in batch.units.tolist()]
        report: dict[str, Any] = {"days": holdout.days, "verdict": verdict}
        if len(units) >= FEWEST_QUESTIONS and len(set(units)) >= FEWEST_UNITS:
            default, found = _choose(recipe, supply, verdict, default)
            report |= found
        elif not default.learned:
            report["verdict"] = "too little history"
        blends[situation] = default
        if default.learned:
            learned.blends[situation] = asdict(default)
        learned.report[situation] = report | {"questions": supply.questions}
    return learned


def _default(recipe: Recipe, situation: Situation) -> tuple[str, Blend]:
    """The blend to beat: the weights set by hand, or where rows are combined, what was learned
    for each alone."""
    traits, fixed = recipe.goal.traits, recipe.fixed(situation)
    alone = [recipe.blends[each] for each in traits.rows.values() if situation in traits.mixed]
    if not (alone and all(blend.learned for blend in alone)):
        return "fixed", fixed
    weights = defaultdict(list)
    for name, curves in chain(*(blend.weights for blend in alone)):
        weights[name].append(curves)
    merged = [(name, np.mean(own, axis=0).tolist()) for name, own in weights.items()]
    merged += [pair for pair in fixed.weights if pair[0] == PROFILE]
    return "merged", Blend(merged, learned=True)


def _worth_trying(
    recipe: Recipe, situation: Situation, default: Blend, since: Events
) -> dict[str, Signal]:
    """Where rows are combined, only the signals that they hold already. And no view or fade that
    would show this shop's history just as another does."""
    data, needed = recipe.snapshot.data, default.signals
    views = {"": True, "liked or not": data.events.of("rating").any()}
    # A fade for one kind corrects the others. Were that kind the usual one, it would replace them.
    fades = {f: 0 < 2 * since.of(k).sum() < len(since) for f, (_, k) in FADES.items() if k}
    combined = recipe.blends and situation in recipe.goal.traits.mixed
    held = {owner: recipe.used(owner) for owner in Owner}

    def adds(name: str, signal: Signal) -> bool:
        fade = stored_as(name)[1]
        owner = Owner.PERSON if fade is None else Owner.ITEM
        if combined and signal not in held[owner] and not signal.scorer.constant:
            return False
        return bool(views.get(signal.view, data.dated) and fades.get(fade or "", True))

    return {n: s for n, s in recipe.names(situation).items() if n in needed or adds(n, s)}


def _choose(
    recipe: Recipe, supply: Supply, usual: str, default: Blend
) -> tuple[Blend, dict[str, Any]]:
    """The learned blend, the best single signal or the default: whichever ranks best the
    questions that it was not fitted on."""
    batch, names, promising = Batch.joined(supply.pilot), supply.names, set[str]()
    finders = [name for name, signal in names.items() if not signal.refines] or list(names)

    def learned(examples: Examples) -> Blend:
        assert recipe.combiner
        with blaming(recipe.target.spec.name):
            blend = replace(recipe.combiner.learn(examples), learned=True)
        promising.update(blend.signals)
        return blend

    def single(examples: Examples) -> Blend:
        return max(map(_alone, finders), key=lambda blend: _quality(examples, blend))

    options = {"learned": learned, usual: lambda examples: default, "single": single}
    rng = np.random.default_rng(0)
    _, unit = np.unique(batch.units, return_inverse=True)
    folds = 2 if len(batch) > JUDGED else 4  # a small batch cannot spare half
    fold, rows = rng.permutation(unit.max() + 1)[unit] % folds, rng.permutation(len(batch))
    quality = dict.fromkeys(options, 0.0)
    for held in (fold[rows] == each for each in range(folds)):
        fitted, judged = batch[rows[~held][:JUDGED]], batch[rows[held][:JUDGED]]
        for verdict, fit in options.items():
            quality[verdict] += _quality(judged, fit(fitted)) / folds
    for verdict in sorted(quality, key=quality.__getitem__, reverse=True):
        in_full = verdict == "learned"
        blend = options[verdict](
            supply.rest(promising | {finders[0]}) if in_full else batch.examples
        )
        if _heeds_events(blend) or not _heeds_events(default):
            break
    sample = batch[rows[:JUDGED]]
    signals = [
        {"part": names[name].part if name in names else name, "influence": influence}
        | {"name": name, "alone": _quality(sample, _alone(name))}
        for name, influence in zip(sample.signals, _influence(sample, blend), strict=True)
    ]
    return blend, {"verdict": verdict, "quality": quality, "signals": signals}


def _heeds_events(blend: Blend) -> bool:
    """Whether any fresh event changes the list, which no gain on past questions may take away."""
    fades = (stored_as(name)[1] for name in blend.signals)
    return any(fade is not None and not FADES[fade][1] for fade in fades)


def _alone(name: str) -> Blend:
    return Blend([(name, [1, 0, 0])], learned=True)


def _quality(examples: Examples, blend: Blend) -> float:
    """NDCG at 10 among the pooled candidates."""
    rows = [examples.signals.index(name) for name in blend.signals]
    is_plain = [weights for _, weights in blend.weights] == [[1, 0, 0]]  # and needs no curves
    share, summed = examples.shares[rows], replace(blend, learned=False)
    total = share[0] if is_plain else summed.apply(blend.signals, share)
    luck = np.random.default_rng(0).random(total.shape, np.float32) * 1e-6
    order = np.argsort(np.where(examples.stands_for > 0, -total - luck, np.inf), axis=1)[:, :10]
    rank = np.cumsum(np.take_along_axis(examples.stands_for, order, axis=1), axis=1)
    right = np.take_along_axis(examples.wanted, order, axis=1) > 0
    gain = (right * (rank <= 10) / np.log2(rank.clip(1) + 1)).sum(axis=1)
    ideal = np.cumsum(1 / np.log2(np.arange(2, 12)))
    return float(np.mean(gain / ideal[np.count_nonzero(examples.wanted, axis=1).clip(1, 10) - 1]))


def _influence(examples: Examples, blend: Blend) -> list[float]:
    """Each signal's share of what separates candidates; negative if it holds them back."""
    rows, lift = list(map(examples.signals.index, blend.signals)), np.zeros(len(examples.signals))
    votes, weight = blend.votes(blend.signals, examples.shares[rows]), examples.stands_for
    usual = (votes * weight).sum(axis=2, keepdims=True) / weight.sum(axis=1, keepdims=True)
    lift[rows] = ((votes - usual) * examples.wanted).sum(axis=(1, 2))
    return (lift / max(np.abs(lift).sum(), 1e-9)).astype(float).round(4).tolist()
