"""The one writer of interactions in bulk, and what makes two reports the same event."""

from collections.abc import Callable, Collection, Iterable
from datetime import datetime
from functools import lru_cache
from itertools import compress
from typing import Any, NamedTuple

from django.db import IntegrityError, connections
from django.utils import timezone

from recframework import db
from recframework.core.keys import digest
from recframework.hosts.identity import Person
from recframework.ingest import bulk
from recframework.ingest.bulk import Counts
from recframework.models import Erasure, Interaction, Visitor

EVENTS_PER_TRANSACTION = 10_000
COLUMNS = "digest visitor_id item_id kind at value amount query basket origin load_id"
OWN_ORIGINS = (Interaction.TRACKED, Interaction.IMPORTED)  # any other is a Source
_LOW_BITS = 2**40 - 1


class Event(NamedTuple):
    """One interaction, already validated."""

    person: Person | None
    item_id: int | None  # in a dry run, give an item that is not stored yet a negative number
    kind: str = "purchase"
    at: datetime | None = None
    value: float | None = None
    amount: float | None = None
    query: str = ""
    basket: str = ""


def identity(event: Event, who: int | None) -> int:
    """`Interaction.digest`, given the person's. A product is bought once in a basket, whenever."""
    timed = event.at and not (event.basket and event.kind == "purchase")
    instant = timed and event.at and event.at.timestamp()
    whole = digest(who, event.item_id, event.kind, event.query, event.basket, instant or None)
    # One person's events sit together in the index, so a large load rewrites fewer of its pages.
    return (who or digest(event.basket)) & ~_LOW_BITS | whole & _LOW_BITS


