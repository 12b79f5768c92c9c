"""The shop at one moment: what plugins see, and what the engine needs to map it back."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import orjson

from recframework.core.keys import split_ref
from recframework.engine.data import blobs
from recframework.hosts import registry
from recframework.sdk import Dataset, Events, Feature, Items
from recframework.sdk.evidence import NEW_DAYS
from recframework.sdk.matrices import spans

NAME = "snapshot"
_TEXTUAL = ("keys", "titles", "texts", "categories", "weights", "translations")
_OWN = ("visitors", "unverified", "last_events", "event_ids", "top_rating")


@dataclass(frozen=True)
class Shelf:
    """For each item, what plugins are not told."""

    ids: np.ndarray
    scopes: np.ndarray  # each item's first, and then those of `shared`
    shared: np.ndarray  # the items that are in several scopes, once for each further one
    members: np.ndarray  # pairs of a product and its brand or category
    listed: np.ndarray  # not retired, so it has a page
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
    shelf: Shelf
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
        return np.unique(self.shelf.scopes[self.shelf.listed[self.shelf.scoped]]).tolist() or [""]

    @cached_property
    def new(self) -> np.ndarray:
        """Which items are lately listed and not yet sold."""
        return np.isnan(self.data.first_sold) & (self.data.items.added <= NEW_DAYS)

    def sizes(self) -> dict[str, int]:
        items, people = int(self.shelf.listed.sum()), int(np.count_nonzero(self.visitors))
        return {"items": items, "people": people, "events": len(self.data.events)}

    def candidates(self, scope: str) -> np.ndarray:
        return np.flatnonzero(self.shelf.offered & self.shelf.within(scope))

    def drawing_on(self, catalogs: tuple[str, ...]) -> "Snapshot":
        """As a placement that names these catalogues sees the shop: only their items are offered,
        and what was done with a product was also done with its brand."""
        if self.catalogs is not None or not (catalogs or len(self.shelf.members)):
            return self
        if catalogs not in self._narrowed:
            labels = [split_ref(key)[0] for key in self.data.items.keys]
            wanted = np.isin(labels, [c for c in set(labels) if registry.drawn_on(c, catalogs)])
            shelf = replace(self.shelf, offered=self.shelf.offered & wanted)
            narrowed = replace(self, shelf=shelf, catalogs=catalogs)
            if len(pairs := shelf.members[wanted[shelf.members[:, 1]]]):
                narrowed = narrowed.with_events(_with_groups(self.data.events, pairs))
            self._narrowed[catalogs] = narrowed
        return self._narrowed[catalogs]

    @cached_property
    def _narrowed(self) -> dict[tuple[str, ...], "Snapshot"]:
        return {}

    def with_events(self, events: Events) -> "Snapshot":
        return replace(self, data=replace(self.data, events=events))

    def save(self, run_id: int) -> None:
        items = self.data.items
        text = {name: getattr(items, name) for name in _TEXTUAL} | {
            "private": sorted(items.private),
            "features": [list(feature) for feature in items.features],
            "kinds": self.data.events.kinds,
            "min_shoppers": self.data.min_shoppers,
        }
        groups: dict[str, dict[str, Any]] = {
            "number": items.numbers,
            "event": self.data.events.arrays(),
            "people": {"shoppers": self.data.shoppers, "ordered": self.data.ordered},
            "shelf": {f.name: getattr(self.shelf, f.name) for f in fields(Shelf)},
            "item": {"added": items.added, "vectors": items.vectors, "listed": items.listed},
            "own": {name: getattr(self, name) for name in _OWN},
        }
        state = {f"{g}.{name}": a for g, group in groups.items() for name, a in group.items()}
        blobs.save(run_id, NAME, state | {"text": np.frombuffer(orjson.dumps(text), np.uint8)})

    @classmethod
    def load(cls, run_id: int) -> "Snapshot | None":
        if (state := blobs.load(run_id, NAME)) is None:
            return None

        def group(prefix: str) -> dict[str, Any]:
            found = (name for name in state if name.startswith(f"{prefix}."))
            return {name.partition(".")[2]: state[name] for name in found}

        text = orjson.loads(state["text"].tobytes())
        items = Items(
            **{name: text[name] for name in _TEXTUAL},
            **group("item"),
            numbers=group("number"),
            private=frozenset(text["private"]),
            features=[Feature(*feature) for feature in text["features"]],
        )
        events = Events(**group("event"), kinds=tuple(text["kinds"]))
        data = Dataset(items, events, text["min_shoppers"], **group("people"))
        return cls(data, Shelf(**group("shelf")), **group("own"))


def _with_groups(events: Events, pairs: np.ndarray) -> Events:
    """With a copy of each favourable event for each group that its product is in."""
    products, groups = pairs[pairs[:, 0].argsort(kind="stable")].T
    starts = products.searchsorted(events.item)
    counts = (products.searchsorted(events.item, "right") - starts) * (events.weight > 0)
    rows = np.arange(len(events))
    items = np.r_[events.item, groups[spans(starts, counts)]].astype(events.item.dtype)
    both = replace(events[np.r_[rows, rows.repeat(counts)]], item=items)
    return both[np.lexsort((both.item, -both.age, both.person))]
