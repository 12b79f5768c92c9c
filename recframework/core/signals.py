"""How a strategy's stored rows become one order: the signals that they hold, and their blends."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from recframework.core.blend import Blend
from recframework.core.goals import Owner, Situation

# The ways of summing the rows of a person's latest events: what remains of an event for each
# one after it, and the only kind that counts. A blend weighs each item signal under each.
FADES: dict[str, tuple[float, str | None]] = {
    "": (0.6, None),  # a cart's items all count in full under this one
    "last event": (0.0, None),
    "whole visit": (0.92, None),
    "purchases": (0.92, "purchase"),
}
PROFILE = "profile"  # how well an item's features fit a history; it reaches what no link does


def faded(signal: str, fade: str) -> str:
    """What a blend calls an item signal under one fade."""
    return f"{signal}@{fade}"


def stored_as(name: str) -> tuple[str, str | None]:
    """The signal behind a name in a blend, and its fade if it is an item signal."""
    signal, is_faded, fade = name.rpartition("@")
    return (signal, fade) if is_faded else (name, None)


@dataclass(frozen=True)
class Inputs:
    """Where the signals of one blend come from. `names` has them owner by owner."""

    blend: Blend
    names: list[str]
    columns: dict[Owner, np.ndarray]  # in each owner's rows
    places: dict[Owner, slice]  # in `names`
    fades: np.ndarray  # of each item signal


@dataclass(frozen=True)
class Layout:
    """One strategy's, for one goal. A build writes it into the manifest."""

    signals: dict[Owner, list[str]]  # the columns of each kind of row
    blends: dict[Situation, Blend]
    proposing: list[str] = field(default_factory=list)  # shop signals that add candidates
    hybrid: bool = True

    @cached_property
    def inputs(self) -> dict[Situation, Inputs]:
        return {situation: self._inputs(blend) for situation, blend in self.blends.items()}

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Layout":
        signals = {Owner(owner): names for owner, names in data["signals"].items()}
        blends = {Situation(name): Blend(**blend) for name, blend in data["blends"].items()}
        return cls(signals, blends, data["proposing"], data["hybrid"])

    def _inputs(self, blend: Blend) -> Inputs:
        names: list[str] = []
        columns, places = {}, {}
        for owner in Owner:
            stored = self.signals.get(owner, [])
            own = [
                name
                for name in blend.signals
                if stored_as(name)[0] in stored and ("@" in name) == (owner == Owner.ITEM)
            ]
            columns[owner] = np.array([stored.index(stored_as(name)[0]) for name in own], int)
            places[owner] = slice(len(names), len(names) + len(own))
            names += own
        fades = [list(FADES).index(stored_as(name)[1] or "") for name in names[places[Owner.ITEM]]]
        names += [PROFILE] * (PROFILE in blend.signals)
        return Inputs(blend, names, columns, places, np.array(fades, int))
