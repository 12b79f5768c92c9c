"""The shop at one moment: what plugins see, and what the engine needs to map it back."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import orjson

from recframework.core.goals import Goal
from recframework.engine.data import blobs
from recframework.sdk import Dataset, Events, Feature, Items

NAME = "snapshot"
_TEXTUAL = ("keys", "titles", "texts", "categories", "weights")


@dataclass(frozen=True)
class Shelf:
    """For each item, what plugins are not told."""

    ids: np.ndarray
    scopes: np.ndarray
    listed: np.ndarray  # not retired, so it has a page
    offered: np.ndarray  # also available, so it may be recommended
    families: np.ndarray  # near-duplicates share a number above 0


@dataclass(frozen=True)
class Snapshot:
    """It knows people only by number: an answer means nothing once the Visitor is erased."""

    data: Dataset
    anonymous: Events
    shelf: Shelf
    visitors: np.ndarray  # each person's Visitor id; 0 for a guest, who cannot be asked about
    last_events: np.ndarray  # each person's highest Interaction id
    top_rating: float

    def data_for(self, goal: Goal) -> Dataset:
        """Anyone can make anonymous events, so they count only towards "viewed together"."""
        return self._with_anonymous if goal == Goal.VIEWED_TOGETHER else self.data

    @cached_property
    def scopes(self) -> list[str]:
        return np.unique(self.shelf.scopes[self.shelf.listed]).tolist() or [""]

    def candidates(self, scope: str) -> np.ndarray:
        return np.flatnonzero(self.shelf.offered & (self.shelf.scopes == scope))

    def with_events(self, events: Events, anonymous: Events) -> "Snapshot":
        return replace(self, data=replace(self.data, events=events), anonymous=anonymous)

    @cached_property
    def _with_anonymous(self) -> Dataset:
        own, others = self.data.events, self.anonymous.arrays()
        joined = {name: np.r_[array, others[name]] for name, array in own.arrays().items()}
        return replace(self.data, events=Events(**joined, kinds=own.kinds))

    def save(self, run_id: int) -> None:
        items = self.data.items
        text = {name: getattr(items, name) for name in _TEXTUAL} | {
            "private": sorted(items.private),
            "features": [list(feature) for feature in items.features],
            "kinds": self.data.events.kinds,
            "min_shoppers": self.data.min_shoppers,
        }
        groups = {
            "number": items.numbers,
            "event": self.data.events.arrays(),
            "anonymous": self.anonymous.arrays(),
            "shelf": {f.name: getattr(self.shelf, f.name) for f in fields(Shelf)},
            "item": {"added": items.added, "vectors": items.vectors},
            "own": {
                name: getattr(self, name) for name in ("visitors", "last_events", "top_rating")
            },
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
        kinds = tuple(text["kinds"])
        data = Dataset(items, Events(**group("event"), kinds=kinds), text["min_shoppers"])
        anonymous = Events(**group("anonymous"), kinds=kinds)
        return cls(data, anonymous, Shelf(**group("shelf")), **group("own"))
