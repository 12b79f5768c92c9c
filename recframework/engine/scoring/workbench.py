"""Turns strategies into scorers over one snapshot, fitting each plugin at most once."""

from collections.abc import Callable, Iterable
from typing import Any

from recframework.core.blend import Blend
from recframework.core.goals import Goal
from recframework.core.lists import entry_name
from recframework.engine.data import blobs
from recframework.engine.data.snapshot import Snapshot
from recframework.engine.plan import Spec, StrategyError, Target
from recframework.engine.scoring.blending import PROPOSALS, VIEWS, Blended, Signal
from recframework.engine.scoring.scorers import Leaf, Scorer, blaming
from recframework.sdk import Combiner, State

AUDIENCE_PROPOSALS = 400


class Workbench:
    """`learned` maps a target's name to what its hybrid learned: a "blend", and perhaps one for
    a "cart". `stored` finds state that was fitted before, on `fitted_on` if that is older."""

    def __init__(
        self,
        snapshot: Snapshot,
        learned: dict[str, Any] | None = None,
        stored: Callable[[str], State | None] = lambda name: None,
        fitted_on: Snapshot | None = None,
    ) -> None:
        self.snapshot, self.fitted_on = snapshot, fitted_on or snapshot
        self.learned, self.stored = learned or {}, stored
        self.states: dict[str, State] = {}

    def state(self, leaf: Leaf) -> State:
        if leaf.fit_name not in self.states:
            if (state := self.stored(leaf.fit_name)) is None:
                with blaming(leaf.name):
                    state = blobs.as_arrays(leaf.plugin.fit(leaf.data))
            self.states[leaf.fit_name] = state
        return self.states[leaf.fit_name]

    def keep_only(self, leaves: Iterable[Leaf]) -> None:
        """Let go of the state of other plugins, which can be loaded again."""
        needed = {leaf.fit_name for leaf in leaves}
        self.states = {name: state for name, state in self.states.items() if name in needed}

    def scorer(self, target: Target, **overrides: Any) -> Scorer:
        spec, goal = target.spec, target.goal
        plugin = spec.recommender(**overrides)
        if not isinstance(plugin, Combiner):
            snapshot = self.snapshot if plugin.new_items else self.fitted_on
            return Leaf(spec.name, plugin, snapshot.data_for(goal), goal, self.state)
        blend, signals = self.blend(target), self.signals(target)
        used = {*blend.signals, *self.blend(target, "cart").signals}
        if blend.learned:  # the first part finds candidates where history says nothing
            used.update([signal.name for signal in signals if not signal.refines][:1])
        if not used:
            raise StrategyError(f"{spec.name}: a hybrid needs a part with a weight above 0")
        return self.blended(target, [signal for signal in signals if signal.name in used], blend)

    def blended(self, target: Target, signals: list[Signal], blend: Blend) -> Blended:
        audience = target.goal == Goal.AUDIENCE
        return Blended(signals, blend, AUDIENCE_PROPOSALS if audience else PROPOSALS)

    def blend(self, target: Target, use: str = "blend") -> Blend:
        """What the hybrid learned, or else the weights that staff gave it."""
        spec, plugin = target.spec, target.spec.recommender()
        assert isinstance(plugin, Combiner)
        learned = self.learned.get(entry_name(spec.id, target.goal, target.repeats))
        if learned and plugin.learns:
            return Blend(**learned.get(use, learned["blend"]))
        with blaming(spec.name):
            return plugin.fixed({str(part.id): part.weight for part in spec.parts})

    def signals(self, target: Target) -> list[Signal]:
        """Every signal that the hybrid could weigh."""
        return [signal for part in target.spec.parts for signal in self._signals(part, target)]

    def _signals(self, part: Spec, hybrid: Target) -> list[Signal]:
        signals = []
        for variant, params in {"": {}, **part.recommender().variants}.items():
            scorer = self.scorer(Target(part, hybrid.goal, hybrid.repeats), **params)
            personal = hybrid.goal in (Goal.PERSONAL, Goal.AUDIENCE)
            for view in VIEWS if personal and not (scorer.constant or scorer.shortlist) else [""]:
                name = f"{part.id}/{variant}/{view}".rstrip("/")
                signals.append(Signal(name, part.name, scorer, view, part.refines))
        return signals
