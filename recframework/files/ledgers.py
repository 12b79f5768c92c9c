"""The sales and returns of one item by one buyer, from a file and from those before it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta, tzinfo
from math import inf
from typing import NamedTuple

import orjson
from django.db.models import Q
from django.utils import timezone

from recframework import db
from recframework.db import bulk
from recframework.files.dates import has_time_of_day
from recframework.files.spool import Line
from recframework.hosts.identity import SESSION, Person
from recframework.hosts.products import ids_by_key
from recframework.ingest.events import Event
from recframework.ingest.imported import stored_events
from recframework.models import Visitor

REST_OF_DAY = timedelta(days=1, microseconds=-1)
ALL = -inf  # the units of a return that gave back all there was, which JSON writes as null

Owner = tuple[int | str, str]  # a person's digest, or else the order; and the item


class Entry(NamedTuple):
    line: Line
    owner: Owner
    is_named: bool  # its buyer is more than a browser or an order
    turn: tuple[float, bool]  # its place in time
    row: Event | None = None  # that holds it, if it is from an earlier file

    @property
    def identity(self) -> object:
        """What makes two sales, or two returns, of one owner the same."""
        line, at = self.line, bulk.moment(self.line.at)
        if line.is_return:
            return line.basket, at, line.variant, line.units, 0 if line.units else line.amount
        return line.basket or at


class Ledgers:
    """`items` are the keys of all that the file names. `moved` are the stored events, by id, that
    it gives to another buyer."""

    def __init__(
        self,
        person: Callable[[Line], Person | None],
        zone: tzinfo,
        items: Iterable[str],
        moved: dict[int, Event],
    ) -> None:
        self._person, self._zone, self._moved = person, zone, moved
        self._ids = ids_by_key(items)
        self._keys = {pk: key for key, pk in self._ids.items()}

    def of(
        self, returns: list[Line], lines: Iterable[Line], cancelled: list[Line]
    ) -> Iterable[list[Entry]]:
        """Those that have both a return and a row of this file, in order of time."""
        own = list(map(self._entry, returns))
        verdicts = stored_events(Q(kind="return", refunds__isnull=False))
        every = [*own, *self._entries(verdicts)]
        owners, items = {each.owner for each in every}, {each.line.item for each in every}
        orders = {_order(each) for each in every if each.line.basket}
        found = (x for x in (lines if items else ()) if x.item in items and x.kind == "purchase")
        sales = [e for e in map(self._entry, found) if e.owner in owners or _order(e) in orders]
        gone = {(each.owner, each.identity) for each in map(self._entry, cancelled)}
        earlier = list(self._entries(verdicts | self._sales(own, sales) | self._moved))
        void = {each.row for each in earlier if (each.owner, each.identity) in gone}
        earlier = [each for each in earlier if each.row not in void]  # nor do their parts count
        sold = {_order(e): e for e in earlier + sales if e.line.basket and not e.line.is_return}

        def booked(entry: Entry) -> Entry:
            """A refund may come from another browser than its order did, or from none."""
            sale = sold.get(_order(entry), entry) if entry.line.is_return else entry
            return entry if entry.is_named and sale.is_named else entry._replace(owner=sale.owner)

        ledgers: dict[Owner, list[Entry]] = defaultdict(list)
        for each in map(booked, sales + own):
            ledgers[each.owner].append(each)
        for each in map(booked, earlier):
            if each.owner in ledgers:
                ledgers[each.owner].append(each)
        return (sorted(each, key=lambda e: (e.turn, not e.row)) for each in ledgers.values())

    def _entry(self, line: Line) -> Entry:
        person = self._person(line)
        whose = person.digest if person else line.basket
        return Entry(line, (whose, line.item), bool(line.user), self._turn(line))

    def _turn(self, line: Line) -> tuple[float, bool]:
        """With no date, or no time of day, a sale comes first and a return last."""
        if not line.at:
            return inf if line.is_return else -inf, line.is_return
        at = line.at if line.at.tzinfo else timezone.make_aware(line.at)
        is_late = line.is_return and not has_time_of_day(at, self._zone)
        return (at + REST_OF_DAY * is_late).timestamp(), line.is_return

    def _sales(self, returns: list[Entry], sales: list[Entry]) -> dict[int, Event]:
        """The imported sales of these people, and those that a return finds by its order alone."""
        found: dict[int, Event] = {}
        owners = {e.owner for e in returns + sales if e.line.item in self._ids}
        people = sorted((who, self._ids[item]) for who, item in owners if isinstance(who, int))
        for chunk in db.chunks(people, db.IN_LIMIT // 2):
            visitors = bulk.find(Visitor, "id", {who for who, _ in chunk}).values()
            theirs = Q(visitor__in=[pk for (pk,) in visitors], item__in={pk for _, pk in chunk})
            found |= stored_events(theirs & Q(kind="purchase"))
        orders = {(each.line.basket, each.is_named) for each in returns if each.line.basket}
        orders |= {(who, True) for who, _ in owners if isinstance(who, str)}
        nameless = Q(visitor=None) | Q(visitor__kind=SESSION)
        for is_named, buyers in ((True, nameless), (False, Q())):
            for numbers in db.chunks(number for number, named in orders if named == is_named):
                found |= stored_events(buyers & Q(basket__in=numbers, kind="purchase"))
        return found

    def _entries(self, stored: dict[int, Event]) -> Iterator[Entry]:
        for pk, event in stored.items():
            person = (event := self._moved.get(pk, event)).person
            if item := self._keys.get(event.item_id or 0):
                owner = person.digest if person else event.basket, item
                is_named = person is not None and person.kind != SESSION
                for line in _lines(event, item):
                    yield Entry(line, owner, is_named, self._turn(line), event)


def written(lines: Iterable[Line]) -> str:
    """As `Interaction.refunds` holds them."""
    parts = ((line.at, line.basket, line.variant, line.units, line.amount) for line in lines)
    return "".join(f"{orjson.dumps(part).decode()}\n" for part in parts)


def _lines(event: Event, item: str) -> Iterator[Line]:
    """A sale with its partial returns, or what a return stands for."""
    said = event.at, None, event.amount, "", event.basket, "", event.quantity or 1
    own = Line("", "", item, "purchase", *said)
    if event.kind != "return":
        yield own
    for part in (event.refunds or "").split("\n")[:-1]:
        at, basket, variant, units, amount = orjson.loads(part)
        at, units = at and datetime.fromisoformat(at), ALL if units is None else units
        yield own._replace(at=at, basket=basket, variant=variant, units=units, amount=amount)


def _order(entry: Entry) -> tuple[str, str]:
    return entry.line.basket, entry.line.item
