"""Exports that say some things once for each order, as Shopify's says its status."""

from collections.abc import Callable, Collection

from recframework.files.history import NOBODY
from recframework.files.layout import Cells, ColumnLayout
from recframework.files.tables import plain

OF_A_LINE = ("lineitem", "line:")  # how Shopify's and Squarespace's exports begin such columns
ROWS_TO_A_FIRST_GAP = 10_000  # a file with no empty cell so far is not of this kind

Heads = dict[str, dict[int, str]]  # each order's own cells


def completing(layout: ColumnLayout, columns: Collection[int]) -> Callable[[Cells], Cells]:
    """Gives each line those of `columns` that only one line of its order holds."""
    basket = layout.fields.get("basket", [None])[0]
    spoilt: set[str] = set()
    if basket is None or not (heads := _heads(layout, basket, set(columns), spoilt)):
        return lambda cells: cells
    for index in set().union(*heads.values()):
        layout.note(index, "the same for a whole order")

    def complete(cells: Cells) -> Cells:
        if cells[basket] in spoilt:
            raise ValueError("another row of its order, which may hold its status, was refused")
        head = heads.get(cells[basket], {})
        return [head.get(index, cell) for index, cell in enumerate(cells)]

    return complete


def _heads(layout: ColumnLayout, basket: int, columns: set[int], spoilt: set[str]) -> Heads:
    """A column is the order's if the file names its lines' columns apart, or else if every order
    fills it just once. The rows may have been sorted, and of an order that is listed twice, the
    later word counts. Orders with a broken row are `spoilt`."""
    names = map(plain, layout.table.header)
    of_lines = {index for index, name in enumerate(names) if name.startswith(OF_A_LINE)}
    columns, heads, has_gap = columns - of_lines, Heads(), False
    for count, (_, cells, fault) in enumerate(layout.table.rows()):
        spoilt.update(filter(None, cells[basket : basket + 1]) if fault else ())
        if fault or not cells[basket] or cells[basket] in NOBODY:
            continue
        head = heads.setdefault(cells[basket], {})
        filled = {index: cells[index] for index in columns if cells[index]}
        has_gap = has_gap or len(filled) < len(columns)
        if not of_lines:
            columns -= head.keys() & filled.keys()
        if not columns or (count > ROWS_TO_A_FIRST_GAP and not has_gap):
            return {}
        head |= filled
    if not of_lines:
        columns.intersection_update(*heads.values())
    own = {order: {i: head[i] for i in columns & head.keys()} for order, head in heads.items()}
    return own if columns and has_gap else {}
