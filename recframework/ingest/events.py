"""The one writer of interactions in bulk, and what makes a report the same as an earlier one."""

from collections.abc import Callable, Iterable
from datetime import datetime
from functools import lru_cache
from itertools import compress
from typing import Any, NamedTuple

from django.db import IntegrityError, connections
from django.utils import timezone

from recframework import db
from recframework.core.keys import digest
from recframework.db import bulk
from recframework.db.bulk import Counts
from recframework.hosts.identity import Person
from recframework.ingest import erasures
from recframework.models import Interaction, Visitor

EVENTS_PER_TRANSACTION = 10_000
COLUMNS = "digest visitor_id item_id kind at value amount query basket origin"
OF_FILES = ("quantity", "variants", "refunds")  # a file that does not say them leaves them stored
_AMEND = f"""UPDATE {Interaction._meta.db_table}
    SET at=%s, amount=%s, {", ".join(f"{name}=%s" for name in OF_FILES)} WHERE id=%s"""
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
    # From a Source: its order or else its row; the row, unless an order's rows add up; and
    # another handle of its person, whose erasure and opt-out count too.
    record: str | None = None
    row: str = ""
    also: Person | None = None
    quantity: float | None = None
    variants: str | None = None
    refunds: str | None = None

    def details(self, stored: Iterable[Any]) -> list[Any]:
        """Its fields `OF_FILES`, laid over the stored ones."""
        given = self.quantity, self.variants, self.refunds
        return [old if new is None else new or None for new, old in zip(given, stored, strict=True)]


def event_digest(event: Event, who: int | None, origin: str = Interaction.TRACKED) -> int:
    """`Interaction.digest`, given the person's. A product is bought once in an order, whenever."""
    if event.record:
        place = event.basket, event.row, event.record
        whole = digest(who, event.item_id, event.query, *place, event.kind, origin)
    else:
        timed = event.at and not (event.basket and event.kind == "purchase")
        instant = timed and event.at and event.at.timestamp()
        whole = digest(who, event.item_id, event.kind, event.query, event.basket, instant or None)
    # One person's events sit together in the index, so a large load rewrites fewer of its pages.
    return (who or digest(event.basket)) & ~_LOW_BITS | whole & _LOW_BITS


class EventWriter:
    """Stores each report once, in short transactions. Of two that are the same, the first counts.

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
        self.stored: list[int] = []  # the digests of the last page's new and changed rows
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

    def seen(self) -> Any:
        import numpy as np

        return np.concatenate([np.zeros(0, np.int64), *self._seen])

    def remember(self, digests: Any) -> None:
        """Take these events as written, so that no later report of them counts."""
        import numpy as np

        run = np.array(digests, np.int64)
        while self._seen and len(self._seen[-1]) <= 2 * len(run):  # so that the runs stay few
            run = np.concatenate([self._seen.pop(), run])
        if len(run):
            self._seen.append(np.sort(run))

    def write_page(self, events: list[Event], origin: str) -> list[int] | None:
        """Write a few events. Returns their digests, unless the page may yet give others."""
        people = {p: p.digest for p in {p for e in events for p in (e.person, e.also)} if p}
        choices = bulk.find(Visitor, "opted_out", people.values())
        refusing = {who for who, (opted_out,) in choices.items() if opted_out}
        erased = erasures.find(people.values())
        orders = erasures.of_orders(origin, {(e.basket, e.record) for e in events if e.record})
        given: dict[int, Event] = {}
        for event in events:
            if (at := bulk.moment(event.at)) is not event.at:
                event = event._replace(at=at)
            who, also = people.get(event.person), people.get(event.also)  # type: ignore[arg-type]
            marks = (erased.get(who), erased.get(also), orders.get((event.basket, event.record)))
            if who in refusing or also in refusing or (any(marks) and erasures.cover(at, marks)):
                self.counts.erased += 1
            else:
                given.setdefault(event_digest(event, who, origin), event)
                self.counts.unchanged += 1  # until found to be otherwise
        repeats = list(compress(given, self.has_seen(list(given))))
        for key in repeats:
            del given[key]
        self.remember(list(given))
        with bulk.room_for(len(events)):
            self._write(given, origin, people, erased)
        return None if repeats or refusing else list(given)

    def _write(
        self,
        given: dict[int, Event],
        origin: str,
        people: dict[Person, int],
        erased: dict[int, Any],
    ) -> None:
        stored = bulk.find(
            Interaction, f"id, value, amount, at, origin, {', '.join(OF_FILES)}", given
        )
        due = {k: e for k, e in given.items() if k not in stored or _differs(e, origin, stored[k])}
        changed = len(due.keys() & stored.keys())
        self.counts.added += len(due) - changed
        self.counts.changed += changed
        self.counts.unchanged -= len(due)
        if self.defer and changed:
            self.defer([due.pop(key) for key in list(due) if key in stored])
        self.stored = list(due)
        if self.dry_run or not due:
            return
        try:
            self._store(due, stored, people, origin)
        except IntegrityError:  # a person or an item was deleted this instant
            self._store(due, stored, people, origin)
        # Someone who was forgotten while we wrote stays forgotten.
        if late := [who for who, _ in erasures.find(people.values()).items() - erased.items()]:
            Visitor.objects.filter(digest__in=late, opted_out=False).delete()
            Interaction.reports.filter(visitor__digest__in=late).delete()

    def _store(
        self, due: dict[int, Event], stored: dict[int, Any], people: dict[Person, int], origin: str
    ) -> None:
        ids = visitor_ids({people[e.person]: e.person for e in due.values() if e.person})
        adapted = lru_cache(1)(bulk.adapted)  # an order has one time
        now = adapted(timezone.now())
        rows, replaced, updates = [], [], []
        for key, event in due.items():
            person, item_id, kind, at, value, amount, query, basket, record, *_ = event
            when = adapted(at)
            if key in stored:
                pk, stored_value, _, _, _, *details = stored[key]
                if stored_value == value and not record:
                    updates.append((when, amount, *event.details(details), pk))
                    continue
                replaced.append(pk)  # a new id is how serving and the next scan see a change
            visitor = ids[people[person]] if person else None
            row = (key, visitor, item_id, kind, when, value, amount, query, basket, origin)
            of_files = event.quantity, event.variants, event.refunds or None
            rows.append((*row, *of_files, self.load, record, now if record and not at else None))
        with bulk.by_index(len(rows)), db.atomic(), connections[db.alias()].cursor() as cursor:
            for chunk in db.chunks(replaced):
                Interaction.reports.filter(pk__in=chunk).delete()
            bulk.insert(
                Interaction, f"{COLUMNS} {' '.join(OF_FILES)} load_id record synced_at", rows
            )
            if updates:
                cursor.executemany(_AMEND, updates)


def _differs(event: Event, origin: str, stored: Any) -> bool:
    """Only the party that made a report can amend it."""
    _, value, amount, at, stored_origin, *details = stored
    same = (value, amount, bulk.loaded(at)) == (event.value, event.amount, event.at)
    return origin == stored_origin and not (same and event.details(details) == details)


def visitor_ids(people: dict[int, Person]) -> dict[int, int]:
    """The ids of these people by digest; those who are new get a row."""
    found, now = bulk.find(Visitor, "id", people), bulk.adapted(timezone.now())
    if new := [(who, *person, False, now) for who, person in people.items() if who not in found]:
        with db.atomic():
            bulk.insert(Visitor, "digest kind key opted_out since", sorted(new))
            found |= bulk.find(Visitor, "id", [row[0] for row in new])
    return {who: pk for who, (pk,) in found.items()}
