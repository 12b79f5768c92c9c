"""A file's rows folded into one record for each item."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from recframework import db
from recframework.core.keys import clean_text, digest
from recframework.files.attributes import Column, usual
from recframework.files.errors import Refused, quote
from recframework.files.layout import DESCRIBING, FLAGS, Cells, Layout
from recframework.files.tables import plain
from recframework.ingest.items import ItemRecord, Value
from recframework.models import Attribute, Item

_NEXT_ADDRESS = re.compile(r"\s*[|,;]\s*(?=https?://)|\s*\|\s*|, ")


class Catalogue:
    """What a file says about items. `add` every row, `settle`, and then ask for `record`s."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.key = layout.key()
        self.texts = {name: layout.text(name, None) for name in DESCRIBING if name in layout.fields}
        self.flags = [(i, layout.numbers(i)) for i in layout.fields.get("available", ())]
        types = {self._attribute(name): given for name, given in layout.options.types.items()}
        self.columns = [Column(layout, n, i, types.get(n)) for n, i in layout.attributes.items()]
        self.private = {self._attribute(name) for name in layout.options.private}
        # For each key, its distinct rows and how often each came.
        self.rows: dict[str, dict[tuple[str, ...], int]] = {}

    def add(self, cells: Cells) -> None:
        if not (key := self.key(cells)):
            raise self.layout.fault(self.layout.fields["item"][0], "is empty")
        row = [read(cells) for read in self.texts.values()]
        index = 0
        try:
            for column in self.columns:
                index = column.index
                clean_text(cells[index])
                column.check(cells[index])
                row.append(cells[index])
            for index, number in self.flags:
                flag = FLAGS.get(cells[index].casefold())
                if flag is None and (stock := number(cells[index])) is not None:
                    flag = stock > 0
                row.append("" if flag is None else str(flag))
        except ValueError:
            if index in self.layout.fields.get("available", ()):
                error = ValueError(f"{quote(cells[index])} is not yes, no or a number in stock")
            raise self.layout.fault(index, error) from None
        seen = self.rows.setdefault(key, {})
        seen[tuple(row)] = seen.get(tuple(row), 0) + 1

    def keys(self) -> list[str]:
        return list(self.rows)

    def settle(self) -> None:
        stored = Attribute.objects.using(db.alias()).filter(item__catalog="")
        spelt = {plain(name): name for name in stored.values_list("name", flat=True).distinct()}
        for place, column in enumerate(self.columns, len(self.texts)):
            column.settle({row[place] for rows in self.rows.values() for row in rows} - {""})
            private = column.name in self.private
            column.name = spelt.get(plain(column.name), column.name)  # `TAGS` is `Tags` still
            if private:
                self.private.add(column.name)
            meaning = f"{'private ' * private}attribute {column.name!r}, {column.type}"
            self.layout.note(column.index, meaning)

    def record(self, stored: ItemRecord, *, overwrite: bool) -> ItemRecord:
        """What was stored, with the file's columns laid over it, or only filling its gaps."""
        rows = self.rows[stored.key]
        tallies = (_tally(cells, rows.values()) for cells in zip(*rows, strict=True))
        record = replace(stored)
        for name, cells in zip(self.texts, tallies, strict=False):
            if overwrite or not getattr(stored, name):
                setattr(record, name, _address(cells) if name in ("url", "image") else usual(cells))
        for column, cells in zip(self.columns, tallies, strict=False):
            others = [value for value in record.attributes if value.name != column.name]
            if overwrite or len(others) == len(record.attributes):
                record.attributes = others + column.values(cells)
        if self.flags:  # one variant in stock is enough, but every column must agree
            record.available = all("True" in cells or not cells for cells in tallies)
        if overwrite:
            record.retired = False
        return record

    def _attribute(self, name: str) -> str:
        header = self.layout.table.header
        for known, index in self.layout.attributes.items():
            if plain(name) in (plain(known), plain(header[index])):
                return known
        known = ", ".join(map(quote, self.layout.attributes)) or "none"
        raise Refused(f"{name!r} is not among the attributes: {known}.")


def _tally(cells: Iterable[str], counts: Iterable[int]) -> Counter[str]:
    tally = Counter[str]()
    for cell, count in zip(cells, counts, strict=True):
        if cell:
            tally[cell] += count
    return tally


def _address(cells: Counter[str]) -> str:
    """Shops list the main picture first."""
    return _NEXT_ADDRESS.split(next(iter(cells), ""))[0]


def stored_records(keys: list[str]) -> dict[str, ItemRecord]:
    """The imported items that have these keys."""
    digests = [digest("", key) for key in keys]
    items = Item.objects.using(db.alias()).filter(digest__in=digests)
    return {r.key: replace(r, created_at=None) for r in records_of(list(items))}


def records_of(items: list[Item]) -> Iterator[ItemRecord]:
    values: dict[int, list[Value]] = {item.pk: [] for item in items}
    attributes = Attribute.objects.using(db.alias()).filter(item__in=values).order_by("pk")
    for item_id, *value in attributes.values_list("item", *Value._fields):
        values[item_id].append(Value(*value))
    names = ItemRecord.__dataclass_fields__.keys() - {"attributes"}
    for item in items:
        yield ItemRecord(attributes=values[item.pk], **{n: getattr(item, n) for n in names})
