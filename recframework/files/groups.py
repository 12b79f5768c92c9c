"""Exports that say some things once for each order or product, as Shopify's say their status."""

from collections.abc import Callable, Collection

from recframework.files.history import NOBODY
from recframework.files.layout import Cells, ColumnLayout
from recframework.files.tables import plain

OF_A_LINE = ("lineitem", "line:")  # how Shopify's and Squarespace's exports begin such columns
ROWS_TO_A_FIRST_GAP = 10_000  # a file with no empty cell so far is not of this kind

Heads = dict[str, dict[int, str]]  # each group's own cells


def completing(layout: ColumnLayout, columns: Collection[int]) -> Callable[[Cells], Cells]:
    """Gives each row those of `columns` that only one row of its order, or its product, holds."""
    field, whole = ("item", "product") if layout.is_of_items else ("basket", "order")
    key = layout.fields.get(field, [None])[0]
    spoilt: set[str] = set()
    if key is None or not (heads := _heads(layout, key, set(columns), spoilt)):
        return lambda cells: cells
    for index in set().union(*heads.values()):
        layout.note(index, f"the same for a whole {whole}")

    def complete(cells: Cells) -> Cells:
        if cells[key] in spoilt:
            raise ValueError(f"another row of its {whole}, which may hold its status, was refused")
        head = heads.get(cells[key], {})
        return [cell or head.get(index, "") for index, cell in enumerate(cells)]

    return complete


def _heads(layout: ColumnLayout, key: int, columns: set[int], spoilt: set[str]) -> Heads:
    """A column is the group's if the file names its lines' columns apart, or else if every group
    fills it just once. The rows may have been sorted. Groups with a broken row are `spoilt`."""
    names = map(plain, layout.table.header)
    of_lines = {index for index, name in enumerate(names) if name.startswith(OF_A_LINE)}
    columns, heads, has_gap = columns - of_lines, Heads(), False
    for count, (_, cells, fault) in enumerate(layout.table.rows()):
        spoilt.update(filter(None, cells[key : key + 1]) if fault else ())
        if fault or not cells[key] or cells[key] in NOBODY:
            continue
        head = heads.setdefault(cells[key], {})
        filled = {index: cells[index] for index in columns if cells[index]}
        has_gap = has_gap or len(filled) < len(columns)
        if not of_lines:
            columns -= head.keys() & filled.keys()
        if not columns or (count > ROWS_TO_A_FIRST_GAP and not has_gap):
            return {}
        head |= filled
    if not of_lines:
        columns.intersection_update(*heads.values())
    own = {group: {i: head[i] for i in columns & head.keys()} for group, head in heads.items()}
    return own if columns and has_gap else {}
