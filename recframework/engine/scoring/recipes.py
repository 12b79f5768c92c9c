"""A strategy as signals and blends, from which its rows are made."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from recframework.core.blend import Blend
from recframework.core.goals import Owner, Situation
from recframework.core.signals import FADES, PROFILE, Layout, faded, stored_as
from recframework.engine.plan import Target
from recframework.engine.scoring.blending import VIEWS, Blended, Signal
from recframework.engine.scoring.scorer import Leaf, blaming
from recframework.engine.stages import StrategyError
from recframework.sdk import Combiner

if TYPE_CHECKING:
    from recframework.engine.scoring.scorers import Scorers

Blends = dict[Situation, Blend]


class Recipe:
    """How one target is made: the signals that its rows could hold, and a blend for each
    situation, which decide those that they do. A plain strategy is a hybrid of one part."""

    def __init__(self, scorers: "Scorers", target: Target) -> None:
        self.target, self.goal = target, target.goal
        self.snapshot = scorers.snapshot.drawing_on(target.catalogs)
        plugin = target.spec.recommender()
        self.combiner = plugin if isinstance(plugin, Combiner) else None
        self.learns = bool(self.combiner and self.combiner.learns)
        self.blends: Blends = {}
        self.on_trial: Situation | None = None  # its blend is a stand-in, while one is learned
        self.signals: dict[Owner, list[Signal]] = {owner: [] for owner in Owner}
        for owner in self.goal.owners():
            for signal in self._signals(scorers, owner):
                if not (signal.scorer.constant or self.goal.is_constant):
                    self.signals[owner].append(signal)
                elif owner == self.goal.owners()[0]:
                    self.signals[Owner.SHOP].append(signal)

    def names(self, situation: Situation) -> dict[str, Signal]:
        """Every signal that a blend for this situation could weigh, by its name there."""
        fades = FADES if self.goal.about_people else [""]
        return {
            name: signal
            for owner in (*self.goal.owners(situation), Owner.SHOP)
            for signal in self.signals[owner]
            for name in (
                [faded(signal.name, fade) for fade in fades]
                if owner == Owner.ITEM
                else [signal.name]
            )
        }

    def fixed(self, situation: Situation) -> Blend:
        """The weights that staff gave the parts, each for the part as it is set."""
        spec, known = self.target.spec, self.names(situation)
        with blaming(spec.name):
            given = Blend([(str(spec.id), [1, 0, 0])])
            if self.combiner:
                given = self.combiner.fixed({str(part.id): part.weight for part in spec.parts})
        names = ((n, w) for part, w in given.weights for n in (faded(part, ""), part))
        if not (weights := [(name, weight) for name, weight in names if name in known]):
            raise StrategyError(f"{spec.name}: a hybrid needs a part with a weight above 0")
        if situation == Situation.CATEGORY:
            weights.append((PROFILE, [max(weight[0] for _, weight in weights), 0, 0]))
        return replace(given, weights=weights)

    def even(self, names: dict[str, Signal]) -> Blend:
        """A blend that favours no part, for when nothing has been learned yet."""
        sizes = Counter(signal.part for signal in names.values())
        return Blend([(name, [0, 1 / sizes[signal.part], 0]) for name, signal in names.items()])

    def used(self, owner: Owner) -> list[Signal]:
        """The signals that rows of this owner hold."""
        wanted = {
            signal
            for blend in self.blends.values()
            for signal, fade in map(stored_as, blend.signals)
            if (fade is not None) == (owner == Owner.ITEM)
        }
        own = self.blends.get(self.goal.situation_of(owner))
        if own and own.learned and owner != Owner.SHOP:
            # The first part finds candidates where history says nothing.
            wanted.update([s.name for s in self.signals[owner] if not s.refines][:1])
        return [signal for signal in self.signals[owner] if signal.name in wanted]

    def scorer(self, owner: Owner) -> Blended:
        """What chooses the links of this owner's rows."""
        shop = self.used(Owner.SHOP)
        if owner == Owner.SHOP:
            return Blended(shop, self.even({s.name: s for s in shop}), proposers=shop)
        owner = owner if owner in self.goal.owners() else self.goal.owners()[0]
        own, blend = self.used(owner), self.blends[self.goal.situation_of(owner)]
        # One event is the same under every fade.
        weights: dict[str, Any] = defaultdict(int)
        for name, curves in blend.weights:
            weights[stored_as(name)[0]] += np.array(curves)
        # What is the same for everyone joins an item's links when it is served, not in each row.
        finders = (own or shop) if owner == Owner.ITEM else own + shop
        willing = [signal for signal in finders if not signal.refines] or finders
        proposers = [signal for signal in willing if not signal.scorer.shortlist] or willing
        return Blended(own + shop, replace(blend, weights=list(weights.items())), proposers)

    def leaves(self) -> Iterator[Leaf]:
        for signal in (signal for owner in Owner for signal in self.used(owner)):
            yield from signal.scorer.leaves()

    def layout(self) -> Layout:
        signals = {owner: [signal.name for signal in self.used(owner)] for owner in Owner}
        shop, others = self.used(Owner.SHOP), signals[Owner.ITEM] + signals[Owner.PERSON]
        proposing = [signal.name for signal in shop if not (signal.refines and others)]
        return Layout(signals, self.blends, proposing, hybrid=bool(self.combiner))

    def _signals(self, scorers: "Scorers", owner: Owner) -> Iterator[Signal]:
        spec = self.target.spec
        useful = [p for p in spec.parts if self.target.repeats or not p.recommender().owned_only]
        for part in (useful or spec.parts) if self.combiner else [replace(spec, refines=False)]:
            variants = {"": {}, **(part.recommender().variants if self.learns else {})}
            for variant, params in variants.items():
                scorer = scorers.scorer(replace(self.target, spec=part), owner, **params)
                viewed = self.learns and owner == Owner.PERSON
                for view in VIEWS if viewed and not (scorer.constant or scorer.shortlist) else [""]:
                    name = f"{part.id}/{variant}/{view}".rstrip("/")
                    yield Signal(name, part.name, scorer, view, part.refines)
