"""Where a build's rows are, and all else that serving must know to read them."""

from dataclasses import asdict, dataclass, field
from typing import Any

from recframework.core.lists import CATALOGUE, FORMAT


@dataclass
class Entry:
    """One strategy's rows for one purpose."""

    sets: list[int]  # the newest first: a refresh's, then the full build's
    strategy: str = ""
    goal: str = ""
    signature: int = 0  # of the strategy as it was then
    layout: dict[str, Any] = field(default_factory=dict)
    private: list[str] = field(default_factory=list)  # the attributes that its reasons left out
    searches: bool = False  # whether a search's matches are of its kind
    fillers: dict[str, str] = field(default_factory=dict)  # weak parts, with their own headings
    at: str = ""  # when its full build read the shop
    asked: int = 0  # products or people
    answered: int = 0


@dataclass
class Manifest:
    """Empty, and false, for a run whose rows are gone or have another format."""

    entries: dict[str, Entry] = field(default_factory=dict)
    scopes: list[str] = field(default_factory=lambda: [""])
    top_rating: float = 0
    # The entry that each placement showed then, which stays until a new strategy has lists.
    placements: dict[str, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.entries)

    @property
    def catalogue_sets(self) -> list[int]:
        return self.entries[CATALOGUE].sets if CATALOGUE in self.entries else []

    @classmethod
    def from_json(cls, data: dict[str, Any] | None) -> "Manifest":
        if not data or data.get("format") != FORMAT:
            return cls()
        entries = {name: Entry(**entry) for name, entry in data["entries"].items()}
        return cls(entries, data["scopes"], data["top_rating"], data["placements"])

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"format": FORMAT}
