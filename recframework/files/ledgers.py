"""The sales and returns of one item by one buyer, from a file and from those before it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta, tzinfo
from itertools import chain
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


class Entry(NamedTuple):
    line: Line
    whose: int | str  # a person's digest, or else the order
    is_named: bool  # more than a browser or an order
    turn: tuple[float, bool]  # its place in time
    pk: int | None = None  # if it is from an earlier file, the row that holds it


class Ledgers:
    def __init__(self, person: Callable[[str, str], Person | None], zone: tzinfo) -> None:
        self._person, self._zone = person, zone
        self.stored: dict[int, Event] = {}  # the rows that entries name

    def of(self, returns: list[Line], lines: Iterable[Line]) -> Iterable[list[Entry]]:
        """These returns by item and buyer, each time with all else that they are weighed with."""
        entries = list(map(self._entry, returns))
        owners = {(each.whose, each.line.item) for each in entries}
        orders = {(line.basket, line.item) for line in returns if line.basket}
        items = {line.item for line in returns}
        sales = (self._entry(x) for x in lines if x.item in items and x.kind == "purchase")
        ledgers: dict[tuple[int | str, str], list[Entry]] = defaultdict(list)
        sold: dict[tuple[str, str], Entry] = {}
        for each in chain(sales, self._earlier(entries)):
            order, owner = (each.line.basket, each.line.item), (each.whose, each.line.item)
            if order in orders or owner in owners or each.pk:
                ledgers[owner].append(each)
            if order in orders and not each.line.is_return:
                sold[order] = each
        asked = {}
        for each in entries:
            # A refund may come from another browser than its order did, or from none.
            sale = sold.get((each.line.basket, each.line.item), each)
            owner = (each if each.is_named and sale.is_named else sale).whose, each.line.item
            asked[owner] = ledgers[owner]
            asked[owner].append(each)
        return asked.values()

    def _entry(self, line: Line) -> Entry:
        person = self._person(line.user, line.session)
        whose = person.digest if person else line.basket
        return Entry(line, whose, bool(line.user), self._turn(line))

    def _turn(self, line: Line) -> tuple[float, bool]:
        """With no date, or no time of day, a sale comes first and a return last."""
        if not line.at:
            return float("inf" if line.is_return else "-inf"), line.is_return
        at = line.at if line.at.tzinfo else timezone.make_aware(line.at)
        is_late = line.is_return and not has_time_of_day(at, self._zone)
        return (at + REST_OF_DAY * is_late).timestamp(), line.is_return

    def _earlier(self, returns: list[Entry]) -> Iterator[Entry]:
        """The imported sales and returns of these people or orders."""
        keys = {pk: key for key, pk in ids_by_key(each.line.item for each in returns).items()}
        ids = {key: pk for pk, key in keys.items()}
        for chunk in db.chunks((e for e in returns if e.line.item in ids), db.IN_LIMIT // 3):
            people = bulk.find(Visitor, "id", [e.whose for e in chunk if isinstance(e.whose, int)])
            theirs = Q(visitor__in=[pk for (pk,) in people.values()])
            theirs |= Q(basket__in=[each.line.basket for each in chunk if each.line.basket])
            items = {ids[each.line.item] for each in chunk}
            self.stored |= stored_events(
                theirs & Q(item__in=items, kind__in=("purchase", "return"))
            )
        for pk, event in self.stored.items():
            person = event.person
            whose = person.digest if person else event.basket
            for line in _lines(event, keys[event.item_id or 0]):
                is_named = person is not None and person.kind != SESSION
                yield Entry(line, whose, is_named, self._turn(line), pk)


def written(refunds: Iterable[Line]) -> str:
    """As `Interaction.refunds` holds them."""
    parts = ((line.at, line.basket, line.units, line.amount) for line in refunds)
    return "".join(f"{orjson.dumps(part).decode()}\n" for part in parts)


def _lines(event: Event, item: str) -> Iterator[Line]:
    """A stored event, and its partial returns."""
    units = -1 if event.kind == "return" else event.quantity or 1
    own = Line("", "", item, event.kind, event.at, None, event.amount, "", event.basket, "", units)
    yield own
    for at, basket, units, amount in map(orjson.loads, (event.refunds or "").split("\n")[:-1]):
        at = at and datetime.fromisoformat(at)
        yield own._replace(at=at, basket=basket, units=units, amount=amount)
