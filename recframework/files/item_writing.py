"""Stores what a file says about items, with their variants and new keys."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import filterfalse

from recframework import db
from recframework.files.catalogue import ItemReader, stored_records
from recframework.files.exact import ExactItemReader
from recframework.files.item_keys import Renamed, renamed
from recframework.files.layout import ColumnLayout
from recframework.files.moved_variants import move_history
from recframework.files.report import Advance, ImportReport
from recframework.hosts import registry
from recframework.hosts.products import by_key
from recframework.ingest.items import ItemRecord, write_items
from recframework.ingest.loads import Load
from recframework.models import Item


class ItemWriter:
    """With no `load`, it only fills the report."""

    def __init__(
        self, layout: ColumnLayout, catalogue: ItemReader | ExactItemReader, report: ImportReport
    ) -> None:
        self._layout, self.catalogue, self.report = layout, catalogue, report
        self._unchanged = 0
        self._renamed: dict[str, Renamed] = {}

    def write(self, load: Load | None, advance: Advance) -> None:
        variants = {key: own for key, own in self.catalogue.variants.items() if key != own}
        listed = set(self.catalogue.keys())
        self._renamed = renamed(variants, listed, self._title)
        self.report.renamed = {item.key: new for new, item in self._renamed.items()}
        variants |= self.report.renamed
        self.report.items = write_items(
            self._records(advance),
            load=load.id if load else None,
            defer=load.defer_items if load else None,
            dry_run=not load,
        )
        self.report.items.unchanged += self._unchanged
        self.report.items.changed += len(self._renamed)
        if load and self._renamed:
            load.defer_renaming(self._renamed_records())
        self.report.shared = [
            key for key in variants if key in self.catalogue.shared or key in listed
        ]
        others = db.chunks(key for key in variants if key not in listed)
        stored = (key for chunk in others for key in stored_records(chunk))
        self.report.apart = [key for key in stored if key not in self.report.renamed]
        if load and variants:
            load.defer_other_keys(variants)
        if self._layout.is_of_items:
            owners = variants | {key: key for key in (*listed, *self.report.apart)}
            self.report.moved = move_history(owners, self._renamed, load)

    def _records(self, advance: Advance) -> Iterator[ItemRecord]:
        """The items that the file adds or changes. Only a file of items overwrites anything."""
        overwrite = self._layout.is_of_items
        trusted = overwrite or self._may_introduce_items()
        keys = [*filterfalse(self._renamed.__contains__, self.catalogue.keys())]
        for start in range(0, len(keys), db.IN_LIMIT):
            advance("Items", start, len(keys))
            chunk = keys[start : start + db.IN_LIMIT]
            stored = stored_records(chunk)
            hosted = by_key(chunk, registry.keyed_labels(), other_keys=False)
            self.report.hosted += len(hosted)
            for key in (key for key in chunk if key not in hosted):
                before = stored.get(key)
                record = self.catalogue.record(before or ItemRecord(key), overwrite=overwrite)
                if not before and not trusted:
                    record.retired = True
                    self.report.strangers.append(key)
                elif before and trusted and not overwrite and record.title != before.title:
                    record.retired = False
                if record == before:
                    self._unchanged += 1
                else:
                    yield record

    def _renamed_records(self) -> dict[int, ItemRecord]:
        records = {}
        for new, item in self._renamed.items():
            before = replace(stored_records([item.key])[item.key], key=new, object_id=new)
            records[item.pk] = self.catalogue.record(before, overwrite=True)
        return records

    def _title(self, key: str) -> str:
        return self.catalogue.record(ItemRecord(key), overwrite=True).title

    def _may_introduce_items(self) -> bool:
        """A key that the catalogue lacks is a typo or is discontinued, if there is a catalogue."""
        if "title" in self._layout.fields:
            return not registry.keyed_labels()
        titled = Item.objects.counted().exclude(title="")
        return not registry.catalogs and not titled.exists()
