"""An import from end to end. The file is checked whole before anything is written."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, count, filterfalse
from pathlib import Path

from recframework import db
from recframework.core.keys import MAX_KEY_LENGTH, storable
from recframework.db.bulk import Counts
from recframework.files.buyers import Buyers
from recframework.files.catalogue import ItemReader, stored_records
from recframework.files.errors import InvalidFile
from recframework.files.exact import ExactItemReader
from recframework.files.history import EventReader, UserKeys
from recframework.files.item_keys import Renamed, renamed
from recframework.files.layout import EVENT_FIELDS, ITEM_FIELDS, REJECTS, Cells, ColumnLayout
from recframework.files.ledgers import Ledgers
from recframework.files.moved_variants import move_history
from recframework.files.options import Options
from recframework.files.orders import OrderCells
from recframework.files.returns import Returns
from recframework.files.spool import Line, Spool
from recframework.files.superseding import FileWriter
from recframework.files.variants import conditions
from recframework.files.writers import csv_lines, replacing
from recframework.hosts import registry
from recframework.hosts.products import by_key, ids_by_key
from recframework.ingest.events import Event
from recframework.ingest.imported import added_up
from recframework.ingest.items import ItemRecord, write_items
from recframework.ingest.loads import Load, loading
from recframework.ingest.sync import sync_catalogs
from recframework.models import Facet, Item

Advance = Callable[[str, int, int], None]
EXAMPLES = 20


@dataclass
class ImportReport:
    rows: int = 0
    refused: int = 0
    problems: list[str] = field(default_factory=list)  # the first few
    left_out: Counter[str] = field(default_factory=Counter)  # rows, by the cause
    kinds: Counter[str] = field(default_factory=Counter)
    items: Counts = field(default_factory=Counts)
    hosted: int = 0  # items that a Catalog describes, which no file changes
    strangers: list[str] = field(default_factory=list)  # keys that the catalogue lacks
    apart: list[str] = field(default_factory=list)  # variants' keys that items of their own have
    shared: list[str] = field(default_factory=list)  # keys that the file gives to several items
    renamed: dict[str, str] = field(default_factory=dict)  # items' new keys, by the former
    moved: int = 0  # stored events that follow their variant to another product
    events: Counts | None = None
    withdrawn: int = 0  # stored events that the file cancels, returns or gives to another buyer


class Importer:
    """`check` reads the file and fills the report; `load` writes it, or counts in a dry run."""

    def __init__(
        self, what: str, path: Path, options: Options, progress: Callable[[str], None]
    ) -> None:
        self.path, self.options, self.progress = path, options, progress
        if options.skip_bad and options.skip_bad.resolve() == path.resolve():
            raise InvalidFile("--skip-bad would overwrite it. Name another file.")
        for name in ("kind", "cancelled", "gaps", "guests", "accounts", "customers"):
            if what == "items" and getattr(options, name):
                raise InvalidFile(f"--{name} applies to interactions only.")
        self.layout = ColumnLayout(path, ITEM_FIELDS if what == "items" else EVENT_FIELDS, options)
        self.people = UserKeys(options)
        self.history = EventReader(self.layout, self.people) if what == "interactions" else None
        exact = self.layout.table.exact and not self.history
        self.catalogue = ExactItemReader(self.layout) if exact else ItemReader(self.layout)
        self.report = ImportReport()
        self._unchanged = 0
        self._cancelled: list[Line] = []
        self._conditions = conditions(self.layout)
        self._spool = Spool(self.people.of)
        self._given_back: list[Line] = []
        self._returns = Returns()
        self._moved: dict[int, Event] = {}  # stored events that have another buyer now
        self._renamed: dict[str, Renamed] = {}

    def check(self) -> None:
        self.layout.table.on_progress = lambda line: self.progress(f"Checking line {line:,}")
        rejects = self._check_rows()
        if self.options.skip_bad and not self.options.dry_run:
            with replacing(self.options.skip_bad) as file:
                file.writelines(csv_lines([*REJECTS, *self.layout.table.header], rejects))
        else:
            for _ in rejects:
                pass
        self.catalogue.settle()
        if self.history:
            self._settle_history()

    def load(self) -> None:
        if self.options.dry_run:
            return self._write(None)
        if registry.keyed_labels():
            self.progress("Syncing the catalogue, whose keys the file may name")
            sync_catalogs()
        name = storable(self.path.name, MAX_KEY_LENGTH)
        with loading(name, lambda ahead: self.progress(f"Waiting for {ahead.name}")) as load:
            # Before any value of them can be seen.
            for attribute in self.catalogue.private | self.catalogue.unchosen:
                Facet.objects.update_or_create(name=attribute, defaults={"private": True})
            self._write(load)

    def _check_rows(self) -> Iterator[list[object]]:
        report, complete = self.report, OrderCells(self.layout).complete
        for line, cells, fault in self.layout.table.rows():
            report.rows += 1
            try:
                if fault:
                    raise ValueError(fault)
                self._take(cells := complete(cells))
            except InvalidFile as error:
                raise InvalidFile(f"Line {line:,}: {error}") from None
            except ValueError as error:
                report.refused += 1
                if len(report.problems) < EXAMPLES:
                    report.problems.append(f"line {line}: {error}")
                yield [line, str(error), *map(storable, cells)]

    def _take(self, cells: Cells) -> None:
        for holds in self._conditions:
            if not holds(cells):
                self.report.left_out["left out by --where"] += 1
                return
        if not self.history:
            self.catalogue.add(cells)
        elif self.layout.cancellations and any(each(cells) for each in self.layout.cancellations):
            if line := self.history.read(cells, weighed=False):
                self._cancelled.append(line)
            self.report.left_out["cancelled"] += 1
        elif not (line := self.history.read(cells)):
            self.report.left_out["returns or cancellations"] += 1
        elif line.user and not self.people.find(line.user):
            self.report.left_out["of people with no account"] += 1
        elif line.is_return:
            self._given_back.append(line)
        else:
            if line.item:
                self.catalogue.add(cells)
            self._keep(line)

    def _keep(self, line: Line) -> None:
        self.report.kinds[line.kind] += 1
        self.people.note(line)
        self._spool.add(line)

    def _settle_history(self) -> None:
        """Compare the file with what earlier ones said: who the buyers were, and what they kept."""

        def lines() -> Iterator[Line]:
            return chain.from_iterable(self._spool.batches())

        report, returns, cancelled = self.report, self._given_back, self._cancelled
        buyers = Buyers(self.layout, self.people)
        self._moved = buyers.changed(lambda: chain(lines(), returns, cancelled))
        items = chain(self.catalogue.keys(), (line.item for line in returns))
        ledgers = Ledgers(self.people.of, self.layout.zone, items, self._moved)
        self._returns = Returns(ledgers.of(returns, lines(), cancelled))
        report.kinds["purchase"] -= self._returns.retracted
        report.left_out["sales that were returned"] += self._returns.retracted
        report.left_out["returns or cancellations"] += len(returns)
        keys = {line.item for line in self._returns.verdicts}
        known = keys and {*self.catalogue.keys(), *ids_by_key(keys)}
        verdicts = [line for line in self._returns.verdicts if line.item in known]
        report.left_out["returns or cancellations"] -= min(len(verdicts), len(returns))
        for line in verdicts:
            self._keep(line)

    def _write(self, load: Load | None) -> None:
        def advance(doing: str, done: int, total: int) -> None:
            self.progress(f"{doing}: {done:,} of {total:,}")
            if load:
                load.beat()

        self._write_items(load, advance)
        if self.history:
            self._write_events(load, advance)

    def _write_items(self, load: Load | None, advance: Advance) -> None:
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
        if not self.history:
            owners = variants | {key: key for key in (*listed, *self.report.apart)}
            self.report.moved = move_history(owners, self._renamed, load)

    def _write_events(self, load: Load | None, advance: Advance) -> None:
        returns = self._returns
        writer = FileWriter(
            self._moved.values(),
            load=load.id if load else None,
            defer=load.defer_events if load else None,
            dry_run=not load,
        )
        self.report.events = writer.write(chain(self._events(advance), returns.amended))
        withdrawn = writer.finish(chain(self._cancelled_events(), returns.withdrawn))
        self.report.withdrawn = len(withdrawn := [*withdrawn, *self._moved])
        if load:
            load.defer_deleting(withdrawn)
            self.people.tie_sessions(load.beat)

    def _records(self, advance: Advance) -> Iterator[ItemRecord]:
        """The items that the file adds or changes. Only a file of items overwrites anything."""
        overwrite = not self.history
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
        if "title" in self.layout.fields:
            return not registry.keyed_labels()
        titled = Item.objects.counted().exclude(title="")
        return not registry.catalogs and not titled.exists()

    def _events(self, advance: Advance) -> Iterator[Event]:
        ids: dict[str, int | None] = {"": None}
        unsaved = count(-1, -1)
        keys = [*self.catalogue.keys(), *(line.item for line in self._returns.verdicts)]
        for chunk in db.chunks(keys):
            advance("Finding items", len(ids), len(keys))
            found = ids_by_key(chunk)
            ids |= {key: found.get(key) or next(unsaved) for key in chunk}
        done, counted, refunds = 0, "quantity" in self.layout.fields, self._returns.refunds
        for batch in self._spool.batches():
            advance("Interactions", done, self.report.kinds.total())
            people = {who: self.people.of(*who) for who in {line[:2] for line in batch}}
            yield from added_up(
                [
                    line.event(people[line[:2]], ids[line.item], counted, refunds.get(line))
                    for line in filterfalse(self._returns.retracts, batch)
                ]
            )
            done += len(batch)

    def _cancelled_events(self) -> Iterator[Event]:
        ids = {"": None} | ids_by_key(line.item for line in self._cancelled)
        for line in self._cancelled:
            person = self.people.of(line.user, line.session)
            if line.item in ids and (person or not line.user):
                yield line.event(person, ids[line.item])
