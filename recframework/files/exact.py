"""An item as our own JSON Lines holds it: with all that a build reads, and no need to tidy."""

from typing import Any

from recframework.core.keys import MAX_KEY_LENGTH, clean_key, clean_number, clean_text
from recframework.core.words import fold
from recframework.files.errors import InvalidFile
from recframework.files.formats import EXACT, ListCell
from recframework.files.layout import DESCRIBING, Cells, ColumnLayout
from recframework.ingest.items import ItemRecord, Value
from recframework.models import Attribute

_PARTS = ("name", "kind", "value", "private")


def dump(key: str, record: ItemRecord, private: set[str], variants: list[str]) -> dict[str, Any]:
    optional = {"other_scopes": record.other_scopes, "variants": variants}
    return {
        EXACT: 1,
        "item": key,
        **{name: getattr(record, name) for name in (*DESCRIBING, "available", "retired", "scope")},
        "added": record.created_at,
        "attributes": [
            dict(zip(_PARTS, (v.name, v.kind, v.value, fold(v.name) in private), strict=True))
            for v in record.attributes
        ],
    } | {name: values for name, values in optional.items() if values}


class ExactItemReader:
    """Reads what `dump` wrote, in place of an ItemReader."""

    def __init__(self, layout: ColumnLayout) -> None:
        options = layout.options
        if options.columns or options.types or options.attributes is not None:
            raise InvalidFile("recs_export wrote this file, so its columns take no options.")
        self.header = layout.table.header
        self.date = layout.dates(layout.index("added"))
        self.records: dict[str, ItemRecord] = {}
        self.variants: dict[str, str] = {}
        self.shared: dict[str, list[str]] = {}
        self.private, self.unchosen = set(options.private), set[str]()
        for index in set(range(len(self.header))) - layout.notes.keys():
            layout.note(index, "as exported")

    def add(self, cells: Cells) -> None:
        row = dict.fromkeys([*DESCRIBING, "available", "retired", "scope"], "")
        row |= zip(self.header, cells, strict=True)
        lists = (row.get(f"attributes.{part}") for part in _PARTS)
        parts = [found.parts if isinstance(found, ListCell) else [] for found in lists]
        values = []
        for name, kind, value, private in zip(*parts, strict=True):
            number = clean_number(value) if Attribute.Kind(kind) == "number" else None
            values.append(Value(clean_key(name), clean_text(value), kind, number))
            if private == "True":
                self.private.add(name)
        texts: dict[str, Any] = {name: clean_text(row[name]) for name in DESCRIBING}
        key = clean_key(row["item"])
        self.variants |= dict.fromkeys(_keys(row.get("variants", "")), key)
        self.records[key] = ItemRecord(
            key,
            **texts,
            available=row["available"] != "False",
            retired=row["retired"] == "True",
            scope=clean_text(row["scope"], MAX_KEY_LENGTH),
            other_scopes=_keys(row.get("other_scopes", "")) or None,
            created_at=self.date(row["added"]),
            attributes=values,
        )

    def keys(self) -> list[str]:
        return list(self.records)

    def settle(self) -> None:
        pass

    def record(self, stored: ItemRecord, *, overwrite: bool) -> ItemRecord:
        return self.records[stored.key]


def _keys(cell: str) -> list[str]:
    return list(map(clean_key, cell.parts if isinstance(cell, ListCell) else filter(None, [cell])))
