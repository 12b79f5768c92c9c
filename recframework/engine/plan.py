"""What a run will make: the configuration, copied so that edits cannot change a run under way."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from django.utils.translation import gettext as _

from recframework import sdk
from recframework.core.goals import Goal
from recframework.core.keys import digest
from recframework.core.lists import FORMAT, entry_name, purpose
from recframework.core.manifest import Entry
from recframework.core.records import Record
from recframework.engine import plugins
from recframework.engine.reports import Entrant
from recframework.engine.stages import StrategyError
from recframework.models import Arm, Extractor, Part, Placement, Run, Strategy
from recframework.models.strategies import GOALS

_OWN = ("id", "name", "plugin", "params", "heading")  # what a Spec copies of a Strategy
_ROLE = ("weight", "refines")  # and of the Part that it is


@dataclass(frozen=True)
class Spec(Record):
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
        parts = defaultdict(list)  # few, so one query reads them all
        columns = (f"strategy__{name}" for name in _OWN)
        for hybrid, *row in Part.objects.values_list("hybrid", *columns, *_ROLE):
            parts[hybrid].append(dict(zip(_OWN + _ROLE, row, strict=True)))

        def spec(own: dict[str, Any], above: tuple[int, ...]) -> Spec:
            if own["id"] in above:
                return cls(**own, error="it contains itself, and a cycle is refused")
            inner = (spec(part, (*above, own["id"])) for part in parts[own["id"]])
            return cls(**own, parts=tuple(inner))

        return spec({name: getattr(strategy, name) for name in _OWN}, ())

    def recommender(self, **overrides: Any) -> sdk.Recommender:
        known = plugins.recommenders()
        if self.error or self.plugin not in known:
            cause = self.error or plugins.why_missing(self.plugin, "recommender")
            raise StrategyError(f"{self.name}: {cause}")
        try:
            return known[self.plugin](**self.params | overrides)
        except Exception as error:
            refused = plugins.refusals(known[self.plugin], self.params | overrides).items()
            why = " ".join(f"{name}: {text}" if name else text for name, text in refused)
            raise StrategyError(f"{self.name}: its parameters were refused: {why}") from error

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
class Target(Record):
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


@dataclass
class Plan(Record):
    """What a build or a backtest is to do, and what its stages hand on to each other."""

    targets: list[Target] = field(default_factory=list)
    extractors: list[dict[str, Any]] = field(default_factory=list)
    weights: dict[str, float] = field(default_factory=dict)  # of attributes
    read_at: str = ""
    tallies: dict[str, dict[str, list[int]]] = field(default_factory=dict)  # of the Sources
    activity: list[Any] = field(default_factory=list)  # by which a tick notices any change
    placements: dict[str, str] = field(default_factory=dict)  # each with its strategy's target
    learned: dict[str, Any] = field(default_factory=dict)  # blends, by target
    entries: dict[str, Entry] = field(default_factory=dict)  # the rows being made, by target
    errors: dict[str, str] = field(default_factory=dict)  # by target
    full: int | None = None  # the build that a refresh adds to
    since: str = ""  # and when that read the shop
    entrants: list[Entrant] = field(default_factory=list)  # of a backtest; fallbacks have none
    repeats: bool = False  # whether the placement of a backtest allows them

    @classmethod
    def of(cls, run: Run) -> "Plan":
        return cls.from_json(run.plan) if run.plan.get("format") == FORMAT else cls()

    def save(self, run: Run) -> None:
        run.plan = self.to_json() | {"format": FORMAT}
        run.save(update_fields=["plan"])

    @property
    def named(self) -> dict[str, Target]:
        return {target.name: target for target in self.targets}

    @property
    def learners(self) -> list[Target]:
        return list({each.name: each for t in self.targets for each in t.learners()}.values())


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
    elif target.goal == Goal.POPULAR:
        fits = target.goal in goals
    else:  # lists about items also serve a person, through what they did lately
        finds = any(each.traits.rows and not each.traits.own for each in goals)
        owned = getattr(plugins.recommenders().get(strategy.plugin), "owned_only", False)
        fits = (target.goal == goal or target.goal.about_items) and (finds or Goal.POPULAR in goals)
        fits &= not owned or target.repeats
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


def extractors_in_use() -> list[dict[str, Any]]:
    enabled = Extractor.objects.filter(enabled=True)
    return [dict(row) for row in enabled.values("name", "plugin", "params", "weight")]