class EventWriter:
    """Stores each event once, in short transactions. Of two reports, its first counts.

    New rows carry the `load` id. With `defer`, changes to stored rows go to it instead, so that
    an import which fails has altered nothing. A dry run only counts.
    """

    def __init__(
        self,
        *,
        load: int | None = None,
        defer: Callable[[list[Event]], None] | None = None,
        dry_run: bool = False,
    ) -> None:
        self.load = load
        self.defer = defer
        self.dry_run = dry_run
        self.counts = Counts()
        self._seen: list[Any] = []  # sorted arrays; a set would take ten times the memory

    def write(self, events: Iterable[Event], origin: str = Interaction.IMPORTED) -> Counts:
        for chunk in db.chunks(events, EVENTS_PER_TRANSACTION):
            self.write_page(chunk, origin)
        return self.counts

    def has_seen(self, digests: Any) -> Any:
        import numpy as np  # here and below: a process that only serves does without

        wanted, seen = np.array(digests, np.int64), np.zeros(len(digests), bool)
        for run in self._seen:
            seen |= run.take(run.searchsorted(wanted), mode="clip") == wanted
        return seen

    def remember(self, digests: Any) -> None:
        """Take these events as written, so that no later report of them counts."""
        import numpy as np

        run = np.array(digests, np.int64)
        while self._seen and len(self._seen[-1]) <= 2 * len(run):  # so that the runs stay few
            run = np.concatenate([self._seen.pop(), run])
        if len(run):
            self._seen.append(np.sort(run))

    def write_page(self, events: list[Event], origin: str) -> list[int] | None:
        """Write a few events. Returns their digests, unless an earlier page had one of them."""
        people = {person: person.digest for person in {e.person for e in events} if person}
        erased = erasures(people.values())
        baskets = {e.basket for e in events} - {""} if origin not in OWN_ORIGINS else set()
        orders = erasures([order_digest(origin, basket) for basket in baskets])
        given: dict[int, Event] = {}
        for event in events:
            if (at := bulk.moment(event.at)) is not event.at:
                event = event._replace(at=at)
            who = people[event.person] if event.person else None
            since = erased.get(who) or (orders and orders.get(order_digest(origin, event.basket)))
            if since and not (at and since < at <= timezone.now()):
                self.counts.erased += 1
            else:
                given.setdefault(identity(event, who), event)
                self.counts.unchanged += 1  # until found to be otherwise
        repeats = list(compress(given, self.has_seen(list(given))))
        for key in repeats:
            del given[key]
        self.remember(list(given))
        with bulk.room_for(len(events)):
            self._write(given, origin, people, erased)
        return None if repeats else list(given)

    def _write(
        self,
        given: dict[int, Event],
        origin: str,
        people: dict[Person, int],
        erased: dict[int, Any],
    ) -> None:
        stored = bulk.find(Interaction, "id, value, amount, at, origin", given)
        due = {k: e for k, e in given.items() if k not in stored or _differs(e, origin, stored[k])}
        changed = len(due.keys() & stored.keys())
        self.counts.added += len(due) - changed
        self.counts.changed += changed
        self.counts.unchanged -= len(due)
        if self.defer and changed:
            self.defer([due.pop(key) for key in list(due) if key in stored])
        if self.dry_run or not due:
            return
        try:
            self._store(due, stored, people, origin)
        except IntegrityError:  # a person or an item was deleted this instant
            self._store(due, stored, people, origin)
        # Someone who was forgotten while we wrote stays forgotten.
        if late := [who for who, _ in erasures(people.values()).items() - erased.items()]:
            Visitor.objects.filter(digest__in=late).delete()

    def _store(
        self, due: dict[int, Event], stored: dict[int, Any], people: dict[Person, int], origin: str
    ) -> None:
        ids = visitor_ids({people[e.person]: e.person for e in due.values() if e.person})
        connection = connections[db.alias()]
        adapted = lru_cache(1)(connection.ops.adapt_datetimefield_value)  # an order has one time
        rows, replaced, updates = [], [], []
        for key, (person, item_id, kind, at, value, amount, *rest) in due.items():
            when = adapted(at)
            if key in stored:
                pk, stored_value, _, _, stored_origin = stored[key]
                if stored_value == value and stored_origin in OWN_ORIGINS:
                    updates.append((when, amount, origin, self.load, pk))
                    continue
                replaced.append(pk)  # a new id is how serving and the next scan see a change
            visitor = ids[people[person]] if person else None
            rows.append(
                (key, visitor, item_id, kind, when, value, amount, *rest, origin, self.load)
            )
        with bulk.by_index(len(rows)), db.atomic(), connection.cursor() as cursor:
            for chunk in db.chunks(replaced):
                Interaction.objects.filter(pk__in=chunk).delete()
            bulk.insert(Interaction, COLUMNS, rows)
            if updates:
                changes = "at = %s, amount = %s, origin = %s, load_id = %s"
                table = Interaction._meta.db_table
                cursor.executemany(f"UPDATE {table} SET {changes} WHERE id = %s", updates)


def order_digest(origin: str, basket: str) -> int:
    """How an Erasure names an order, which outlives its deleted user as a guest's would."""
    return digest("order", origin, basket)


def _differs(event: Event, origin: str, stored: Any) -> bool:
    _, value, amount, at, stored_origin = stored
    if origin != stored_origin:  # the site's own tables outrank what was tracked or imported
        return origin not in OWN_ORIGINS
    return (value, amount, _loaded(at)) != (event.value, event.amount, event.at)


def _loaded(at: datetime | None) -> datetime | None:
    """A time from plain SQL, which some databases give without its zone."""
    if at is None or at.tzinfo:
        return at
    return at.replace(tzinfo=connections[db.alias()].timezone)


def erasures(digests: Collection[int]) -> dict[Any, Any]:
    """When each of these people was last forgotten."""
    return {who: _loaded(at) for who, (at,) in bulk.find(Erasure, "at", digests).items()}


def visitor_ids(people: dict[int, Person]) -> dict[int, int]:
    """The ids of these people by digest; those who are new get a row."""
    found = bulk.find(Visitor, "id", people)
    if new := [(who, *person, False) for who, person in people.items() if who not in found]:
        with db.atomic():
            bulk.insert(Visitor, "digest kind key opted_out", new)
            found |= bulk.find(Visitor, "id", [row[0] for row in new])
    return {who: pk for who, (pk,) in found.items()}
