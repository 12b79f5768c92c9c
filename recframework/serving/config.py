"""Placements, rules and the published manifest, cached in each process by one version number."""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any

from recframework import db
from recframework.conf import setting
from recframework.core.goals import Goal
from recframework.core.lists import entry_name
from recframework.core.manifest import Manifest
from recframework.core.reasons import Secrets
from recframework.core.table import ScopeTable
from recframework.core.words import fold
from recframework.models import (
    Attribute,
    Control,
    Experiment,
    Facet,
    Item,
    OtherKey,
    Placement,
    Rule,
    Strategy,
)
from recframework.models.experiments import SITE_WIDE
from recframework.models.placements import Filler
from recframework.serving.lists import Lists, read_whole
from recframework.serving.question import Store
from recframework.serving.rules import RuleBook

SETTLED = 60  # seconds after a change to an item, by which any that began earlier has committed

_VERSION = f"SELECT version, NULL FROM {Control._meta.db_table} WHERE id = 1"
_WITH_ITEMS = _VERSION.replace("NULL", f"(SELECT MAX(changed_at) FROM {Item._meta.db_table})")


@dataclass(frozen=True)
class Slot:
    """A placement with all that ranking needs to know about it."""

    placement: Placement
    goal: Goal
    primary: Lists | None  # None until a build has made them
    fallbacks: list[Lists]
    rules: RuleBook
    fills: bool = False  # whether the rest of `within` fills what the fallbacks leave empty
    filled_by: str = Filler.STRATEGY
    arm: str = ""  # of an experiment; or what fills the placement, if not its strategy

    @property
    def sources(self) -> list[Lists]:
        return [self.primary, *self.fallbacks] if self.primary else self.fallbacks


@dataclass(frozen=True)
class Split:
    """A running experiment."""

    id: int
    name: str
    ends: list[float]  # of each arm's share of the range from 0 to 1
    arms: list[dict[str, Any]]  # what each changes in a Slot


