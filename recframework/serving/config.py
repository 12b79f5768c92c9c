"""Placements, rules and the published manifest, cached in each process by one version number."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from recframework import db
from recframework.conf import setting
from recframework.core.goals import Goal
from recframework.core.lists import FORMAT, TERMS, RankedList, entry_name
from recframework.core.words import fold
from recframework.models import Control, Facet, Placement, Rule, Strategy


@dataclass(frozen=True)
class Lists:
    """One strategy's lists for one goal."""

    strategy: str
    heading: str
    goal: Goal
    sets: list[int]  # the newest first: a partial build's, then the full build's
    entry: dict[str, Any]


@dataclass(frozen=True)
class Slot:
    """A placement with all that ranking needs to know about it."""

    placement: Placement
    goal: Goal
    primary: Lists | None  # None until a build has made them
    fallbacks: list[Lists]
    rules: list[Rule]


@dataclass(frozen=True)
class Config:
    version: int
    tracking: bool
    widgets: bool
    manifest: dict[str, Any]
    rules: list[Rule]
    private: set[str]
    placements: dict[str, Slot] = field(default_factory=dict)
    shop_lists: dict[tuple[int, int], RankedList | None] = field(default_factory=dict)

    def slot(self, placement: Placement, strategy: Strategy | None = None) -> Slot:
        """The placement as it is served, or as it would be with another strategy."""
        fallbacks = (self.lists(row.strategy, placement) for row in placement.fallbacks.all())
        return Slot(
            placement,
            Goal(placement.goal),
            self.lists(strategy or placement.strategy, placement),
            [lists for lists in fallbacks if lists],
            [rule for rule in self.rules if rule.placement_id in (None, placement.pk)],
        )

    def lists(self, strategy: Strategy, placement: Placement) -> Lists | None:
        """The strategy's lists for the placement's goal, or else for a goal of its own."""
        for name in (
            entry_name(strategy.pk, placement.goal, placement.repeats),
            entry_name(strategy.pk, placement.goal, not placement.repeats),
            entry_name(strategy.pk, strategy.goal, placement.repeats),
            entry_name(strategy.pk, Goal.POPULAR),
        ):
            if entry := self.manifest.get("entries", {}).get(name):
                goal = Goal(entry["goal"])
                return Lists(strategy.name, strategy.heading, goal, entry["sets"], entry)
        return None

    def item_lists(self, goal: str) -> Lists | None:
        """What the site shows beside an item for this goal: the material for fold-in."""
        slots = sorted(self.placements.values(), key=lambda slot: slot.placement.pk)
        shown = [slot.primary for slot in slots] + [f for slot in slots for f in slot.fallbacks]
        return next((lists for lists in shown if lists and lists.goal == goal), None)

    @property
    def term_sets(self) -> list[int]:
        return self.manifest.get("entries", {}).get(TERMS, {}).get("sets", [])

    @cached_property
    def public_sets(self) -> dict[int, str]:
        """The sets that hold nobody's own list, each under a name that outlives the build."""
        return {
            list_set: f"{name}:{age}"
            for name, entry in self.manifest.get("entries", {}).items()
            if entry.get("goal") not in (Goal.PERSONAL, Goal.AUDIENCE)
            for age, list_set in enumerate(entry["sets"])
        }

    @property
    def top_rating(self) -> float:
        return self.manifest.get("top_rating", setting("TOP_RATING"))

    @property
    def scopes(self) -> list[str]:
        return self.manifest.get("scopes", [""])

    def may_quote(self, lists: Lists) -> bool:
        """False if an attribute became private after these lists' reasons were written."""
        return self.private.issubset(lists.entry.get("private", ()))


_cached: Config | None = None


def current() -> Config:
    """One query, unless something has changed since this process last looked."""
    global _cached
    versions = db.select(Control, f"SELECT version FROM {Control._meta.db_table} WHERE id = 1")
    config = _cached
    if config is None or versions != [(config.version,)]:
        config = _cached = load()
    return config


def load(manifest: dict[str, Any] | None = None) -> Config:
    """The configuration over the published lists, or over those of another manifest."""
    control = Control.objects.select_related("published").defer("published__plan").get(pk=1)
    if manifest is None:
        manifest = control.published.manifest if control.published else {}
    config = Config(
        version=control.version,
        tracking=control.tracking,
        widgets=control.widgets,
        manifest=manifest if manifest.get("format") == FORMAT else {},
        rules=list(Rule.objects.select_related("item", "target")),
        private=private_attributes(),
    )
    placements = Placement.objects.select_related("strategy")
    for placement in placements.prefetch_related("fallbacks__strategy"):
        config.placements[placement.name] = config.slot(placement)
    return config


def private_attributes() -> set[str]:
    """Their folded names: `Supplier` is as private as `supplier`."""
    marked = Facet.objects.filter(private=True).values_list("name", flat=True)
    return set(map(fold, [*marked, *setting("PRIVATE_ATTRIBUTES")]))
