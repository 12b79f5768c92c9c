"""Exports that say some things once for each order, as Shopify's says its status."""

from collections.abc import Callable, Collection

from recframework.files.layout import Cells, Layout

ROWS_TO_A_FIRST_GAP = 10_000  # a file with no empty cell so far is not of this kind


def completing(layout: Layout, columns: Collection[int]) -> Callable[[Cells], Cells]:
    """Gives each line those of `columns` that only one line of its order holds."""
    basket = layout.fields.get("basket", [None])[0]
    if basket is None or not (heads := _heads(layout, basket, set(columns))):
        return lambda cells: cells
    for index in set().union(*heads.values()):
        layout.note(index, "given once for each order")

    def complete(cells: Cells) -> Cells:
        head = heads.get(cells[basket], {})
        return [cell or head.get(index, "") for index, cell in enumerate(cells)]

    return complete


def _heads(layout: Layout, basket: int, columns: set[int]) -> dict[str, dict[int, str]]:
    """Each order's own cells. The sign of such a file is a column that every order fills just
    once: without one, an empty cell is a line's own. The rows may have been sorted."""
    filled: dict[str, int] = {}  # for each order, a bit for each column
    heads: dict[str, dict[int, str]] = {}
    twice, has_gap = 0, False
    for count, (_, cells, fault) in enumerate(layout.table.rows()):
        if fault or not (order := cells[basket]):
            continue
        bits = sum(1 << index for index, cell in enumerate(cells) if cell)
        twice |= filled.get(order, 0) & bits
        filled[order] = filled.get(order, 0) | bits
        columns = {index for index in columns if not twice >> index & 1}
        has_gap = has_gap or not all(cells[index] for index in columns)
        if not columns or (count > ROWS_TO_A_FIRST_GAP and not has_gap):
            return {}
        heads.setdefault(order, {}).update({i: cells[i] for i in columns if cells[i]})
    once_in_each = ~twice
    for bits in filled.values():
        once_in_each &= bits
    if not (twice and once_in_each):
        return {}
    return {order: {i: head[i] for i in columns & head.keys()} for order, head in heads.items()}
