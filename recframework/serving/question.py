"""What ranking is given, and what it gives back. Nothing here touches a database."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from recframework.core.table import ScopeTable

Key = tuple[int, int]  # a set of rows, and a subject in it
Values = Mapping[str, list[tuple[str, float | None]]]  # folded name to folded values and numbers


class Store(Protocol):
    """Where ranking reads: the database for pages and previews, memory for replays of history."""

    def rows(self, keys: Iterable[Key], private: Iterable[Key] = ()) -> Mapping[Key, bytes]:
        """The stored rows among both. The `private` ones are never cached. A store that finds
        each row when it is looked up need not go through them."""

    def attributes(self, refs: list[str], names: set[str]) -> Mapping[str, Values]: ...

    def having(self, name: str, value: str) -> list[str]:
        """The items whose attribute has this value in any letter case, or meets a comparison."""

    def visible(self, refs: list[str]) -> Mapping[str, Any]: ...


class PastEvent(NamedTuple):
    id: int
    kind: str
    number: int  # of the item; 0 for a search
    ref: str
    age: float  # days before the person's latest event
    value: float | None = None
    query: str = ""
    ongoing: bool = False  # part of a visit that may still be going on


@dataclass(frozen=True)
class PersonHistory:
    id: int
    events: list[PastEvent]  # the latest, newest first
    owned: set[str]
    refused: set[str]
    scope: str | None = None  # of the last item that they had to do with, best one in no other


@dataclass(frozen=True)
class Question:
    items: list[str] = field(default_factory=list)
    person: PersonHistory | None = None
    scope: str = ""
    exclude: Collection[str] = ()
    within: Collection[str] | None = None  # in the order in which they may fill gaps
    # What is left out unless it is pinned, each with the step and what that names.
    withheld: Mapping[str, tuple[str, str]] = field(default_factory=dict)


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
    heading: str | None = None  # its own if it only fills a gap; None for the placement's
    rules: tuple[str, ...] = ()
    wordless: str = ""  # the reason for when none of its words is left to quote
    search: str = ""  # that it answers; its `words` are then those known to match
    glossary: Mapping[str, Mapping[str, str]] | None = None


class Candidates(NamedTuple):
    """Best first. Most are never shown, so a Pick is made only for a place that is reached."""

    refs: list[str]
    pick: Callable[[int], Pick]

    @classmethod
    def of(cls, picks: list[Pick]) -> "Candidates":
        return cls([pick.ref for pick in picks], picks.__getitem__)

    def at(self, places: list[int]) -> "Candidates":
        return Candidates([self.refs[at] for at in places], lambda at: self.pick(places[at]))


@dataclass
class Ranking:
    picks: list[Pick] = field(default_factory=list)
    objects: dict[str, Any] = field(default_factory=dict)  # visible results, and items they name
    left_out: dict[str, tuple[str, str]] = field(default_factory=dict)  # the step, and which rule
    table: ScopeTable | None = None
