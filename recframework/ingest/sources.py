"""A Source's rows into Interactions."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, tzinfo
from functools import cache, partial
from math import isfinite
from typing import Any

from django.db import connections
from django.db.models import ExpressionWrapper, F, QuerySet, TextField
from django.db.models.functions import Cast
from django.utils.dateparse import parse_date, parse_datetime

from recframework import db
from recframework.core.keys import MAX_KEY_LENGTH, make_ref, storable
from recframework.hosts import identity, lookups, registry
from recframework.hosts.identity import Person
from recframework.hosts.source import OPTIONS, Source
from recframework.ingest.catalogs import synced_ids
from recframework.ingest.echoes import drop_echoes
from recframework.ingest.events import EVENTS_PER_TRANSACTION, Event, EventWriter

Page = dict[str, Sequence[Any]]  # a column for "pk" and for each option that the Source names
# Converting every time and price would take most of a scan, though few pages have changed.
UNCONVERTED = {"timestamp": Cast, "value": ExpressionWrapper, "amount": ExpressionWrapper}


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


def read_pages(source: Source, rows: QuerySet[Any]) -> Iterator[tuple[Page, list[int | None]]]:
    """These rows a page at a time, with the Item of each."""
    known: dict[str, int | None] = {}
    for page in _pages(source, rows):
        refs = _refs(source, page)
        if unknown := set(refs) - {""} - known.keys():
            known |= dict.fromkeys(unknown) | synced_ids(unknown)
        yield page, list(map(known.get, refs))


def events_of(source: Source, page: Page, item_ids: list[int | None], using: str) -> list[Event]:
    rows = zip(
        item_ids,
        _converted(page, _person, "user", "guest"),
        _converted(page, partial(_time, zone=connections[using].timezone), "timestamp"),
        _converted(page, _number, "value"),
        _converted(page, _number, "amount"),
        _converted(page, lambda query: storable(query, MAX_KEY_LENGTH).strip(), "query"),
        _converted(page, lambda basket: storable(basket, MAX_KEY_LENGTH), "basket"),
        strict=True,
    )
    kind, events = source.kind, dict[tuple[Any, ...], Event]()
    for item_id, person, at, value, amount, query, basket in rows:
        if (person or basket) and (item_id or query) and (kind != "rating" or value is not None):
            key = (person, item_id, at, value, query, basket)
            # Two sizes of one shirt in an order are one purchase, worth both lines.
            if key in events and (earlier := events[key].amount):
                amount = earlier + (amount or 0)
            events[key] = Event(person, item_id, kind, at, value, amount or None, query, basket)
    return list(events.values())


def _converted(page: Page, convert: Callable[..., Any], *names: str) -> Iterator[Any]:
    """Each distinct value is converted once: the lines of an order share most of theirs."""
    absent = [None] * len(page["pk"])
    return map(cache(convert), *(page.get(name, absent) for name in names))


def _pages(source: Source, rows: QuerySet[Any]) -> Iterator[Page]:
    columns = {name: lookup for name in OPTIONS if (lookup := getattr(source, name))}
    for name in {"item", "user"} & columns.keys():
        if model := lookups.target(source.model, columns[name]):
            if name == "item" and (catalog := registry.catalog_of_variant(model)):
                columns["parent"] = f"{source.item}__{catalog.parent_field.name}"
            columns[name] += "__pk"  # not the column of a `to_field`
    raw = {n: UNCONVERTED[n](F(c), TextField()) for n, c in columns.items() if n in UNCONVERTED}
    names = ["pk", *columns]
    pages = db.pages(rows, *(columns | raw).values(), size=EVENTS_PER_TRANSACTION)
    if "basket" in names:
        pages = _whole_orders(pages, names.index("basket"))
    return (dict(zip(names, zip(*page, strict=True), strict=True)) for page in pages if page)


def _whole_orders(pages: Iterator[list[Any]], basket: int) -> Iterator[list[Any]]:
    """A full page's last order may go on in the next, so it waits for that."""
    held: list[Any] = []
    for page in pages:
        rows, held = held + page, []
        if len(page) == EVENTS_PER_TRANSACTION and (last := page[-1][basket]):
            held = [row for row in rows if row[basket] == last]
            rows = [row for row in rows if row[basket] != last]
        yield rows
    yield held


def _refs(source: Source, page: Page) -> list[str]:
    """How each row names its item: by a relation or else by a key. Empty where it has none."""
    if not source.item or not (model := lookups.target(source.model, source.item)):
        return [key and make_ref("", key) for key in _converted(page, storable, "item")]
    own, parent = registry.catalog_of(model), registry.catalog_of_variant(model)

    def ref(pk: Any, parent_pk: Any) -> str:
        if parent and parent_pk is not None:
            return make_ref(parent.label, parent_pk)
        return make_ref(own.label, pk) if own and pk is not None else ""

    return list(_converted(page, ref, "item", "parent"))


def _person(user: Any, guest: Any) -> Person | None:
    if user is not None:
        return Person(identity.USER, str(user))
    return identity.guest(email) if (email := storable(guest).strip()) else None


def _time(text: str | None, zone: tzinfo | None) -> date | None:
    at = (parse_date(text) or parse_datetime(text)) if text else None
    return at.replace(tzinfo=zone) if isinstance(at, datetime) and not at.tzinfo else at


def _number(value: Any) -> float | None:
    return float(value) if value is not None and isfinite(float(value)) else None
