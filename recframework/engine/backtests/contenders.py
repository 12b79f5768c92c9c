"""Who takes part in a backtest: the strategies asked for, their variations, and the baselines."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod
from typing import Any

from recframework.core.goals import Goal
from recframework.core.keys import digest
from recframework.engine import plugins
from recframework.engine.plan import Spec, Target
from recframework.engine.reports import Change, Entrant
from recframework.engine.stages import StrategyError
from recframework.models import Placement, Strategy

MOST_VARIATIONS = 50


@dataclass(frozen=True)
class Contender:
    target: Target
    strategy: int | None
    baseline: bool = False
    changes: list[Change] = field(default_factory=list)
    in_use: list[Change] = field(default_factory=list)  # its own values of what others vary
    ruled: bool = True  # if not, it is there only to show what the rules cost

    @property
    def entrant(self) -> Entrant:
        name = self.target.spec.name
        values = self.changes or self.in_use
        said = [f"{f'{s}.' * (s != name)}{param}={value}" for s, param, value in values]
        said += ["(in use)"] * bool(self.in_use)
        label = " ".join([name, *said, *["without rules"] * (not self.ruled)])
        return Entrant(label, self.strategy, self.changes, self.baseline, self.ruled)


def contenders(
    placement: Placement, strategies: list[Strategy], vary: list[tuple[str, str, list[Any]]]
) -> list[Contender]:
    """Raises StrategyError for a variation that fits no strategy or that its plugin refuses."""
    if prod(len(values) for _, _, values in vary) > MOST_VARIATIONS:
        raise StrategyError(f"At most {MOST_VARIATIONS} combinations of values can be compared.")
    targets = [Target.of(strategy, placement) for strategy in strategies]
    inside = [{spec.name: spec for spec in target.spec.walk()} for target in targets]
    for name, _, _ in vary:
        if not any(name in specs for specs in inside):
            raise StrategyError(f"{name}: it is neither being tested nor a part of what is.")
    found = []
    for target, specs in zip(targets, inside, strict=True):
        axes = [
            _changes(specs[name], param, values) for name, param, values in vary if name in specs
        ]
        # The setting in use comes first, so that a variation must beat it to win.
        in_use = [_in_use(specs[name], param) for name, param, _ in vary if name in specs]
        others = [changes for changes in map(list, product(*axes)) if changes != in_use]
        found.append(Contender(target, target.spec.id, in_use=in_use))
        for changes in others:
            varied = replace(target, spec=_changed(target.spec, changes))
            found.append(Contender(varied, target.spec.id, changes=changes))
    baselines = list(_baselines(placement))
    there = [baseline.strategy for baseline in baselines]
    return [each for each in found if each.changes or each.strategy not in there] + baselines


def _baselines(placement: Placement) -> Iterator[Contender]:
    """The site's own strategies of the names that plugins give, or stand-ins where it has none."""
    goal = Goal.AUDIENCE if placement.goal == Goal.AUDIENCE else Goal.POPULAR
    for plugin in plugins.recommenders().values():
        if (Goal.AUDIENCE in plugin.goals) == (goal == Goal.AUDIENCE):
            for name, params in vars(plugin).get("baselines", {}).items():
                own = Strategy.objects.filter(name=name, plugin=plugin.name).first()
                spec = Spec.of(own) if own else Spec(digest(name), name, plugin.name, params)
                target = Target(spec, goal, catalogs=tuple(sorted(placement.catalogs)))
                yield Contender(target, own.pk if own else None, baseline=True)


def _changes(spec: Spec, param: str, values: list[Any]) -> list[Change]:
    """The values as the plugin reads them, so that the winner's can be stored as they are."""
    read = (spec.recommender(**{param: value}).params.model_dump(mode="json") for value in values)
    return [(spec.name, param, params[param]) for params in read]


def _in_use(spec: Spec, param: str) -> Change:
    return spec.name, param, spec.recommender().params.model_dump(mode="json")[param]


def _changed(spec: Spec, changes: list[Change]) -> Spec:
    """With other values, wherever in its parts. What changes gets an id of its own to learn by."""
    params = {param: value for name, param, value in changes if name == spec.name}
    parts = tuple(_changed(part, changes) for part in spec.parts)
    if not params and parts == spec.parts:
        return spec
    return replace(spec, id=digest(spec.id, changes), params=spec.params | params, parts=parts)
