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
        self._keeps = False  # whether a line's own cells go before its order's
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
        whole = [(self._keeps and cell) or head.get(i, cell) for i, cell in enumerate(cells)]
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

    def _read(self, of_orders: set[int]) -> None:
        """`of_orders` are the columns of the buyer and the time."""
        layout, basket = self._layout, self._basket
        names = map(plain, layout.table.header)
        of_lines = {index for index, name in enumerate(names) if name.startswith(OF_A_LINE)}
        is_guess = not (of_lines or layout.options.gaps)
        self._keeps = not of_lines
        columns = of_orders.union(set(layout.filtered).difference(*layout.fields.values()))
        columns -= of_lines
        heads: dict[str, dict[int, str]] = {}
        lines, patterns = Counter[str](), set[frozenset[int]]()  # of filled cells
        for count, (_, cells, fault) in enumerate(layout.table.rows()):
            self._spoilt.update(filter(None, cells[basket : basket + 1]) if fault else ())
            if fault or not cells[basket] or cells[basket] in NOBODY:
                continue
            head = heads.setdefault(cells[basket], {})
            lines[cells[basket]] += 1
            filled = {index: cells[index] for index in columns if cells[index]}
            patterns.add(frozenset(filled))
            if is_guess:
                columns -= head.keys() & filled.keys()
            elif self._keeps:
                self._refuse_two_buyers(cells, head)
            if not columns or (count > ROWS_TO_A_FIRST_GAP and all(p >= columns for p in patterns)):
                return
            head |= (filled | head) if self._keeps else filled
        if is_guess:
            columns.intersection_update(*heads.values())
            if sum(count > 1 for count in lines.values()) < NO_CHANCE:
                # What stands only in the rows that have the buyer or the time is the order's too.
                apart = (each for each in patterns if not each & columns & of_orders)
                self._guessed = columns & set().union(*apart)
        if not all(each >= columns for each in patterns):
            self._heads = {
                order: {i: head[i] for i in columns & head.keys()} for order, head in heads.items()
            }

    def _refuse_two_buyers(self, cells: Cells, head: dict[int, str]) -> None:
        for index in self._layout.fields.get("user", ()):
            if cells[index] and head.get(index, cells[index]) != cells[index]:
                order = quote(cells[self._basket])
                raise InvalidFile(
                    f"--gaps fill needs one buyer for each order, but {order} has two."
                )
