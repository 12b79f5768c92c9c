"""Whether the lists on show are what the configuration asks for. Imports the engine."""

from functools import cached_property
from typing import Any

from django.utils.translation import gettext as _

from recframework.core.manifest import Entry, Manifest
from recframework.engine.plan import Plan, Target, extractors_in_use
from recframework.models import Control, Facet, Placement, Run, Strategy


class Freshness:
    """Made for one request: it reads the configuration once."""

    def __init__(self) -> None:
        self.control = Control.objects.select_related("published").get(pk=1)
        self.published = self.control.published
        self._targets: dict[Any, Target] = {}

    def target(self, strategy: Strategy, placement: Placement) -> Target:
        if (
            key := (strategy.pk, placement.goal, placement.repeats, *placement.catalogs)
        ) not in self._targets:
            self._targets[key] = Target.of(strategy, placement)
        return self._targets[key]

    def entry(self, run: Run | None, target: Target) -> Entry | None:
        """A run's lists for a target, however old."""
        return Manifest.from_json(run.manifest if run else {}).entries.get(target.name)

    def is_current(self, run: Run | None, target: Target) -> bool:
        entry = self.entry(run, target)
        return bool(entry and entry.signature == target.spec.signature())

    def features_changed(self, run: Run | None) -> bool:
        if not run:
            return False
        plan = Plan.of(run)
        return bool(plan.read_at) and (plan.extractors, plan.weights) != self._features

    def outdated(self, placement: Placement) -> list[str]:
        """Why the placement needs a build, in sentences."""
        reasons = []
        for strategy in [placement.strategy, *(row.strategy for row in placement.fallbacks.all())]:
            target, names = self.target(strategy, placement), {"strategy": strategy.name}
            is_stored = target.goal.is_served and target.goal.is_built
            if not is_stored or self.is_current(self.published, target):
                continue
            if self.entry(self.published, target):
                reasons.append(_("“%(strategy)s” was edited after its lists were built.") % names)
            else:
                reasons.append(_("“%(strategy)s” has no lists for this placement yet.") % names)
        return reasons

    @cached_property
    def placements(self) -> list[Placement]:
        found = Placement.objects.select_related("strategy")
        return list(found.prefetch_related("fallbacks__strategy"))

    def using(self, strategy: Strategy) -> list[Placement]:
        """The placements that show a strategy, be it as a fallback or as part of a hybrid."""
        return [
            placement
            for placement in self.placements
            if any(
                spec.id == strategy.pk
                for used in (placement.strategy, *(r.strategy for r in placement.fallbacks.all()))
                for spec in self.target(used, placement).spec.walk()
            )
        ]

    @cached_property
    def _features(self) -> tuple[list[dict[str, Any]], dict[str, float]]:
        weights = Facet.objects.exclude(weight=1).values_list("name", "weight")
        return extractors_in_use(), dict(weights)
