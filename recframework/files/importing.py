"""An import from end to end. The file is checked whole before anything is written."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import chain, count, filterfalse
from pathlib import Path

from recframework import db
from recframework.core.keys import MAX_KEY_LENGTH, storable
from recframework.files.buyers import Buyers
from recframework.files.catalogue import ItemReader
from recframework.files.errors import InvalidFile
from recframework.files.exact import ExactItemReader
from recframework.files.history import EventReader, UserKeys
from recframework.files.item_writing import ItemWriter
from recframework.files.layout import EVENT_FIELDS, ITEM_FIELDS, REJECTS, Cells, ColumnLayout
from recframework.files.ledgers import Ledgers
from recframework.files.options import Options
from recframework.files.orders import OrderCells
from recframework.files.report import Advance, ImportReport
from recframework.files.returns import Returns
from recframework.files.spool import Line, Spool
from recframework.files.superseding import FileWriter
from recframework.files.variants import conditions
from recframework.files.writers import csv_lines, replacing
from recframework.hosts import registry
from recframework.hosts.products import ids_by_key
from recframework.ingest.events import Event
from recframework.ingest.imported import added_up
from recframework.ingest.loads import Load, loading
from recframework.ingest.sync import sync_catalogs
from recframework.models import Facet

EXAMPLES = 20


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
        self._cancelled: list[Line] = []
        self._conditions = conditions(self.layout)
        self._spool = Spool(self.people.of)
        self._given_back: list[Line] = []
        self._returns, self._buyers = Returns(), Buyers(self.layout, self.people)
        self._moved: dict[int, Event] = {}  # stored events that have another buyer now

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

    def _settle_history(self, advance: Advance) -> None:
        """Compare the file with what earlier ones said: who the buyers were, and what they kept."""

        def lines() -> Iterator[Line]:
            return chain.from_iterable(self._batches("Comparing with earlier files", advance))

        report, returns, cancelled = self.report, self._given_back, self._cancelled
        self._moved = self._buyers.changed(lambda: chain(lines(), returns, cancelled))
        items = chain(self.catalogue.keys(), (line.item for line in returns))
        ledgers = Ledgers(self._buyers.of, self.layout.zone, items, self._moved)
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

        if self.history:  # only now, since an import before ours may have stored more
            self._settle_history(advance)
        ItemWriter(self.layout, self.catalogue, self.report).write(load, advance)
        if self.history:
            self._write_events(load, advance)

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

    def _events(self, advance: Advance) -> Iterator[Event]:
        ids: dict[str, int | None] = {"": None}
        unsaved = count(-1, -1)
        keys = [*self.catalogue.keys(), *(line.item for line in self._returns.verdicts)]
        for chunk in db.chunks(keys):
            advance("Finding items", len(ids), len(keys))
            found = ids_by_key(chunk)
            ids |= {key: found.get(key) or next(unsaved) for key in chunk}
        counted = "quantity" in self.layout.fields and not self.layout.table.exact
        refunds, address = self._returns.refunds, lru_cache(1000)(self.people.address)

        def event(line: Line) -> Event:
            more = {"refunds": refunds.get(line), "also": address(line.user)}
            return line.event(self._buyers.of(line), ids[line.item], counted, **more)

        for batch in self._batches("Interactions", advance):
            yield from added_up(list(map(event, filterfalse(self._returns.retracts, batch))))

    def _batches(self, doing: str, advance: Advance) -> Iterator[list[Line]]:
        done = 0
        for batch in self._spool.batches():
            advance(doing, done, self.report.kinds.total())
            yield batch
            done += len(batch)

    def _cancelled_events(self) -> Iterator[Event]:
        lines = self._cancelled + self._returns.overruled
        ids = {"": None} | ids_by_key(line.item for line in lines)
        for line in lines:
            person = self._buyers.of(line)
            if line.item in ids and (person or not line.user):
                yield line.event(person, ids[line.item], counted=False)
