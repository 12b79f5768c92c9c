"""Syncs the few rows of a Source that one transaction saved or deleted."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Model, Q, QuerySet

from recframework import db
from recframework.hosts import lookups, registry
from recframework.hosts.source import Source
from recframework.ingest import duplicates, losses, sources
from recframework.ingest.events import EventWriter
from recframework.ingest.retention import unexpired
from recframework.models import Interaction

AT_ONCE = db.IN_LIMIT // 3


@dataclass
class SavedRows:
    source: Source
    orders: set[Any] = field(default_factory=set)  # to sync whole
    rows: set[Any] = field(default_factory=set)  # that are in no order
    lines: dict[Any, Any] = field(default_factory=dict)  # with its order, unless a line is new
    owners: dict[str, set[Any]] = field(default_factory=lambda: defaultdict(set))
    unlinked: list[int] = field(default_factory=list)

    def add(self, row: Model, created: bool = False, deleted: bool = False) -> None:
        column = self.source.order_column
        order = vars(row).get(column or "")
        if column and column not in vars(row):  # an annotation, or a deferred field
            self.lines[row.pk] = None
        elif order in (None, ""):
            self.rows.add(row.pk)
        elif deleted:
            self.orders.add(order)
        else:
            self.lines.setdefault(row.pk, None if created else order)

    def add_whole(self, rows: QuerySet[Any]) -> None:
        """These rows, each with all of its order."""
        for pk, order in rows.values_list("pk", self.source.order_column or "pk"):
            if self.source.order_column and order not in (None, ""):
                self.orders.add(order)
            else:
                self.rows.add(pk)

    def add_owner(self, path: str, owner: Model) -> None:
        if (order := self.source.order_field) and path == order.name:
            self.orders.add(getattr(owner, order.target_field.attname))
        else:
            self.owners[path].add(owner.pk)

    def sync(self, using: str) -> None:
        if not sources.is_recording():
            return
        for path, pks in self.owners.items():
            for chunk in db.chunks(pks):
                rows = sources.all_rows(self.source).using(using)
                self.add_whole(rows.filter(**{f"{path}__pk__in": chunk}))
        table, writer = unexpired(self.source).using(using), EventWriter()
        for lines in db.chunks(self.lines, AT_ONCE):
            self._sync_lines(table, lines)
        for lookup, keys in ((self.source.order_column, self.orders), ("pk", self.rows)):
            for chunk in db.chunks(keys):
                self._write(writer, table.filter(**{f"{lookup}__in": chunk}))
        self._retract(writer)
        duplicates.link(self.unlinked)

    def _sync_lines(self, table: QuerySet[Any], pks: list[Any]) -> None:
        """Only with the lines of the same product: with its whole order would be quadratic."""
        columns = sources.columns_of(self.source)
        products = [columns[name] for name in ("parent", "item") if name in columns]
        found = table.filter(pk__in=pks).values_list("pk", columns["order"], *products)
        counting = {pk: (order, _first(*keys)) for pk, order, *keys in found}
        self.orders.update(self.lines[pk] for pk in pks if self.lines[pk] and pk not in counting)
        self.rows.update(pk for pk, (order, _) in counting.items() if order in (None, ""))
        if not (due := [line for line in counting.values() if line[0] not in self.orders]):
            return
        orders, keys = map(set, zip(*due, strict=True))
        model = self.source.item and lookups.target(self.source.model, self.source.item)
        alike = Q()
        for lookup in products if not model or registry.catalogs_over(model) else products[:1]:
            alike |= Q(**{f"{lookup}__in": keys})
        rows, writer = table.filter(alike, **{f"{columns['order']}__in": orders}), EventWriter()
        self._write(writer, rows)
        # An edited line may have had another product, which then has one line fewer.
        if (edited := {self.lines[pk] for pk in pks} - {None}) and (
            writer.counts.added
            or (
                writer.counts.changed
                and rows.count() > writer.counts.changed + writer.counts.unchanged
            )
        ):
            self.orders |= edited

    def _write(self, writer: EventWriter, rows: QuerySet[Any]) -> None:
        for page, item_ids in sources.read_pages(self.source, rows):
            events = sources.events_of(self.source, page, item_ids, rows.db)
            writer.write_page(events, self.source.label)
            self.unlinked += writer.stored

    def _retract(self, writer: EventWriter) -> None:
        records = [*map(sources.record, self.orders), *(sources.record(None, r) for r in self.rows)]
        stored = Interaction.reports.exclude(visitor__opted_out=True)
        own = stored.filter(origin=self.source.label).values_list("pk", "digest", "record")
        found = [row for chunk in db.chunks(records) for row in own.filter(record__in=chunk)]
        seen = writer.has_seen([digest for _, digest, _ in found]) if found else ()
        gone = {pk: record for (pk, _, record), kept in zip(found, seen, strict=True) if not kept}
        lost = len(gone) - writer.counts.added
        if lost <= 0 or losses.may_retract(self.source, lost, len(set(gone.values()))):
            for chunk in db.chunks(gone):
                Interaction.reports.filter(pk__in=chunk).delete()


def _first(*keys: Any) -> Any:
    return next((key for key in keys if key is not None), None)
