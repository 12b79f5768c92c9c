"""Orders that a file gives to another buyer than an earlier file did."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from django.db.models import Q

from recframework import db
from recframework.db import bulk
from recframework.files.dates import has_time_of_day
from recframework.files.errors import InvalidFile, quote
from recframework.files.history import UserKeys, person_name
from recframework.files.layout import ColumnLayout
from recframework.files.spool import Line
from recframework.hosts import identity
from recframework.hosts.identity import Person
from recframework.hosts.products import ids_by_key
from recframework.ingest.events import Event
from recframework.ingest.imported import imported, stored_events

CROWD = 10  # an order number with more buyers tells nothing
FIRST = "1"  # and if it is this one, the shop counts each person's orders
# An order never passes to someone whom we know less well, as when an account changes its address.
KNOWN = {identity.SESSION: 1, identity.IMPORTED: 2, identity.GUEST: 3}
KNOWN |= dict.fromkeys((identity.USER, identity.CUSTOMER), 4)
KINDS = ("purchase", "return")


class Order(NamedTuple):
    """All that has one number and one time."""

    stored: list[Event]
    lines: list[Line]


class Buyers:
    """An order is the same if its number, its time and one of its products are."""

    def __init__(self, layout: ColumnLayout, people: UserKeys) -> None:
        self._layout, self._person = layout, lru_cache(1000)(people.of)
        self._staying: dict[tuple[str, Person | None], Person | None] = {}

    def of(self, line: Line) -> Person | None:
        """Whose a line is, once the `changed` orders are known."""
        person = self._person(line.user, line.session)
        return self._staying.get((line.basket, person), person) if self._staying else person

    def changed(self, lines: Callable[[], Iterable[Line]]) -> dict[int, Event]:
        """The stored events of such orders by id, each with its new buyer."""

        def ordered() -> Iterator[Line]:
            return (line for line in lines() if line.basket and line.kind in KINDS)

        if not (imported().exists() and (numbers := self._contested(ordered()))):
            return {}
        stored: dict[int, Event] = {}
        for chunk in db.chunks(numbers):
            stored |= stored_events(Q(basket__in=chunk, kind__in=KINDS))
        orders: dict[tuple[str, datetime | None], Order] = defaultdict(lambda: Order([], []))
        for event in stored.values():
            orders[event.basket, event.at].stored.append(event)
        for line in ordered():
            if order := orders.get((line.basket, bulk.moment(line.at))):
                order.lines.append(line)
        ids = ids_by_key(line.item for order in orders.values() for line in order.lines)
        heirs = {}
        for (number, _), order in orders.items():
            for old, new in self._two_buyers(order, ids):
                if _known(new) < _known(old):
                    self._staying[number, new] = old
                else:
                    heirs[number, old] = new
        return {
            pk: event._replace(person=heirs[event.basket, event.person])
            for pk, event in stored.items()
            if (event.basket, event.person) in heirs
        }

    def _contested(self, lines: Iterable[Line]) -> list[str]:
        """The order numbers that are stored with a buyer whom the file does not give them."""
        said: dict[str, tuple[tuple[str, str], ...]] = defaultdict(tuple, {FIRST: ()})
        for line in lines:
            if len(own := said[line.basket]) <= CROWD and line[:2] not in own:
                said[line.basket] += (line[:2],)
        numbers = []
        for chunk in db.chunks(said):
            stored = defaultdict(set)
            rows = imported().filter(basket__in=chunk, kind__in=KINDS).order_by()
            for number, who in rows.values_list("basket", "visitor__digest").distinct():
                stored[number].add(who)
            for number, theirs in stored.items():
                people = (self._person(*who) for who in said.get(number, ()))
                ours = {person.digest if person else None for person in people}
                if len(ours | theirs) > CROWD and number == FIRST:
                    return []
                if len(ours | theirs) <= CROWD and ours and theirs - ours:
                    numbers.append(number)
        return numbers

    def _two_buyers(self, order: Order, ids: dict[str, int]) -> Iterator[tuple[Person | None, ...]]:
        """The stored one and the file's, if they differ."""
        ours = {self._person(*line[:2]) for line in order.lines}
        theirs = {event.person for event in order.stored} - ours
        items = {event.item_id for event in order.stored if event.person in theirs}
        if len(ours) == len(theirs) == 1 and any(ids.get(x.item, 0) in items for x in order.lines):
            [old], [new], line = theirs, ours, order.lines[0]
            if old is None or new is None or self._is_corrected(line, old):
                yield old, new

    def _is_corrected(self, line: Line, old: Person) -> bool:
        """On one day, two people may each have had an order of their own with this number."""
        is_same = old == identity.guest(line.user) or line.user == person_name(*old)
        if is_same or has_time_of_day(line.at, self._layout.zone):
            return True
        if not (alike := self._layout.options.alike):
            raise InvalidFile(
                f"The order {quote(line.basket)} is stored with another buyer. Give --alike join "
                "if its buyer was corrected, or --alike apart if people number their own orders."
            )
        return alike == "join"


def _known(person: Person | None) -> int:
    return KNOWN.get(person.kind, 0) if person else 0
