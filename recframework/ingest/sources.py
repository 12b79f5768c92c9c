"""A Source's rows into Interactions."""

from collections.abc import Iterator
from datetime import datetime, tzinfo
from math import isfinite
from typing import Any

from django.db import connections
from django.db.models import ExpressionWrapper, F, QuerySet, TextField
from django.utils.dateparse import parse_date, parse_datetime

from recframework import db
from recframework.core.keys import MAX_KEY_LENGTH, make_ref, split_ref, storable
from recframework.hosts import identity, lookups, registry
from recframework.hosts.identity import Person
from recframework.hosts.source import OPTIONS, Source
from recframework.ingest import items
from recframework.ingest.catalogs import sync_objects
from recframework.ingest.echoes import drop_echoes
from recframework.ingest.events import EVENTS_PER_TRANSACTION, Event, EventWriter

Row = dict[str, Any]
UNCONVERTED = ("timestamp", "value", "amount")


def sync_rows(source: Source, rows: QuerySet[Any]) -> None:
    """Store the events among a few rows that were just saved."""
    events = list(read_events(source, rows))
    counts = EventWriter().write(events, source.label)
    if counts.added or counts.changed:
        for person in {event.person for event in events if event.person}:
            drop_echoes(person=person.digest)


def read_events(source: Source, rows: QuerySet[Any]) -> Iterator[Event]:
    """The events among these rows of a Source."""
    for page, item_ids in read_pages(source, rows):
        yield from events_of(source, page, item_ids, rows.db)


def read_pages(source: Source, rows: QuerySet[Any]) -> Iterator[tuple[list[Row], list[int | None]]]:
    """These rows a page at a time, with the Item of each."""
    known: dict[str, int | None] = {}
    for page in _pages(source, rows):
        names = _item_names(source, page)
        if unknown := {name for name in names if name} - known.keys():
            known |= dict.fromkeys(unknown) | _item_ids(source, unknown)
        yield page, list(map(known.get, names))


def events_of(
    source: Source, page: list[Row], item_ids: list[int | None], using: str
) -> list[Event]:
    zone = connections[using].timezone
    events: dict[Event, float | None] = {}
    for row, item_id in zip(page, item_ids, strict=True):
        if event := _event(source, row, item_id, zone):
            # Two sizes of one shirt in an order are one purchase, worth both lines.
            amounts = [a for a in (events.get(event), _number(row.get("amount"))) if a]
            events[event] = sum(amounts) if amounts else None
    return [event._replace(amount=amount) for event, amount in events.items()]


def _pages(source: Source, rows: QuerySet[Any]) -> Iterator[list[Row]]:
    columns = {name: lookup for name in OPTIONS if (lookup := getattr(source, name))}
    for name in {"item", "user"} & columns.keys():
        if model := lookups.target(source.model, columns[name]):
            if name == "item" and (catalog := registry.catalog_of_variant(model)):
                columns["parent"] = f"{source.item}__{catalog.parent_field.name}"
            columns[name] += "__pk"  # not the column of a `to_field`
    # As the driver gives them: converting every time and price would take most of a scan.
    raw = {n: ExpressionWrapper(F(c), TextField()) for n, c in columns.items() if n in UNCONVERTED}
    held: list[Row] = []
    for page in db.pages(rows, *(columns | raw).values(), size=EVENTS_PER_TRANSACTION):
        named = held + [dict(zip(columns, row[1:], strict=True)) for row in page]
        # The last order may go on in the next page.
        last = named[-1].get("basket") if len(page) == EVENTS_PER_TRANSACTION else None
        held = [row for row in named if last and row["basket"] == last]
        yield [row for row in named if not last or row["basket"] != last]
    yield held


def _item_names(source: Source, page: list[Row]) -> list[str]:
    """Each row's ref or, where the Source has no relation, its key. Empty where it has none."""
    if not source.item or not (model := lookups.target(source.model, source.item)):
        return [storable(row.get("item")) for row in page]
    own, parent = registry.catalog_of(model), registry.catalog_of_variant(model)
    return [
        make_ref(parent.label, row["parent"])
        if parent and row["parent"] is not None
        else make_ref(own.label, row["item"])
        if own and row["item"] is not None
        else ""
        for row in page
    ]


def _item_ids(source: Source, names: set[str]) -> dict[str, int]:
    if not lookups.target(source.model, source.item or ""):
        return items.ids_by_key(names)
    return synced_ids(names)


def synced_ids(refs: set[str]) -> dict[str, int]:
    """The Items that refs name, after syncing the objects that have none yet."""
    ids = items.ids_by_ref(refs)
    new = refs - ids.keys()
    for label, catalog in registry.catalogs.items():
        sync_objects(catalog, [pk for known, pk in map(split_ref, new) if known == label])
    return ids | items.ids_by_ref(new)


def _event(source: Source, row: Row, item_id: int | None, zone: tzinfo | None) -> Event | None:
    person = None
    if row.get("user") is not None:
        person = Person(identity.USER, str(row["user"]))
    elif email := storable(row.get("guest")).strip():
        person = identity.guest(email)
    basket = storable(row.get("basket"), MAX_KEY_LENGTH)
    query = storable(row.get("query"), MAX_KEY_LENGTH).strip()
    value = _number(row.get("value"))
    if not (person or basket) or not (item_id or query):
        return None
    if source.kind == "rating" and value is None:
        return None
    return Event(person, item_id, source.kind, _time(row, zone), value, None, query, basket)


def _time(row: Row, zone: tzinfo | None) -> Any:
    if isinstance(at := row.get("timestamp"), str):  # SQLite, for a column that it computed
        at = parse_date(at) or parse_datetime(at)
    return at.replace(tzinfo=zone) if isinstance(at, datetime) and not at.tzinfo else at


def _number(value: Any) -> float | None:
    return float(value) if value is not None and isfinite(float(value)) else None
