"""A Source's rows into events."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, tzinfo
from functools import cache, partial
from typing import Any

from django.db import connections
from django.db.models import ExpressionWrapper, F, Q, QuerySet, TextField
from django.db.models.functions import Cast
from django.utils.dateparse import parse_date, parse_datetime

from recframework import db
from recframework.core.keys import MAX_KEY_LENGTH, MAX_NUMBER, make_ref, storable
from recframework.hosts import identity, lookups, registry
from recframework.hosts.identity import Person
from recframework.hosts.products import labels_of
from recframework.hosts.source import OPTIONS, Source
from recframework.ingest.catalogs import synced_ids
from recframework.ingest.events import EVENTS_PER_TRANSACTION, Event
from recframework.models import Control

Page = dict[str, Sequence[Any]]  # "pk", and each of the Source's columns
# Converting every time and price would take most of a scan, though few pages have changed.
UNCONVERTED = {"timestamp": Cast, "value": ExpressionWrapper, "amount": ExpressionWrapper}


def is_recording() -> bool:
    """While staff have switched recording off, history stands still."""
    return not Control.objects.filter(tracking=False).exists()


def record(order: Any, pk: Any = None) -> str:
    """`Interaction.record`: what is synced as a whole, which is an order or else a single row."""
    return storable(f"#{pk}" if order in (None, "") else order, MAX_KEY_LENGTH)


def columns_of(source: Source) -> dict[str, str]:
    """The lookup of each option, of a variant's `parent`, of a `customer`, and of the `order`."""
    columns = {name: lookup for name in OPTIONS if (lookup := getattr(source, name))}
    if model := source.item and lookups.target(source.model, source.item):
        if catalog := registry.catalog_of_variant(model):
            columns["parent"] = f"{source.item}__{catalog.parent_field.name}"
        columns["item"] += "__pk"  # not the column of a `to_field`
    if model := source.user and lookups.target(source.model, source.user):
        columns["user"] += "__pk"
        if customers := registry.customers(model):
            columns["customer"] = columns.pop("user")
            if customers.email:
                columns["address"] = f"{source.user}__{customers.email}"
            if customers.user:
                columns["user"] = f"{source.user}__{customers.user}__pk"
    if source.order_column:
        columns["order"] = source.order_column
    return columns


def all_rows(source: Source) -> QuerySet[Any]:
    """Whether or not they count, unless only the Source's own QuerySet has their basket."""
    is_annotated = source.basket and not lookups.fields_along(source.model, source.basket)
    return source.queryset() if is_annotated else source.model._base_manager.all()


def orders_of(source: Source, rows: QuerySet[Any]) -> Iterator[tuple[str, str]]:
    """These rows' orders, in both ways that erasures name them."""
    for pk, *order in rows.values_list("pk", *filter(None, (source.order_column, source.basket))):
        yield source.table, record(order[0] if order else None, pk)
        if order and (basket := storable(order[-1], MAX_KEY_LENGTH)):
            yield source.label, basket


def read_pages(
    source: Source, rows: QuerySet[Any], scanned: bool = False
) -> Iterator[tuple[Page, list[int | None]]]:
    """These rows a page at a time, with the Item of each. If the catalogues were just `scanned`,
    their objects are not read again."""
    known: dict[str, int | None] = {}
    columns = columns_of(source)
    raw = {n: UNCONVERTED[n](F(c), TextField()) for n, c in columns.items() if n in UNCONVERTED}
    names, wanted = ["pk", *columns], list((columns | raw).values())
    for found in _whole_orders(rows, wanted, source.order_column):
        page: Page = dict(zip(names, zip(*found, strict=True), strict=True))
        refs = _refs(source, page)
        if unknown := set(refs) - {""} - known.keys():
            known |= dict.fromkeys(unknown) | synced_ids(unknown, scanned)
        yield page, list(map(known.get, refs))


