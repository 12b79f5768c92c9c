"""What each column of a table means."""

import difflib
import operator
import re
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar

from django.utils import timezone

from recframework.core.keys import MAX_KEY_LENGTH, clean_text
from recframework.files.dates import Dates
from recframework.files.errors import InvalidFile, quote
from recframework.files.formats import ListCell
from recframework.files.numbers import Numbers
from recframework.files.options import Options
from recframework.files.spellings import Spellings, whole
from recframework.files.tables import Table, plain

T = TypeVar("T")
Cells = list[str]

DESCRIBING = ("title", "description", "url", "image")
ITEM_FIELDS = ("item", *DESCRIBING, "available")
EVENT_FIELDS = (
    *("item", "query", "user", "session", "basket", "kind", "timestamp"),
    *("value", "rating", "amount", "quantity", *DESCRIBING),
)
# A product that its own file calls unpublished must not be recommended for want of an option.
# The states may as well name something else, such as the year that a book was published.
STOCK = ("available", "in stock")
STATES = (
    *("published", "published on online store", "active", "status"),
    *("visibility in catalog", "visibility in catalogue"),
)
_YES = """true,t,yes,y,1,1.0,active,published,publish,available,in stock,instock,in_stock,enabled
    ,live,online,visible,catalog,search"""
_NO = """false,f,no,n,0,0.0,-1,-1.0,inactive,draft,pending,future,trash,archived,private,hidden
    ,unlisted,offline,unpublished,disabled,unavailable,sold out,out of stock,outofstock,out_of_stock
    ,backorder,onbackorder,discontinued"""
FLAGS = {word.strip(): words is _YES for words in (_YES, _NO) for word in words.split(",")}
STATE_FLAGS = FLAGS | {"2": False, "2.0": False}  # WooCommerce's "pending review"
REJECTS = ["#line", "#problem"]  # what a file of skipped rows adds; it loads again once mended

_CONDITION = re.compile(r"(.+?)\s*(!=|!~|>=|<=|=|~|>|<)\s*(.*)", re.DOTALL)
_COMPARISONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}


