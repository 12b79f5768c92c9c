"""What an import has found and done."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from recframework.db.bulk import Counts

Advance = Callable[[str, int, int], None]  # what it is doing, how much is done, and of how much


@dataclass
class ImportReport:
    rows: int = 0
    refused: int = 0
    problems: list[str] = field(default_factory=list)  # the first few
    left_out: Counter[str] = field(default_factory=Counter)  # rows, by the cause
    kinds: Counter[str] = field(default_factory=Counter)
    items: Counts = field(default_factory=Counts)
    hosted: int = 0  # items that a Catalog describes, which no file changes
    strangers: list[str] = field(default_factory=list)  # keys that the catalogue lacks
    apart: list[str] = field(default_factory=list)  # variants' keys that items of their own have
    shared: list[str] = field(default_factory=list)  # keys that the file gives to several items
    renamed: dict[str, str] = field(default_factory=dict)  # items' new keys, by the former
    moved: int = 0  # stored events that follow their variant to another product
    events: Counts | None = None
    withdrawn: int = 0  # stored events that the file cancels, returns or gives to another buyer
