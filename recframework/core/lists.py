"""One ranked list as it is stored, and the names under which lists are found."""

import zlib
from dataclasses import dataclass, field

import orjson

from recframework.core.goals import Goal
from recframework.core.keys import digest

FORMAT = 1  # of lists, snapshots and state; what was stored under another is built again
TERMS = "terms"  # the manifest's entry for the items that each search term matches


@dataclass(slots=True)
class RankedList:
    """Results, best first, in parallel lists. Reasons are worded when they are shown."""

    refs: list[str]
    scores: list[float]
    wordings: list[tuple[str, str, str]]  # strategy, reason, and the reason that names nothing
    wording: list[int]
    anchors: list[str]  # the item that a reason names, or ""
    words: list[str]
    families: list[int]  # near-duplicates share a number; 0 for an item that has none
    unsold: list[int] = field(default_factory=list)  # positions of fitting new products
    family: int = 0  # of the item that the list is about
    sated: list[int] = field(default_factory=list)  # families that the person bought just one of
    upto: int = 0  # the person's last interaction that the build saw
    signals: bytes = b""  # a hybrid's evidence for each result, which a cart sums

    def encode(self) -> bytes:
        text = zlib.compress(orjson.dumps([getattr(self, name) for name in _TEXT_FIELDS]), 1)
        return len(text).to_bytes(4) + text + self.signals

    @classmethod
    def decode(cls, data: bytes) -> "RankedList":
        end = 4 + int.from_bytes(data[:4])
        return cls(*orjson.loads(zlib.decompress(data[4:end])), data[end:])  # type: ignore[call-arg]


_TEXT_FIELDS = list(RankedList.__dataclass_fields__)[:-1]


def item_subject(ref: str, scope: str) -> int:
    return digest("item", ref, scope)


def person_subject(visitor_id: int, scope: str) -> int:
    return digest("person", visitor_id, scope)


def term_subject(term: str, scope: str) -> int:
    return digest("term", term, scope)


def shop_subject(scope: str) -> int:
    return digest("shop", scope)


def purpose(goal: str, repeats: bool = False) -> str:
    """What lists are for: the goal, and whether they hold what the person already has."""
    return f"{goal}+repeats" if repeats and goal == Goal.PERSONAL else str(goal)


def entry_name(strategy_id: int, goal: str, repeats: bool = False) -> str:
    """Where a manifest keeps one strategy's lists for one purpose."""
    return f"{strategy_id}:{purpose(goal, repeats)}"