class ColumnLayout:
    def __init__(self, path: Path, fields: tuple[str, ...], options: Options) -> None:
        self.options, self.zone = options, options.timezone or timezone.get_default_timezone()
        mapped = [(plain(name), name, column) for name, column in options.columns]
        needed = [column for name, _, column in mapped if name in ("item", "query")]
        needed += [name for name in ("item", "query") if name in fields]
        known = [*fields, *(column for *_, column in mapped), *(options.attributes or ())]
        self.table = Table(path, needed, known, options.encoding, options.sheet)
        self.notes: dict[int, list[str]] = {}  # how each column was understood
        self.fields: dict[str, list[int]] = {}
        self.attributes: dict[str, int] = {}
        for folded, name, column in mapped:
            if folded in fields:
                self.fields.setdefault(folded, []).append(self.index(column))
            elif close := difflib.get_close_matches(folded, [*ITEM_FIELDS, *EVENT_FIELDS], 1, 0.8):
                meant = "does not apply to this kind of file" if close == [folded] else "is unknown"
                raise InvalidFile(f"--column {name} {meant}. The fields: {', '.join(fields)}.")
            else:
                self.attributes[name] = self.index(column)
        self._take_own_names(fields)
        self._take_attributes(everything=fields is ITEM_FIELDS and not self.table.exact)
        for name, indexes in self.fields.items():
            for index in indexes:
                self.note(index, name)
        self.is_of_items = fields is ITEM_FIELDS
        self.filtered: list[int] = []  # the columns that conditions read
        self.conditions = [self._condition("where", text) for text in options.where]
        self.cancellations = [self._condition("cancelled", text) for text in options.cancelled]

    def index(self, name: str) -> int:
        header = self.table.header
        found = [i for i, known in enumerate(header) if known == name] or self._like(name)
        if len(found) > 1:
            raise InvalidFile(f"{len(found)} columns are named {name!r}. Rename all but one.")
        if not found:
            columns = ", ".join(map(quote, filter(None, header[:60])))
            raise InvalidFile(f"No column is named {name!r}. Found: {columns}.")
        return found[0]

    def note(self, index: int, meaning: str) -> None:
        self.notes.setdefault(index, []).append(meaning)

    def text(self, field: str) -> Callable[[Cells], str]:
        checked = self.reader(field, lambda index: one_text, "")
        if len(self.fields.get(field, ())) != 1:
            return checked
        (index,) = self.fields[field]

        def read(cells: Cells) -> str:  # nearly every cell is plainly fine
            cell = cells[index]
            fine = type(cell) is str and cell.isprintable() and len(cell) <= MAX_KEY_LENGTH
            return cell if fine else checked(cells)

        return read

    def spellings(self, what: str, stored: Callable[[], Iterable[str]]) -> Callable[[str], str]:
        if self.table.exact:
            return lambda key: key
        return _remembering(Spellings(what, stored, self.options.alike))

    def is_state(self, index: int) -> bool:
        return plain(self.table.header[index]) in map(plain, STATES)

    def reader(
        self, field: str, parser: Callable[[int], Callable[[str], T]], empty: T
    ) -> Callable[[Cells], T]:
        """Reads a field from a row. Of several columns, the first that is filled counts."""
        parsers = [(index, parser(index)) for index in self.fields.get(field, ())]

        def read(cells: Cells) -> T:
            for index, parse in parsers:
                if cell := cells[index]:
                    try:
                        return parse(cell)
                    except ValueError as error:
                        raise self.fault(index, error) from None
            return empty

        return read if parsers else lambda cells: empty

    def fault(self, index: int, error: Exception | str) -> ValueError:
        return ValueError(f"{self.table.header[index]}: {error}")

    def numbers(self, index: int) -> Callable[[str], float | None]:
        cells = partial(self.table.column, index)
        return _remembering(Numbers(self.table.header[index], cells, self.options.decimal))

    def dates(self, index: int) -> Callable[[str], Any]:
        self.note(index, f"in {self.zone} where no zone is given")
        cells = partial(self.table.column, index)
        return _remembering(Dates(self.table.header[index], cells, self.options.dates, self.zone))

    def _like(self, name: str) -> list[int]:
        return [i for i, known in enumerate(self.table.header) if plain(known) == plain(name)]

    def _taken(self) -> set[int]:
        return set(self.attributes.values()).union(*self.fields.values())

    def _take_own_names(self, fields: tuple[str, ...]) -> None:
        taken = self._taken()
        for field in fields:
            if field not in self.fields:
                names = (*STOCK, *STATES) if field == "available" else [field]
                found = [self.index(name) for name in names if self._like(name)]
                if free := [i for i in found if i not in taken and self._holds_flags(i)]:
                    self.fields[field] = free

    def _holds_flags(self, index: int) -> bool:
        """If half of a state's cells are yes or no, the others are faults to report."""
        cells = self.table.column(index) if self.is_state(index) else ()
        return sum(1 if cell.casefold() in STATE_FLAGS else -1 for cell in cells) >= 0

    def _take_attributes(self, everything: bool) -> None:
        names, renamed = self.options.attributes, set(map(plain, self.attributes))
        if names is None:
            taken = self._taken()
            rest = (name for i, name in enumerate(self.table.header) if i not in taken)
            names = [name for name in rest if everything and name and name not in REJECTS]
        for name in names:
            if plain(name) not in renamed:
                index = self.index(name)
                self.attributes[self.table.header[index]] = index
        for name in self.attributes:
            try:
                clean_text(name, MAX_KEY_LENGTH)
            except ValueError as error:
                raise InvalidFile(f"The column name {quote(name)} {error}.") from None

    def _condition(self, option: str, text: str) -> Callable[[Cells], bool]:
        if not (parts := _CONDITION.fullmatch(text.strip())):
            raise InvalidFile(
                f"--{option} {text!r} needs a column, one of = != ~ !~ > >= < <=, a value."
            )
        name, sign, value = parts.groups()
        index = self.index(name)
        self.filtered.append(index)
        self.note(index, f"{'only' if option == 'where' else option} where {sign} {value}")
        wanted = not sign.startswith("!")
        if sign in ("=", "!="):
            values = {whole(part.strip()).casefold() for part in value.split(",")}
            return lambda cells: (whole(cells[index]).casefold() in values) is wanted
        try:
            if sign in ("~", "!~"):
                search = re.compile(value).search
                return lambda cells: bool(search(cells[index])) is wanted
            bound = float(value)
        except (re.error, ValueError) as error:
            raise InvalidFile(f"--{option} {text!r}: {error}.") from None
        parse, compare = self.numbers(index), _COMPARISONS[sign]

        def holds(cells: Cells) -> bool:
            try:
                number = parse(cells[index])
            except ValueError as error:
                raise self.fault(index, error) from None
            return number is not None and compare(number, bound)

        return holds


def one_text(cell: str) -> str:
    if isinstance(cell, ListCell) and len(cell.parts) > 1:
        raise ValueError("is a list; give each of its values a line")
    return clean_text(cell, MAX_KEY_LENGTH)


def _remembering(parse: Callable[[str], T]) -> Callable[[str], T]:
    """Prices, quantities and times repeat from row to row."""
    return lru_cache(maxsize=10_000, typed=True)(parse)
