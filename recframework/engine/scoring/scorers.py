"""Turns strategies into scorers over one snapshot, fitting each plugin at most once."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from recframework.core.blend import Blend
from recframework.core.goals import Owner
from recframework.engine.data import blobs
from recframework.engine.data.snapshot import Snapshot
from recframework.engine.memory import give_back_memory
from recframework.engine.plan import Target
from recframework.engine.scoring.recipes import Recipe
from recframework.engine.scoring.scorer import Leaf, Scorer, blaming, has_state
from recframework.sdk import Combiner, State

MANY_EVENTS = 1_000_000  # from here, all that plugins work out would take more than the snapshot


class Scorers:
    """`learned` maps a target's name to the blend that its hybrid learned for each situation.
    `stored` finds state that was fitted before, on `fitted_on` if that is older. While
    `refreshing`, the snapshot has newer events too, and quick plugins are fitted to it."""

    def __init__(
        self,
        snapshot: Snapshot,
        learned: dict[str, Any] | None = None,
        stored: Callable[[str], State | None] = lambda name: None,
        fitted_on: Snapshot | None = None,
        refreshing: bool = False,
    ) -> None:
        self.snapshot, self.fitted_on = snapshot, fitted_on or snapshot
        self.learned, self.stored = learned or {}, stored
        self.refreshing = refreshing
        self.states: dict[str, State] = {}
        self.subjects: dict[Any, Any] = {}  # whose rows the run makes
        self._work = ""

    def state(self, leaf: Leaf) -> State:
        if leaf.fit_name not in self.states:
            if (state := self.stored(leaf.fit_name)) is None:
                with blaming(leaf.name):
                    state = blobs.as_arrays(leaf.plugin.fit(leaf.data))
            self.states[leaf.fit_name] = state
        return self.states[leaf.fit_name]

    def turn_to(self, work: str) -> None:
        """Let go of what other work loaded and, in a large shop, of what it worked out."""
        if work == self._work:
            return
        self._work, self.states = work, {}
        if len(self.snapshot.data.events) > MANY_EVENTS:
            is_same, self.snapshot = self.fitted_on is self.snapshot, _bare(self.snapshot)
            self.fitted_on = self.snapshot if is_same else _bare(self.fitted_on)
            give_back_memory()

    def scorer(self, target: Target, owner: Owner = Owner.PERSON, **overrides: Any) -> Scorer:
        """What answers for whole histories or, with that owner, for single items."""
        plugin = target.spec.recommender(**overrides)
        if isinstance(plugin, Combiner):
            return self.recipe(target).scorer(owner)
        afresh = self.refreshing and (plugin.refits or not has_state(plugin))
        snapshot = self.snapshot if afresh or plugin.new_items else self.fitted_on
        seen, newest = (each.drawing_on(target.catalogs) for each in (snapshot, self.snapshot))
        data, evidence = (
            s.data if target.goal.traits.trusting else s.verified for s in (seen, newest)
        )
        apart = (data is not seen.data, seen.data is not snapshot.data and target.catalogs)
        renumbered = self.refreshing and snapshot is self.fitted_on
        return Leaf(target.spec.name, plugin, data, evidence, self.state, apart, afresh, renumbered)

    def recipe(self, target: Target) -> Recipe:
        """With what the hybrid learned, or else the weights that staff gave it."""
        recipe, learned = Recipe(self, target), self.learned.get(target.name) or {}
        for situation in target.goal.situations:
            own = recipe.learns and learned.get(situation)
            recipe.blends[situation] = Blend(**own) if own else recipe.fixed(situation)
        return recipe


def _bare(snapshot: Snapshot) -> Snapshot:
    return replace(snapshot, data=replace(snapshot.data))
