"""Exports that say some things once for each order, as Shopify's says its status."""

from collections import Counter

from recframework.files.errors import InvalidFile, quote
from recframework.files.history import NOBODY
from recframework.files.layout import Cells, ColumnLayout
from recframework.files.tables import plain

GAPS = ("fill", "keep")
OF_A_LINE = ("lineitem", "line:")  # how Shopify's and Squarespace's exports begin such columns
ROWS_TO_A_FIRST_GAP = 10_000  # a file with no empty cell so far is not of this kind
NO_CHANCE = 10  # so many orders of several lines do not each have one marked line by chance


class OrderCells:
    """Gives each line the buyer, the time and the cells for conditions that its order has once.

    A column is the order's if the file names its lines' columns apart, or else if every order
    fills it just once. The rows may have been sorted, and of an order that is listed twice, the
    later word counts.
    """

    def __init__(self, layout: ColumnLayout) -> None:
        self._layout, fields = layout, layout.fields
        self._heads: dict[str, dict[int, str]] = {}  # each order's own cells
        self._spoilt: set[str] = set()  # orders with a broken row
        self._guessed: set[int] = set()  # columns that may only look like the order's
        if "basket" in fields and layout.options.gaps != "keep":
            self._basket = fields["basket"][0]
            self._read({*fields.get("user", ()), *fields.get("timestamp", ())})
        for index in set().union(*self._heads.values()):
            layout.note(index, "the same for a whole order")

    def complete(self, cells: Cells) -> Cells:
        if not self._heads:
            return cells
        if cells[self._basket] in self._spoilt:
            raise ValueError("another row of its order, which may hold its status, was refused")
        head = self._heads.get(cells[self._basket], {})
        whole = [head.get(index, cell) for index, cell in enumerate(cells)]
        if self._guessed and self._is_kept(cells) and not self._is_kept(whole):
            names = ", ".join(quote(self._layout.table.header[i]) for i in sorted(self._guessed))
            raise InvalidFile(
                f"Each order fills {names} in just one row. Give --gaps fill if that row speaks "
                "for its whole order, or --gaps keep if it speaks for its own line."
            )
        return whole

    def _is_kept(self, cells: Cells) -> bool:
        is_cancelled = any(holds(cells) for holds in self._layout.cancellations)
        return all(holds(cells) for holds in self._layout.conditions) and not is_cancelled

    def _read(self, never_of_a_line: set[int]) -> None:
        layout, basket = self._layout, self._basket
        names = map(plain, layout.table.header)
        of_lines = {index for index, name in enumerate(names) if name.startswith(OF_A_LINE)}
        columns = {*never_of_a_line, *layout.filtered} - of_lines
        heads: dict[str, dict[int, str]] = {}
        lines, has_gap = Counter[str](), False
        for count, (_, cells, fault) in enumerate(layout.table.rows()):
            self._spoilt.update(filter(None, cells[basket : basket + 1]) if fault else ())
            if fault or not cells[basket] or cells[basket] in NOBODY:
                continue
            head = heads.setdefault(cells[basket], {})
            lines[cells[basket]] += 1
            filled = {index: cells[index] for index in columns if cells[index]}
            has_gap = has_gap or len(filled) < len(columns)
            if not of_lines:
                columns -= head.keys() & filled.keys()
            if not columns or (count > ROWS_TO_A_FIRST_GAP and not has_gap):
                return
            head |= filled
        if not (of_lines or layout.options.gaps):
            columns.intersection_update(*heads.values())
            if sum(count > 1 for count in lines.values()) < NO_CHANCE:
                self._guessed = set() if columns & never_of_a_line else columns
        if columns and has_gap:
            self._heads = {
                order: {i: head[i] for i in columns & head.keys()} for order, head in heads.items()
            }
