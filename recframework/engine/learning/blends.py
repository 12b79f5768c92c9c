"""A hybrid learns a blend for each situation, from the newest part of the shop's own history."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from recframework.core.blend import Blend
from recframework.core.goals import Owner, Situation
from recframework.core.signals import FADES, PROFILE, stored_as
from recframework.engine.data.snapshot import Snapshot
from recframework.engine.learning.cases import cases
from recframework.engine.learning.examples import Batch, of_audiences, replayed
from recframework.engine.learning.holdout import Holdout, hold_back
from recframework.engine.plan import Target
from recframework.engine.scoring.blending import Signal
from recframework.engine.scoring.recipes import Blends, Recipe
from recframework.engine.scoring.scorers import blaming
from recframework.engine.scoring.workbench import Workbench
from recframework.sdk import Events, Examples

# With fewer questions, or from fewer people or orders, weights set by hand are safer.
FEWEST_QUESTIONS, FEWEST_UNITS = 150, 50
EXAMPLES = 4000  # to learn a situation from; half as many where it has fewer signals to weigh
ASKED_FOR_EACH = 3  # questions at most, since many have no right answer among their candidates
AUDIENCE_ITEMS = 200  # for each cut
EARLIER_CUT = 0.6  # what the examples of each earlier cut count for
JUDGED = 1000  # questions, at most, that a rival blend is fitted on, and that it is judged on


@dataclass
class Learned:
    """Both are by situation. One that has no blend uses the weights set by hand."""

    blends: dict[str, Any]
    report: dict[str, Any]


def learn(snapshot: Snapshot, target: Target, others: dict[str, Any]) -> Learned:
    """`others` is what the hybrids inside this one have learned."""

    @cache
    def cut(step: int) -> tuple[Holdout, Recipe]:
        holdout = hold_back(snapshot.drawing_on(target.catalogs), step)
        if Situation.LOOK_ALIKES in target.goal.situations:
            holdout = holdout.without_the_unchosen()
        return holdout, Recipe(Workbench(holdout.past, others), target)

    learned, blends = Learned({}, {}), Blends()
    for situation in target.goal.situations:
        recipe = cut(0)[1]
        recipe.blends = blends
        verdict, default = _default(recipe, situation)
        names = _worth_trying(recipe, situation, default, cut(0)[0].since)
        trial = recipe.even(names)
        if situation == Situation.CATEGORY:
            trial = Blend([*trial.weights, (PROFILE, [0, 1, 0])])
        batches = _replay(cut, blends | {situation: trial}, situation)
        units = [unit for batch in batches for unit in batch.units.tolist()]
        report = {"questions": len(units), "days": cut(0)[0].days, "verdict": verdict}
        blends[situation] = default
        if len(units) >= FEWEST_QUESTIONS and len(set(units)) >= FEWEST_UNITS:
            blends[situation], found = _choose(
                recipe, Batch.joined(batches), names, verdict, default
            )
            report |= found
        elif not default.learned:
            report["verdict"] = "too little history"
        if blends[situation].learned:
            learned.blends[situation] = asdict(blends[situation])
        learned.report[situation] = report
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


def _replay(
    cut: Callable[[int], tuple[Holdout, Recipe]], blends: Blends, situation: Situation
) -> list[Batch]:
    """While there is room for examples, earlier cuts add theirs."""
    batches, target = list[Batch](), cut(0)[1].target
    goal = target.goal
    room = most = EXAMPLES // (2 if situation in goal.traits.mixed else 1)
    for step in range(goal.traits.cuts):
        holdout, recipe = cut(step)
        if not len(holdout.past.data.events):
            break
        limit = ASKED_FOR_EACH * room if goal.is_served else AUDIENCE_ITEMS
        asked = cases(holdout, goal, target.repeats, situation, limit, to_learn=True)
        if not batches and (goal.traits.cuts - step) * len(asked) < FEWEST_QUESTIONS / 2:
            continue
        recipe.blends, recipe.on_trial = blends, situation
        if not goal.is_served:
            batches += of_audiences(recipe, asked)
            continue
        batches += (b.weighed(EARLIER_CUT**step) for b in replayed(recipe, situation, asked, room))
        room = most - sum(map(len, batches))
        if len(asked) >= limit or room < FEWEST_QUESTIONS:  # another cut means fitting all again
            break
    return batches


def _choose(
    recipe: Recipe, batch: Batch, names: dict[str, Signal], usual: str, default: Blend
) -> tuple[Blend, dict[str, Any]]:
    """The learned blend, the best single signal or the default: whichever ranks best the
    questions that it was not fitted on."""
    finders = [name for name, signal in names.items() if not signal.refines] or list(names)

    def learned(examples: Examples) -> Blend:
        assert recipe.combiner
        with blaming(recipe.target.spec.name):
            return replace(recipe.combiner.learn(examples), learned=True)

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
        blend = options[verdict](batch.examples)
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
    total = replace(blend, learned=False).apply(blend.signals, examples.shares[rows])
    luck = np.random.default_rng(0).random(total.shape, np.float32) * 1e-6
    order = np.argsort(np.where(examples.stands_for > 0, -total - luck, np.inf), axis=1)[:, :10]
    rank = np.cumsum(np.take_along_axis(examples.stands_for, order, axis=1), axis=1)
    right = np.take_along_axis(examples.wanted, order, axis=1) > 0
    gain = (right * (rank <= 10) / np.log2(rank.clip(1) + 1)).sum(axis=1)
    ideal = np.cumsum(1 / np.log2(np.arange(2, 12)))
    return float(np.mean(gain / ideal[np.count_nonzero(examples.wanted, axis=1).clip(1, 10) - 1]))


def _influence(examples: Examples, blend: Blend) -> list[float]:
    """Each signal's share of what separates candidates; negative if it holds them back."""
    votes, weight = blend.votes(examples.signals, examples.shares), examples.stands_for
    usual = (votes * weight).sum(axis=2, keepdims=True) / weight.sum(axis=1, keepdims=True)
    lift = ((votes - usual) * examples.wanted).sum(axis=(1, 2))
    return (lift / max(np.abs(lift).sum(), 1e-9)).astype(float).round(4).tolist()
