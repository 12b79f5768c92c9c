"""What a run will make: the configuration, copied so that edits cannot change a run under way."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from django.utils.translation import gettext as _

from recframework import sdk
from recframework.core.goals import Goal
from recframework.core.keys import digest
from recframework.core.lists import entry_name, purpose
from recframework.engine import plugins
from recframework.models import Arm, Extractor, Part, Placement, Run, Strategy
from recframework.models.strategies import GOALS


class StrategyError(Exception):
    """A strategy cannot run. The message names it and says why."""


@dataclass(frozen=True)
class Spec:
    """A strategy with its parts. `weight` and `refines` are its role in the hybrid above it."""

    id: int
    name: str
    plugin: str
    params: dict[str, Any] = field(default_factory=dict)
    heading: str = ""
    parts: tuple["Spec", ...] = ()
    weight: float = 1
    refines: bool = False
    error: str = ""

    @classmethod
    def of(cls, strategy: Strategy) -> "Spec":
        rows = list(Part.objects.select_related("strategy"))  # few, so one query reads them all

        def spec(strategy: Strategy, above: tuple[int, ...], **role: Any) -> Spec:
            own = (strategy.pk, strategy.name, strategy.plugin, strategy.params, strategy.heading)
            if strategy.pk in above:
                return cls(*own, error="it contains itself, and a cycle is refused")
            parts = (
                spec(row.strategy, (*above, strategy.pk), weight=row.weight, refines=row.refines)
                for row in rows
                if row.hybrid_id == strategy.pk
            )
            return cls(*own, tuple(parts), **role)

        return spec(strategy, ())

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Spec":
        return replace(cls(**data), parts=tuple(map(cls.from_json, data["parts"])))

    def recommender(self, **overrides: Any) -> sdk.Recommender:
        known = plugins.recommenders()
        if self.error or self.plugin not in known:
            cause = self.error or plugins.why_missing(self.plugin, "recommender")
            raise StrategyError(f"{self.name}: {cause}")
        try:
            return known[self.plugin](**self.params | overrides)
        except Exception as error:
            raise StrategyError(f"{self.name}: its parameters were refused: {error}") from error

    def walk(self) -> Iterator["Spec"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    @property
    def goals(self) -> set[Goal]:
        """What its plugin is good for; for a hybrid, what the parts that propose are good for."""
        if self.parts:
            return {goal for part in self.parts if not part.refines for goal in part.goals}
        return getattr(plugins.recommenders().get(self.plugin), "goals", set())

    def signature(self, weights: bool = True) -> int:
        """Changes when an edit would change its lists, or (without `weights`) what it learns."""
        parts = [(p.id, p.refines, weights and p.weight, p.signature()) for p in self.parts]
        return digest(self.plugin, sorted(self.params.items()), parts)


@dataclass(frozen=True)
class Target:
    """One set of lists to make."""

    spec: Spec
    goal: Goal
    repeats: bool = False
    catalogs: tuple[str, ...] = ()

    @classmethod
    def of(cls, strategy: Strategy, placement: Placement) -> "Target":
        spec, goal = Spec.of(strategy), Goal(strategy.goal or placement.goal)
        if placement.goal == Goal.AUDIENCE:
            goal = Goal.AUDIENCE
        elif spec.goals == {Goal.POPULAR}:
            goal = Goal.POPULAR
        return cls(
            spec, goal, placement.repeats and goal.is_personal, tuple(sorted(placement.catalogs))
        )

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Target":
        spec, catalogs = Spec.from_json(data["spec"]), tuple(data.get("catalogs", ()))
        return cls(spec, Goal(data["goal"]), data["repeats"], catalogs)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def learners(self) -> Iterator["Target"]:
        """The hybrids in it that learn, the innermost first. A broken one is reported when run."""
        for spec in reversed(list(self.spec.walk())):
            with suppress(StrategyError):
                if getattr(spec.recommender(), "learns", False) and not self.goal.is_constant:
                    yield replace(self, spec=spec)

    @property
    def name(self) -> str:
        return entry_name(self.spec.id, self.goal, self.repeats, self.catalogs)

    @property
    def purpose(self) -> str:
        return purpose(self.goal, self.repeats, self.catalogs)

    def __str__(self) -> str:
        return f"{self.spec.name} ({', '.join([self.goal, *self.catalogs])})"


def misfit(strategy: Strategy, placement: Placement) -> str:
    """Why a strategy could give a placement no list at all, or ""."""
    target, goal = Target.of(strategy, placement), Goal(placement.goal)
    goals = target.spec.goals
    if goal == Goal.POPULAR:
        fits = target.goal == goal and goal in goals
    elif goal == Goal.AUDIENCE:
        fits = goals != {Goal.POPULAR}
    elif goal.traits.own:
        fits = target.goal == Goal.POPULAR or (target.goal == goal and goal in goals)
    else:  # lists about items also serve a person, through what they did lately
        fits = target.goal in (goal, Goal.POPULAR) or target.goal.about_items
    if fits or not goals:  # a missing plugin is reported elsewhere
        return ""
    names = {"strategy": strategy, "goal": GOALS[goal]}
    return _("“%(strategy)s” cannot make lists for the goal “%(goal)s”.") % names


def targets_of(placement: Placement) -> list[Target]:
    strategies = [placement.strategy, *(row.strategy for row in placement.fallbacks.all())]
    return [Target.of(strategy, placement) for strategy in strategies]


def targets_in_use() -> list[Target]:
    placements = Placement.objects.select_related("strategy").prefetch_related(
        "fallbacks__strategy"
    )
    found = {target.name: target for placement in placements for target in targets_of(placement)}
    named = {placement.name: placement for placement in placements}
    for arm in Arm.objects.select_related("experiment", "strategy").exclude(strategy=None):
        if arm.strategy and (placement := named.get(arm.experiment.placement)):
            target = Target.of(arm.strategy, placement)
            found.setdefault(target.name, target)
    return [target for target in found.values() if target.goal.is_built]


def targets_of_run(run: Run) -> dict[str, Target]:
    return {name: Target.from_json(data) for name, data in run.plan["targets"].items()}


def extractors_in_use() -> list[dict[str, Any]]:
    enabled = Extractor.objects.filter(enabled=True)
    return [dict(row) for row in enabled.values("name", "plugin", "params", "weight")]
