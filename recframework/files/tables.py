"""Finds the table in a file, and tidies away how it happened to be saved."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from recframework.files.errors import InvalidFile, quote
from recframework.files.formats import (
    EXACT,
    MAX_CELL,
    MAX_COLUMNS,
    ListCell,
    NumberCell,
    Reading,
    Row,
    readings,
)
from recframework.files.writers import unguard

HEADER_WITHIN = 50  # rows
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|totale?):?", re.IGNORECASE)
_ODD_SPACES = str.maketrans("\xa0\u2007\u202f", "   ", "\ufeff\u200b")


def plain(name: str) -> str:
    """A column's name as it is compared: `Unit Price`, `unit_price` and `UnitPrice` are one."""
    return re.sub(r"[\s_?-]+", "", tidy(name)).casefold()


def tidy(cell: str) -> str:
    if isinstance(cell, NumberCell):
        return cell
    if isinstance(cell, ListCell):
        return ListCell([tidy(part) for part in cell.parts])
    return unguard(unicodedata.normalize("NFC", cell).translate(_ODD_SPACES).strip())


class Table:
    """The header is the row that has one of the `needed` names and most of the `known` ones.

    That one search settles the separator, the sheet and any title above the table.
    """

    def __init__(
        self, path: Path, needed: list[str], known: list[str], encoding: str, sheet: str | None
    ) -> None:
        ways = readings(path, encoding)
        if sheet is not None:
            names = ", ".join(repr(way.sheet) for way in ways if way.sheet) or "none"
            if not (ways := [way for way in ways if way.sheet and way.sheet == sheet]):
                raise InvalidFile(f"There is no sheet {sheet!r}. Its sheets: {names}.")
        self.reading, self.header_line, cells = _find_header(ways, needed, known)
        self.header = [tidy(cell) for cell in cells]
        while not self.header[-1]:
            self.header.pop()
        if len(self.header) > MAX_COLUMNS:
            raise InvalidFile(f"It has more than {MAX_COLUMNS:,} columns, which is the limit.")
        self.exact = self.header_line == 0 and EXACT in self.header
        self.on_progress: Callable[[int], None] = lambda line: None

    def rows(self) -> Iterator[Row]:
        """Rows as wide as the header. It may be called again, and reads the file again."""
        held = None
        for row in self._rows():
            if held:
                yield held
            held = row
        if held:
            yield (*held[:2], "this is a row of totals") if self._is_total(held[1]) else held

    def column(self, index: int) -> Iterator[str]:
        return (cells[index] for _, cells, fault in self.rows() if not fault and cells[index])

    def _rows(self) -> Iterator[Row]:
        header, width = self.header, len(self.header)
        for count, (line, cells, fault) in enumerate(self.reading.rows()):
            if not count % 1000:
                self.on_progress(line)
            if line <= self.header_line:
                continue
            whole = "".join(cells)
            if len(whole) > MAX_CELL and max(map(len, cells)) > MAX_CELL:
                raise InvalidFile(
                    f"Line {line:,} has a cell over the limit of {MAX_CELL:,} characters."
                )
            if self.exact:
                pass
            elif (
                whole.isascii() and "'" not in whole and self.header_line and not self.reading.sheet
            ):
                cells = [cell.strip() for cell in cells]
            else:
                cells = [tidy(cell) for cell in cells]
            if len(cells) != width and any(cells) and not fault:
                # A workbook leaves out the empty cells that end a row; a CSV file does not.
                if any(cells[width:]) or (len(cells) < width and not self.reading.sheet):
                    fault = f"{len(cells)} cells under {width} column names"
                else:
                    cells = (cells + [""] * width)[:width]
            if any(cells) and (cells != header or width == 1):  # joined files repeat the header
                yield line, cells, fault

    def _is_total(self, cells: list[str]) -> bool:
        label, *rest = filter(None, cells)
        figures = all(re.fullmatch(r"[-\d., ]+", cell) for cell in rest)
        return not self.exact and figures and bool(_TOTAL.fullmatch(label))


def _find_header(
    ways: list[Reading], needed: list[str], known: list[str]
) -> tuple[Reading, int, list[str]]:
    wanted, helpful = set(map(plain, needed)), set(map(plain, known))
    found: list[tuple[int, Reading, int, list[str]]] = []
    widest: list[str] = []
    refusal = None
    for way in ways:
        try:
            for line, cells, _ in islice(way.rows(), HEADER_WITHIN):
                names = {plain(cell) for cell in cells[: MAX_COLUMNS + 1] if len(cell) < 256}
                if names & wanted:
                    found.append((len(names & helpful), way, line, cells))
                if len(names - {""}) > len(widest):
                    widest = list(filter(None, cells))
                if line == 0:  # JSON Lines names its columns itself
                    break
        except InvalidFile as error:  # perhaps only because this separator is the wrong one
            refusal = refusal or error
    if not found:
        if refusal or not widest:
            raise refusal or InvalidFile("The file is empty.")
        raise InvalidFile(
            f"No column is named {' or '.join(map(repr, needed))}. Say which one holds the item's "
            f"key with --column item=NAME. Found: {', '.join(map(quote, widest[:60]))}."
        )
    best = max(found, key=lambda header: header[0])
    sheets = dict.fromkeys(way.sheet for score, way, *_ in found if score == best[0])
    if len(sheets) > 1:
        raise InvalidFile(
            f"The sheets {', '.join(map(repr, sheets))} all fit. Choose with --sheet."
        )
    return best[1:]
