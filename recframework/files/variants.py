"""Conditions on a file that has a row for each variant. They keep or leave a product whole."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

from recframework.files.item_keys import ItemKeys
from recframework.files.layout import Cells, ColumnLayout
from recframework.files.tables import plain


def conditions(layout: ColumnLayout) -> list[Callable[[Cells], bool]]:
    """A product's own row decides where it fills the column, and otherwise any row that does."""
    keys = ItemKeys(layout)
    has_variants = any(plain(name).startswith("variant") for name in layout.table.header)
    if not (layout.conditions and layout.is_of_items and (keys.lists_variants or has_variants)):
        return layout.conditions
    # For each condition and product: whether its own row speaks, whether any does, and the answer.
    verdicts = [defaultdict[str, tuple[bool, ...]](tuple) for _ in layout.conditions]
    each = list(zip(layout.conditions, layout.filtered, verdicts, strict=True))
    for _, cells, fault in layout.table.rows():
        with suppress(ValueError):  # the row is refused when its turn comes
            for holds, index, said in () if fault else each:
                key, is_filled = keys.given(cells), bool(cells[index])
                is_own = keys.names_parents and not cells[keys.columns[0]]
                said[key] = max(said[key], (is_own and is_filled, is_filled, holds(cells)))

    def is_kept(cells: Cells) -> bool:
        for holds in layout.conditions:
            holds(cells)  # which raises for a cell that it cannot read
        return all(said[keys.given(cells)][-1] for said in verdicts)

    return [is_kept]