@dataclass
class Config:
    version: int
    manifest: Manifest
    tracking: bool = True
    widgets: bool = True
    removed: list[str] = field(default_factory=list)  # placements
    rules: list[Rule] = field(default_factory=list)
    private: set[str] = field(default_factory=set)
    has_other_keys: bool = False  # or else no query need look for a variant's product
    placements: dict[str, Slot] = field(default_factory=dict)
    splits: dict[str, Split] = field(default_factory=dict)  # by placement
    _lists: dict[str, Lists] = field(default_factory=dict)
    _tables: dict[str, ScopeTable | None] = field(default_factory=dict)
    _last_change: Any = None
    _settles_at: float = 0

    def slot(self, placement: Placement, strategy: Strategy | None = None) -> Slot:
        """The placement as it is served, or as it would be with another strategy."""
        found = (self.lists(row.strategy, placement) for row in placement.fallbacks.all())
        fallbacks = [lists for lists in found if lists]
        rules = (rule for rule in self.rules if rule.placement_id in (None, placement.pk))
        if Goal(placement.goal).traits.own:  # a person's own history is no place for promotions
            rules = (rule for rule in rules if rule.placement_id or rule.action == "block")
        return Slot(
            placement,
            Goal(placement.goal),
            self.lists(strategy or placement.strategy, placement)
            or (self._stand_in(placement) if strategy in (None, placement.strategy) else None),
            fallbacks,
            RuleBook(rules, placement.cap_attribute),
            fills=bool(fallbacks),
            filled_by=placement.filled_by,
            arm="" if placement.filled_by == Filler.STRATEGY else placement.filled_by,
        )

    def splits_of(self, placement: str) -> list[Split]:
        """The experiments that decide what it shows, the site-wide one first."""
        return [self.splits[name] for name in (SITE_WIDE, placement) if name in self.splits]

    def split(self, experiment: Experiment) -> Split | None:
        """None while an arm lacks its lists, as after a rollback: it would not be a fair test."""
        arms, changes = experiment.arms.all(), list[dict[str, Any]]()
        slot = self.placements.get(experiment.placement)
        for arm in arms:
            changes.append({"arm": arm.name, "filled_by": arm.filled_by})
            if slot and arm.strategy:
                changes[-1]["primary"] = self.lists(arm.strategy, slot.placement)
                if slot.goal.is_built and not changes[-1]["primary"]:
                    return None
        if experiment.placement == SITE_WIDE:
            changes[0] = {}
        return Split(
            experiment.pk, experiment.name, list(accumulate(a.share for a in arms)), changes
        )

    def lists(self, strategy: Strategy, placement: Placement) -> Lists | None:
        """The strategy's lists for the placement's goal, or else for a goal of its own."""
        purposes = (
            (placement.goal, placement.repeats),
            (placement.goal, not placement.repeats),
            (strategy.goal, placement.repeats),
            (Goal.POPULAR.value, False),
        )
        entries = self.manifest.entries
        for goal, repeats in purposes:
            # Until a build, lists that were made for other catalogues are better than none.
            plain = entry_name(strategy.pk, goal, repeats)
            others = (name for name in entries if name.partition("@")[0] == plain)
            name = entry_name(strategy.pk, goal, repeats, placement.catalogs)
            if entry := entries.get(name := name if name in entries else min(others, default="")):
                made = Lists(strategy.name, strategy.heading, Goal(entry.goal), entry)
                return self._lists.setdefault(name, made)
        return None

    def _stand_in(self, placement: Placement) -> Lists | None:
        entry = self.manifest.entries.get(self.manifest.placements.get(placement.name, ""))
        return Lists(entry.strategy, "", Goal(entry.goal), entry, True) if entry else None

    def before(self, placement: Placement) -> list[Slot]:
        """Those above it on its page, from the top: what it comes after, and what they do."""
        return self._before(placement.after, {placement.name})

    def behind(self, placement: Placement) -> list[Slot]:
        return self._behind.get(placement.name, [])

    def _before(self, names: list[str], seen: set[str]) -> list[Slot]:
        found = []
        for name in names:
            if name not in seen and (slot := self.placements.get(name)):
                seen.add(name)
                found += [*self._before(slot.placement.after, seen), slot]
        return found

    @cached_property
    def _behind(self) -> dict[str, list[Slot]]:
        found = defaultdict(list)
        for slot in self.placements.values():
            for above in self.before(slot.placement):
                found[above.placement.name].append(slot)
        return found

    def table(self, store: Store, scope: str) -> ScopeTable | None:
        if scope not in self._tables and scope in self.scopes:
            data = read_whole(store, self.manifest.catalogue_sets, scope)
            self._tables[scope] = ScopeTable.decode(data) if data else None
        return self._tables.get(scope)

    @cached_property
    def set_names(self) -> dict[int, str]:
        """For each set, a name that outlives the build."""
        return {
            list_set: f"{name}:{age}"
            for name, entry in self.manifest.entries.items()
            for age, list_set in enumerate(entry.sets)
        }

    @property
    def top_rating(self) -> float:
        return self.manifest.top_rating or setting("TOP_RATING")

    @property
    def scopes(self) -> list[str]:
        return self.manifest.scopes

    def quotable(self, words: str, known: Iterable[str]) -> str:
        """These stored words, less those of attributes that were not `known` to be private yet."""
        return words if not words or self.private.issubset(known) else self._secrets.left(words)

    @cached_property
    def _secrets(self) -> Secrets:
        categories = Attribute.objects.filter(kind=Attribute.Kind.CATEGORY)
        names = categories.values_list("name", flat=True).distinct()
        own = categories.filter(name__in=[name for name in names if fold(name) in self.private])
        return Secrets(self.private, own.values_list("value", flat=True).distinct())

    @cached_property
    def reads_attributes(self) -> bool:
        return any(slot.rules.names for slot in self.placements.values())

    def notice(self, last_change: Any) -> None:
        """Rules read attributes again when an item has changed, and once more a little later."""
        if last_change != self._last_change:
            self._last_change, self._settles_at = last_change, time.monotonic() + SETTLED
        elif self._settles_at and time.monotonic() > self._settles_at:
            self._settles_at = 0
        else:
            return
        for slot in self.placements.values():
            slot.rules.forget()


_cached: Config | None = None


def current() -> Config:
    """One query, unless something has changed since this process last looked."""
    global _cached
    config = _cached
    found = db.select(_WITH_ITEMS if config and config.reads_attributes else _VERSION)
    if config is None or not found or found[0][0] != config.version:
        config = _cached = load()
    else:
        config.notice(found[0][1])
    return config


def load(manifest: Manifest | None = None) -> Config:
    """The configuration over the published lists, or over those of another manifest."""
    control = Control.objects.select_related("published").defer("published__plan").get(pk=1)
    if manifest is None:
        manifest = Manifest.from_json(control.published.manifest if control.published else {})
    config = Config(
        version=control.version,
        tracking=control.tracking,
        widgets=control.widgets,
        manifest=manifest,
        removed=control.removed,
        rules=list(Rule.objects.select_related("item", "target")),
        private=Facet.private_names(),
        has_other_keys=OtherKey.objects.exists(),
    )
    placements = Placement.objects.select_related("strategy")
    for placement in placements.prefetch_related("fallbacks__strategy"):
        config.placements[placement.name] = config.slot(placement)
    running = Experiment.objects.filter(running=True).prefetch_related("arms__strategy")
    for experiment in running if control.tracking else ():
        if split := config.split(experiment):
            config.splits[experiment.placement] = split
    return config