def events_of(source: Source, page: Page, item_ids: list[int | None], using: str) -> list[Event]:
    rows = zip(
        page["pk"],
        _converted(page, lambda order: order not in (None, "") and record(order), "order"),
        item_ids,
        _converted(page, _people, "user", "customer", "address", "guest"),
        _converted(page, partial(_time, zone=connections[using].timezone), "timestamp"),
        _converted(page, _number, "value"),
        _converted(page, _number, "amount"),
        _converted(page, lambda query: storable(query, MAX_KEY_LENGTH).strip(), "query"),
        _converted(page, lambda basket: storable(basket, MAX_KEY_LENGTH), "basket"),
        strict=True,
    )
    kind, events = source.kind, dict[tuple[Any, ...], Event]()
    for pk, order, item_id, (person, also), at, value, amount, query, basket in rows:
        if (person or basket) and (item_id or query) and (kind != "rating" or value is not None):
            # Two sizes of one shirt in an order are one purchase, worth both lines.
            row = "" if order and basket and kind == "purchase" else str(pk)
            if earlier := events.get(key := (order, row, person, item_id, query, basket)):
                at, amount = earlier.at, (earlier.amount or 0) + (amount or 0)
            details = (query, basket, order or record(None, pk), row, also)
            events[key] = Event(person, item_id, kind, at, value, amount or None, *details)
    return list(events.values())


def _converted(page: Page, convert: Callable[..., Any], *names: str) -> Iterator[Any]:
    """Each distinct value is converted once: the lines of an order share most of theirs."""
    absent = [None] * len(page["pk"])
    return map(cache(convert), *(page.get(name, absent) for name in names))


def _whole_orders(
    rows: QuerySet[Any], columns: list[Any], order: str | None
) -> Iterator[list[Any]]:
    """Pages that never split an order, whose lines may lie far apart. It is the last column."""
    size = EVENTS_PER_TRANSACTION
    if not order:
        yield from db.pages(rows, *columns, size=size)
        return
    blank = Q(**{f"{order}__isnull": True})
    if any(
        field.name == order and field.empty_strings_allowed for field in rows.model._meta.fields
    ):
        blank |= Q(**{order: ""})
    ordered = rest = rows.exclude(blank).order_by(order, "pk").values_list("pk", *columns)
    while page := list(rest[:size]):
        if is_full := len(page) == size:
            pk, *_, last = page[-1]
            page += ordered.filter(**{order: last, "pk__gt": pk})
            rest = ordered.filter(**{f"{order}__gt": last})
        yield page
        if not is_full:
            break
    yield from db.pages(rows.filter(blank), *columns, size=size)


def _refs(source: Source, page: Page) -> list[str]:
    """How each row names its item: by a relation or else by a key. Empty where it has none."""
    if not source.item or not (model := lookups.target(source.model, source.item)):
        return [key and make_ref("", key) for key in _converted(page, storable, "item")]
    own = labels_of(model, set(page["item"]) - {None})
    parent = registry.catalog_of_variant(model)

    def ref(pk: Any, parent_pk: Any) -> str:
        if parent and parent_pk is not None:
            return make_ref(parent.label, parent_pk)
        return make_ref(own[pk], pk) if pk in own else ""

    return list(_converted(page, ref, "item", "parent"))


def _people(user: Any, customer: Any, address: Any, guest: Any) -> tuple[Person | None, ...]:
    """Whose a row is; and the customer behind a login, or the address of a customer with none."""
    if user is not None:
        return identity.customer(customer, user), customer and identity.customer(customer, None)
    if customer is not None:
        return identity.customer(customer, None), _guest(address)
    return _guest(guest), None


def _guest(email: Any) -> Person | None:
    return identity.guest(email) if (email := storable(email).strip()) else None


def _time(text: str | None, zone: tzinfo | None) -> date | None:
    at = (parse_date(text) or parse_datetime(text)) if text else None
    return at.replace(tzinfo=zone) if isinstance(at, datetime) and not at.tzinfo else at


def _number(value: Any) -> float | None:
    return float(value) if value is not None and abs(float(value)) <= MAX_NUMBER else None
