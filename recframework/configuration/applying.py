"""Giving a placement the winner of a backtest, and changing nothing else in the shop."""

from itertools import count
from typing import Any

from recframework.engine.plan import Spec
from recframework.engine.reports import Change
from recframework.models import Part, Placement, Strategy


def duplicate(strategy: Strategy) -> Strategy:
    names = (f"{strategy.name[:85]}-copy{f'-{n}' if n > 1 else ''}" for n in count(1))
    name = next(name for name in names if not Strategy.objects.filter(name=name).exists())
    fields = {field: getattr(strategy, field) for field in ("plugin", "params", "heading", "goal")}
    copy, parts = Strategy.objects.create(name=name, **fields), list(strategy.parts.all())
    for part in parts:
        part.pk, part.hybrid = None, copy
    Part.objects.bulk_create(parts)
    return copy


def apply(placement: Placement, strategy: Strategy, changes: list[Change]) -> list[Any]:
    """Returns all that it changed or added."""
    touched: list[Any] = []
    placement.strategy = _varied(strategy, placement, changes, touched)
    placement.save(update_fields=["strategy"])
    return [*touched, placement]


def pending(strategy: Strategy, changes: list[Change]) -> list[Change]:
    """Those that would make a difference to the strategy as it is now."""
    specs = {spec.name: spec for spec in Spec.of(strategy).walk()}
    return [
        (name, param, value)
        for name, param, value in changes
        if name in specs
        and specs[name].recommender().params.model_dump(mode="json").get(param) != value
    ]


def _varied(strategy: Strategy, user: Any, changes: list[Change], touched: list[Any]) -> Strategy:
    """What anything but `user` uses is left as it is, and a copy is changed."""
    if not (own := pending(strategy, changes)):
        return strategy
    params = {param: value for name, param, value in own if name == strategy.name}
    users = {
        *strategy.placements.all(),
        *(part.hybrid for part in strategy.part_of.all()),
        *strategy.fallback_for.all(),
        *strategy.arms.all(),
    }
    if users - {user}:
        strategy = duplicate(strategy)
    strategy.params = strategy.params | params
    strategy.save()
    for part in strategy.parts.select_related("strategy"):
        part.strategy = _varied(part.strategy, strategy, own, touched)
        part.save()
    touched.append(strategy)
    return strategy
