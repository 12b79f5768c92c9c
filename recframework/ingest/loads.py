"""All or nothing for a large load, without a long transaction.

New rows carry their Import's id, and count only once it is complete. Changes to stored rows wait
as Amendments. Completing is one UPDATE: whoever finds a load cut short before it undoes the load,
and after it, finishes the load.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any

import orjson
from django.db import DatabaseError, connections

from recframework import db
from recframework.db import leases
from recframework.hosts.identity import IMPORTED, SESSION, Person
from recframework.ingest.events import EVENTS_PER_TRANSACTION, Event, EventWriter
from recframework.ingest.items import ItemRecord, Value, write_items, write_other_keys
from recframework.ingest.rekeying import rename_imported
from recframework.models import Amendment, Control, Import, Interaction, Item, Visitor

SECONDS_BETWEEN_BEATS = 2
LEASE = 20.0  # seconds that a silent import keeps the next one waiting
PATIENCE = 600.0  # a build is in less of a hurry to give up on it
FEW_AMENDMENTS = 3


class Superseded(Exception):
    def __str__(self) -> str:
        return "This import stalled for so long that it was given up. Run it again."


class Load:
    def __init__(self, name: str) -> None:
        Control.get()
        with db.locked():  # so that each import sees all those with a lower id
            self.id = Import.objects.create(name=name).pk
        self._next_beat = 0.0

    def beat(self) -> None:
        """Say that we are alive. Call it often."""
        if time.monotonic() >= self._next_beat:
            self._renew()
            self._next_beat = time.monotonic() + SECONDS_BETWEEN_BEATS

    def defer_items(self, records: list[ItemRecord]) -> None:
        self._defer("items", [vars(record) for record in records])

    def defer_renaming(self, records: dict[int, ItemRecord]) -> None:
        """Of the Items with these ids."""
        self._defer("renamed", [(pk, record.key) for pk, record in records.items()])
        self.defer_items(list(records.values()))

    def defer_other_keys(self, owners: dict[str, str]) -> None:
        self._defer("other_keys", list(owners.items()))

    def defer_events(self, events: list[Event]) -> None:
        for chunk in db.chunks(events, EVENTS_PER_TRANSACTION):
            self._defer("events", [event._asdict() for event in chunk])

    def defer_deleting(self, event_ids: list[int]) -> None:
        for chunk in db.chunks(event_ids):
            self._defer("deleted", chunk)

    def _defer(self, what: str, rows: list[Any]) -> None:
        Amendment.objects.create(load_id=self.id, data=orjson.dumps({what: rows}, default=list))

    def _renew(self, **fields: Any) -> None:
        if not leases.renew(
            Import.objects.filter(pk=self.id, heartbeat_at__isnull=False), **fields
        ):
            raise Superseded


@contextmanager
def loading(name: str, waiting: Callable[[Import], None]) -> Iterator[Load]:
    """Loads take turns: one would take another's unfinished rows for stored."""
    connection = connections[db.alias()]
    if connection.vendor == "sqlite":  # a batch that outgrows the cache locks readers out early
        connection.cursor().execute("PRAGMA cache_size = -100000")
    load = Load(name)
    try:
        while True:
            recover(load)
            if not (ahead := Import.objects.filter(complete=False, pk__lt=load.id).first()):
                break
            waiting(ahead)
            load.beat()
            time.sleep(0.5)
        recover(load)
        yield load
        with db.atomic():
            load._renew(complete=True)
            if Amendment.objects.count() <= FEW_AMENDMENTS:
                _amend()
    except BaseException:
        with suppress(DatabaseError):  # then it is left to the next import
            if not Import.objects.filter(pk=load.id, complete=True).exists():
                _undo(load.id, lambda: None)
        raise
    _amend()


def recover(own: Load | None = None) -> None:
    """Undo or finish the loads that were cut short."""
    beat = own.beat if own else lambda: None
    unfinished = Import.objects.filter(complete=False).exclude(pk=own.id if own else 0)
    leases.lapsed(unfinished, LEASE if own else PATIENCE).update(heartbeat_at=None)
    for load_id in unfinished.filter(heartbeat_at=None).values_list("pk", flat=True):
        _undo(load_id, beat)
    _amend(beat)


def _undo(load_id: int, beat: Callable[[], None]) -> None:
    Import.objects.filter(pk=load_id).update(heartbeat_at=None)
    for rows in (
        Amendment.objects.filter(load=load_id),
        Interaction.reports.filter(load=load_id),
        Item.objects.filter(load=load_id),
        Visitor.objects.filter(kind__in=(IMPORTED, SESSION), opted_out=False, interactions=None),
    ):
        for page in db.pages(rows):
            for chunk in db.chunks(pk for (pk,) in page):
                beat()
                rows.filter(pk__in=chunk).delete()
    Import.objects.filter(pk=load_id).delete()


def _amend(beat: Callable[[], None] = lambda: None) -> None:
    due = Amendment.objects.filter(load__complete=True).order_by("pk")
    while amendment := due.first():
        beat()
        data = orjson.loads(bytes(amendment.data))
        with db.atomic():
            if Amendment.objects.filter(pk=amendment.pk).delete()[0]:  # or someone else has it
                rename_imported(dict(data.get("renamed", ())))
                write_items(map(_item, data.get("items", ())))
                write_other_keys(dict(data.get("other_keys", ())))
                events = [_event(fields) for fields in data.get("events", ())]
                EventWriter().write(_of_stored_items(events))
                Interaction.reports.filter(pk__in=data.get("deleted", ())).delete()


def _of_stored_items(events: list[Event]) -> list[Event]:
    stored: set[int | None] = {None}
    for chunk in db.chunks({event.item_id for event in events if event.item_id}):
        stored.update(Item.objects.filter(pk__in=chunk).values_list("pk", flat=True))
    return [event for event in events if event.item_id in stored]


def _item(fields: dict[str, Any]) -> ItemRecord:
    fields["attributes"] = [Value(*value) for value in fields["attributes"]]
    fields["created_at"] = fields["created_at"] and datetime.fromisoformat(fields["created_at"])
    return ItemRecord(**fields)


def _event(fields: dict[str, Any]) -> Event:
    fields |= {name: fields[name] and Person(*fields[name]) for name in ("person", "also")}
    fields["at"] = fields["at"] and datetime.fromisoformat(fields["at"])
    return Event(**fields)
