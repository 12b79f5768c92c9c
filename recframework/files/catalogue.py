"""A file's rows gathered into one record for each item."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from recframework.core.keys import clean_text, digest
from recframework.files.attributes import Column, Tally, usual
from recframework.files.errors import InvalidFile, quote
from recframework.files.item_keys import ItemKeys
from recframework.files.layout import DESCRIBING, FLAGS, STATE_FLAGS, Cells, ColumnLayout
from recframework.files.on_show import is_on_show
from recframework.files.tables import plain
from recframework.ingest.items import ItemRecord, Value
from recframework.models import Attribute, Facet, Item

_NEXT_ADDRESS = re.compile(r"\s*[|,;]\s*(?=https?://)|\s*\|\s*|, ")
_LINE_BREAK = re.compile(r"(?<!\\)\\n")  # as WooCommerce writes one


class ItemReader:
    """What a file says about items. `add` every row, `settle`, and then ask for `record`s."""

    def __init__(self, layout: ColumnLayout) -> None:
        self.layout = layout
        self.key = ItemKeys(layout)
        self.texts = {name: layout.fields[name] for name in DESCRIBING if name in layout.fields}
        self.flags = {index: layout.numbers(index) for index in layout.fields.get("available", ())}
        self.states = list(filter(layout.is_state, self.flags))
        types = {self._attribute(name): given for name, given in layout.options.types.items()}
        self.columns = [Column(layout, n, i, types.get(n)) for n, i in layout.attributes.items()]
        self.private = {self._attribute(name) for name in layout.options.private}
        self.unchosen: set[str] = set()  # new attributes that nobody has said shoppers may see
        self.indexes = list({*self.flags, *layout.attributes.values()}.union(*self.texts.values()))
        self.keys_at = layout.fields.get("item", [])
        self.parents: dict[str, tuple[str, ...]] = {}
        self.variants: dict[str, str] = {}  # each one's key, with its item's
        self.shared: dict[str, list[str]] = {}  # variants' keys that several items have
        # For each key, its distinct rows (the cells at `indexes`) and how often each came.
        self.rows: dict[str, dict[tuple[str, ...], int]] = {}

    def add(self, cells: Cells) -> None:
        if not (key := self.key(cells)):
            raise self.layout.fault(self.keys_at[-1], "is empty")
        row, variants = tuple(map(cells.__getitem__, self.indexes)), self.key.variants(cells)
        if self.keys_at[1:] and not cells[self.keys_at[0]]:  # a parent, among its variants' rows
            self.parents.setdefault(key, row)
        seen = self.rows.get(key, {})
        if row not in seen:
            self._check(cells)
            self.rows[key] = seen
        seen[row] = seen.get(row, 0) + 1
        for variant in variants:
            if (first := self.variants.setdefault(variant, key)) != key:
                self.shared.setdefault(variant, [first]).append(key)

    def keys(self) -> list[str]:
        return list(self.rows)

    def settle(self) -> None:
        stored = Attribute.objects.filter(item__catalog="")
        known = {plain(n): (n, kind) for n, kind in stored.values_list("name", "kind").distinct()}
        for column in self.columns:
            private = column.name in self.private
            # `TAGS` is `Tags` still.
            column.name, kind = known.get(plain(column.name), (column.name, None))
            place = self.indexes.index(column.index)
            cells = {row[place] for rows in self.rows.values() for row in rows} - {""}
            column.settle(cells, kind)
            if private:
                self.private.add(column.name)
            elif private := self._is_unchosen(column):
                self.unchosen.add(column.name)
            meaning = f"{'private ' * private}attribute {column.name!r}, {column.type}"
            self.layout.note(column.index, meaning + column.oddity(cells))
        for variant, keys in self.shared.items():  # a draft is often the copy of a product
            records = (self.record(ItemRecord(key), overwrite=True) for key in keys)
            self.variants[variant] = next((r.key for r in records if r.available), keys[0])

    def record(self, stored: ItemRecord, *, overwrite: bool) -> ItemRecord:
        """What was stored, with the file's columns laid over it, or only filling its gaps."""
        rows = self.rows[stored.key]
        columns = zip(self.indexes, zip(*rows, strict=True), strict=True)
        tallies = {index: _tally(cells, rows.values()) for index, cells in columns}
        parent = dict(zip(self.indexes, self.parents.get(stored.key, ()), strict=False))
        record, is_part = replace(stored), self._is_part(parent, tallies)
        for name, indexes in self.texts.items():
            if (overwrite and not is_part) or not getattr(stored, name):
                own = (_tally([parent[i]], [1]) for i in indexes if parent)
                cells = next(filter(None, [*own, *map(tallies.get, indexes)]), {})
                if name == "description":
                    cells = {_LINE_BREAK.sub(" ", cell): count for cell, count in cells.items()}
                setattr(record, name, _address(cells) if name in ("url", "image") else usual(cells))
        for column in self.columns:
            others = [value for value in record.attributes if value.name != column.name]
            is_said = not is_part or tallies[column.index]
            if (overwrite and is_said) or len(others) == len(record.attributes):
                record.attributes = others + column.values(tallies[column.index])
        if self.flags:  # one variant in stock is enough, but every column must agree
            said = ({self._flag(i, cell) for cell in tallies[i]} - {None} for i in self.flags)
            hidden = any(self._flag(i, parent[i]) is False for i in self.states if parent)
            hidden |= is_part and bool(self.states) and not (stored.available and record.title)
            variants = [row for row in rows if row != self.parents.get(stored.key)] or rows
            record.available = (
                any(map(self._is_offered, variants))
                and not hidden
                and all(flags != {False} for flags in said)
            )
        if overwrite:
            record.retired = False
        return record

    def _is_part(self, parent: dict[int, str], tallies: dict[int, Tally]) -> bool:
        """Variants without their product's own row say nothing of it by leaving cells empty."""
        if not self.key.lists_variants:
            return False
        if self.key.names_parents:
            return not parent
        return "title" in self.texts and not any(map(tallies.get, self.texts["title"]))

    def _is_offered(self, row: tuple[str, ...]) -> bool:
        cells = dict(zip(self.indexes, row, strict=True))
        return all(self._flag(index, cells[index]) is not False for index in self.flags)

    def _is_unchosen(self, column: Column) -> bool:
        """An export holds costs and suppliers too."""
        named = self.layout.options.attributes is not None
        if named or is_on_show(column.name):
            return False
        known = (model.objects.filter(name=column.name) for model in (Facet, Attribute))
        return not any(rows.exists() for rows in known)

    def _check(self, cells: Cells) -> None:
        try:
            for index in self.indexes:
                clean_text(cells[index])
            for index in self.flags:
                self._flag(index, cells[index])
            for column in self.columns:
                column.check(cells[index := column.index])
        except ValueError as error:
            raise self.layout.fault(index, error) from None

    def _flag(self, index: int, cell: str) -> bool | None:
        if cell and index in self.states:
            if cell.casefold() in STATE_FLAGS:
                return STATE_FLAGS[cell.casefold()]
            raise ValueError(f"{quote(cell)} does not say whether the item is available")
        if cell.casefold() in FLAGS:
            return FLAGS[cell.casefold()]
        try:
            stock = self.flags[index](cell)
        except ValueError:
            raise ValueError(f"{quote(cell)} is not yes, no or a number in stock") from None
        return None if stock is None else stock > 0

    def _attribute(self, name: str) -> str:
        header = self.layout.table.header
        for known, index in self.layout.attributes.items():
            if plain(name) in (plain(known), plain(header[index])):
                return known
        known = ", ".join(map(quote, self.layout.attributes)) or "none"
        raise InvalidFile(f"{name!r} is not among the attributes: {known}.")


def _tally(cells: Iterable[str], counts: Iterable[int]) -> Tally:
    tally: Tally = {}
    for cell, count in zip(cells, counts, strict=True):
        if cell:
            tally[cell] = tally.get(cell, 0) + count
    return tally


def _address(cells: Tally) -> str:
    """Shops list the main picture first."""
    return _NEXT_ADDRESS.split(next(iter(cells), ""))[0]


def stored_records(keys: list[str]) -> dict[str, ItemRecord]:
    """The imported items that have these keys."""
    digests = [digest("", key) for key in keys]
    items = Item.objects.filter(digest__in=digests)
    return {r.key: replace(r, created_at=None) for r in records_of(list(items))}


def records_of(items: list[Item]) -> Iterator[ItemRecord]:
    values: dict[int, list[Value]] = {item.pk: [] for item in items}
    attributes = Attribute.objects.filter(item__in=values).order_by("pk")
    for item_id, *value in attributes.values_list("item", *Value._fields):
        values[item_id].append(Value(*value))
    names = ItemRecord.__dataclass_fields__.keys() - {"attributes"}
    for item in items:
        yield ItemRecord(attributes=values[item.pk], **{n: getattr(item, n) for n in names})
