"""What ranking is given, and what it gives back. Nothing here touches a database."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from recframework.core.lists import RankedList

Key = tuple[int, int]  # a set of lists, and a subject in it
Values = Mapping[str, list[tuple[str, float | None]]]  # folded name to folded values and numbers


class Store(Protocol):
    """Where ranking reads: the database for pages and previews, memory for backtests."""

    def lists(self, keys: Collection[Key]) -> Mapping[Key, RankedList]: ...

    def attributes(self, refs: list[str], names: set[str]) -> Mapping[str, Values]: ...

    def visible(self, refs: list[str]) -> Mapping[str, Any]: ...


class Event(NamedTuple):
    id: int
    kind: str
    ref: str  # "" for a search
    value: float | None = None
    query: str = ""


@dataclass(frozen=True)
class Person:
    id: int
    recent: list[Event]  # newest first
    owned: set[str]
    refused: set[str]
    scope: str | None = None  # of the last item that they did something with


@dataclass(frozen=True)
class Question:
    items: list[str] = field(default_factory=list)
    person: Person | None = None
    scope: str = ""
    exclude: Collection[str] = ()
    within: Collection[str] | None = None  # in the order in which they may fill gaps


@dataclass(slots=True)
class Pick:
    """A candidate on its way through the steps."""

    ref: str
    score: float
    strategy: str
    text: str
    plain: str  # the reason without a name or a word in it
    anchor: str = ""
    words: str = ""
    family: int = 0
    unsold: bool = False
    heading: str | None = None  # its own if it only fills a gap; None for the placement's
    rules: tuple[str, ...] = ()


@dataclass
class Ranking:
    picks: list[Pick] = field(default_factory=list)
    objects: dict[str, Any] = field(default_factory=dict)  # visible results, and items they name
    left_out: dict[str, tuple[str, str]] = field(default_factory=dict)  # the step, and which rule
