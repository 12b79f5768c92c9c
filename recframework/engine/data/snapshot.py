"""The shop at one moment: what plugins see, and what the engine needs to map it back."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import orjson

from recframework.core.keys import split_ref
from recframework.core.lists import CATALOGUE
from recframework.engine.data import blobs
from recframework.hosts import registry
from recframework.sdk import Dataset, Events, Feature, Items
from recframework.sdk.evidence import NEW_DAYS
from recframework.sdk.matrices import spans

NAME = "snapshot"
_TEXTUAL = ("keys", "titles", "texts", "categories", "weights", "translations")
_OWN = ("visitors", "unverified", "last_events", "event_ids", "top_rating")

Groups = dict[str, dict[str, Any]]  # of named arrays


@dataclass(frozen=True)
class ItemTable:
    """For each item, what plugins are not told."""

    ids: np.ndarray
    scopes: np.ndarray  # each item's first, and then those of `shared`
    shared: np.ndarray  # the items that are in several scopes, once for each further one
    members: np.ndarray  # pairs of a product and its brand or category
    live: np.ndarray  # not retired, so it has a page
    offered: np.ndarray  # also available, so it may be recommended
    families: np.ndarray  # near-duplicates share a number above 0
    checks: np.ndarray  # of each key; 0 where that is only the primary key

    def within(self, *scopes: str) -> np.ndarray:
        """A mask of the items in any of these scopes."""
        found, size = np.isin(self.scopes, scopes), len(self.ids)
        found[self.shared[found[size:]]] = True
        return found[:size]

    @property
    def scoped(self) -> np.ndarray:
        """The item of each entry in `scopes`."""
        return np.r_[np.arange(len(self.ids)), self.shared]


@dataclass(frozen=True)
class Snapshot:
    """It knows people only by number: an answer means nothing once the Visitor is erased."""

    data: Dataset
    item_table: ItemTable
    visitors: np.ndarray  # each person's Visitor id; 0 for one who is a guest or anonymous
    unverified: np.ndarray  # browsers with no address of their own, of which anyone can make more
    last_events: np.ndarray  # each person's highest Interaction id
    event_ids: np.ndarray  # each event's Interaction id, unless it was narrowed `with_events`
    top_rating: float
    catalogs: tuple[str, ...] | None = None  # that it has been narrowed to

    @cached_property
    def verified(self) -> Dataset:
        """For the lists that a flood of sessions must not reach."""
        events = self.data.events
        if not (doubtful := self.unverified[events.person]).any():
            return self.data
        events = events[~doubtful]
        newest = events.age.min(initial=np.inf)
        return replace(self.data, events=replace(events, age=events.age - newest))

    @cached_property
    def scopes(self) -> list[str]:
        return np.unique(
            self.item_table.scopes[self.item_table.live[self.item_table.scoped]]
        ).tolist() or [""]

    @cached_property
    def new(self) -> np.ndarray:
        """Which items are lately listed and not yet sold."""
        return np.isnan(self.data.first_sold) & (self.data.items.added <= NEW_DAYS)

    def sizes(self) -> dict[str, Any]:
        items, people = int(self.item_table.live.sum()), int(np.count_nonzero(self.visitors))
        return {"items": items, "people": people, "events": len(self.data.events)}

    def candidates(self, scope: str) -> np.ndarray:
        return np.flatnonzero(self.item_table.offered & self.item_table.within(scope))

    def drawing_on(self, catalogs: tuple[str, ...]) -> "Snapshot":
        """As a placement that names these catalogues sees the shop: only their items are offered,
        and what was done with a product was also done with its brand."""
        if self.catalogs is not None or not (catalogs or len(self.item_table.members)):
            return self
        if catalogs not in self._narrowed:
            labels = [split_ref(key)[0] for key in self.data.items.keys]
            wanted = np.isin(labels, [c for c in set(labels) if registry.drawn_on(c, catalogs)])
            item_table = replace(self.item_table, offered=self.item_table.offered & wanted)
            narrowed = replace(self, item_table=item_table, catalogs=catalogs)
            if len(pairs := item_table.members[wanted[item_table.members[:, 1]]]):
                narrowed = narrowed.with_events(_with_groups(self.data.events, pairs))
            self._narrowed[catalogs] = narrowed
        return self._narrowed[catalogs]

    @cached_property
    def _narrowed(self) -> dict[tuple[str, ...], "Snapshot"]:
        return {}

    def with_events(self, events: Events) -> "Snapshot":
        return replace(self, data=replace(self.data, events=events))

    def save(self, run_id: int) -> None:
        """All but the catalogue, which a refresh may share with its full build."""
        data = self.data
        groups: Groups = {
            "event": data.events.arrays(),
            "people": {"shoppers": data.shoppers, "ordered": data.ordered},
            "own": {name: getattr(self, name) for name in _OWN},
        }
        _save(run_id, NAME, groups, {"kinds": data.events.kinds, "min_shoppers": data.min_shoppers})

    @classmethod
    def load(cls, run_id: int, catalogue: "Catalogue", mapped: bool) -> "Snapshot":
        groups, text = _load(run_id, NAME, mapped)
        events = Events(**groups["event"], kinds=tuple(text["kinds"]))
        data = Dataset(catalogue.items, events, text["min_shoppers"], **groups["people"])
        return cls(data, catalogue.item_table, **groups["own"])


class Catalogue(NamedTuple):
    """The half of a snapshot that is about items."""

    items: Items
    item_table: ItemTable

    def save(self, run_id: int) -> None:
        items = self.items
        text = {name: getattr(items, name) for name in _TEXTUAL} | {
            "private": sorted(items.private),
            "features": [list(feature) for feature in items.features],
        }
        groups: Groups = {
            "number": items.numbers,
            "item_table": vars(self.item_table),
            "item": {"added": items.added, "vectors": items.vectors, "listed": items.listed},
            "known": {name: own for name, own in vars(items).items() if name == "neighbours"},
        }
        _save(run_id, CATALOGUE, groups, text)

    @classmethod
    def load(cls, run_id: int, mapped: bool) -> "Catalogue":
        groups, text = _load(run_id, CATALOGUE, mapped)
        items = Items(
            **{name: text[name] for name in _TEXTUAL},
            **groups["item"],
            numbers=groups["number"],
            private=frozenset(text["private"]),
            features=[Feature(*feature) for feature in text["features"]],
        )
        vars(items).update(groups["known"])  # which is costly to work out again
        return cls(items, ItemTable(**groups["item_table"]))


def _save(run_id: int, name: str, groups: Groups, text: dict[str, Any]) -> None:
    state = {f"{g}.{key}": array for g, group in groups.items() for key, array in group.items()}
    blobs.save(run_id, name, state | {"text": np.frombuffer(orjson.dumps(text), np.uint8)})


def _load(run_id: int, name: str, mapped: bool) -> tuple[Groups, dict[str, Any]]:
    if (state := blobs.load(run_id, name, mapped)) is None:
        raise LookupError(f"The {name} of build {run_id} is gone.")
    text, groups = orjson.loads(state.pop("text").data), defaultdict[str, Any](dict)
    for label, array in state.items():
        group, _, key = label.partition(".")
        groups[group][key] = array
    return groups, text


def _with_groups(events: Events, pairs: np.ndarray) -> Events:
    """With a copy of each favourable event for each group that its product is in."""
    products, groups = pairs[pairs[:, 0].argsort(kind="stable")].T
    starts = products.searchsorted(events.item)
    counts = (products.searchsorted(events.item, "right") - starts) * (events.weight > 0)
    rows = np.arange(len(events))
    items = np.r_[events.item, groups[spans(starts, counts)]].astype(events.item.dtype)
    both = replace(events[np.r_[rows, rows.repeat(counts)]], item=items)
    return both[np.lexsort((both.item, -both.age, both.person))]
