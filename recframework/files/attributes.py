"""One column of a file as an attribute: a number, categories or text."""

import re
from collections.abc import Collection
from statistics import median_low

from recframework.core.keys import MAX_KEY_LENGTH
from recframework.files.errors import quote
from recframework.files.formats import ListCell
from recframework.files.layout import ColumnLayout
from recframework.files.numbers import all_numbers, meanings
from recframework.files.tables import plain
from recframework.ingest.html import to_text
from recframework.ingest.items import Value

Tally = dict[str, int]  # one item's cells in one column, and how often each came

TYPES = ("number", "category", "list", "text")
# Elsewhere a comma is part of the value, as in "Smith, Jones & Co".
LISTS = ("tags", "categories", "keywords", "genres")
WORDS_OF_PROSE = 8

_MARKUP = re.compile(r"</\w+\s*>|<(?:br|p|hr|img|li|div)\b[^<]*>|&#?\w+;", re.IGNORECASE)
_COMMA = re.compile(r"(?<!\\)[,;]")


def readable(text: str) -> str:
    """HTML becomes text; `Mug <large>` is text already."""
    return to_text(text) if _MARKUP.search(text) else " ".join(text.split())


class Column:
    def __init__(self, layout: ColumnLayout, name: str, index: int, given: str | None) -> None:
        self.name, self.index = name, index
        self.type = given or ("number" if plain(name) == "price" else "")
        self.number = layout.numbers(index)

    def check(self, cell: str) -> None:
        try:
            if self.type == "number":
                self.number(cell)
        except ValueError as error:
            raise ValueError(f"{error} (--type {self.name}=category would allow it)") from None

    def settle(self, cells: Collection[str], stored: str | None) -> None:
        """Choose the type, unless it was given, from all the cells and the kind stored so far."""
        if self.type:
            return
        listed = any(isinstance(cell, ListCell) or "|" in cell for cell in cells)
        if plain(self.name) in LISTS:
            self.type = "category" if listed else "list"
        elif stored in ("category", "text"):  # today's sizes may happen to be all numbers
            self.type = stored
        elif not listed and self._all_numbers(cells):
            self.type = "number"
        else:
            parts = [part for cell in cells for part in self._parts(cell)]
            wordy = sum(part.count(" ") + 1 for part in parts) > WORDS_OF_PROSE * len(parts)
            long = any(len(part) > MAX_KEY_LENGTH for part in parts)
            self.type = "text" if wordy or long else "category"

    def oddity(self, cells: Collection[str]) -> str:
        """Why a column of categories that are mostly numbers is not one of numbers."""
        words = sorted(cell for cell in cells if not meanings(cell)[0])
        mostly = self.type == "category" and 0 < len(words) < len(cells) / 2
        return f" ({quote(words[0])} is not a number)" if mostly else ""

    def values(self, cells: Tally) -> list[Value]:
        """What one item's rows come to: the middle number, every category, the usual text."""
        if self.type == "number":
            numbers = (self.number(cell) for cell, count in cells.items() for _ in range(count))
            known = [number for number in numbers if number is not None]
            middle = [median_low(known)] if known else []
            return [Value(self.name, f"{number:.15g}", "number", number) for number in middle]
        if self.type == "text":
            return [Value(self.name, text, "text")] if (text := usual(cells)) else []
        parts = dict.fromkeys(part for cell in cells for part in self._parts(cell))
        return [Value(self.name, part) for part in parts]

    def _all_numbers(self, cells: Collection[str]) -> bool:
        try:
            return all_numbers(cells) and bool(list(map(self.number, cells)))
        except ValueError:
            return False

    def _parts(self, cell: str) -> list[str]:
        parts = cell.parts if isinstance(cell, ListCell) else readable(cell).split("|")
        if self.type == "list":
            parts = [piece.replace("\\,", ",") for part in parts for piece in _COMMA.split(part)]
        return list(filter(None, map(str.strip, parts)))


def usual(cells: Tally) -> str:
    """The most frequent text, or the first of those that tie."""
    return readable(max(cells, key=cells.__getitem__, default=""))
