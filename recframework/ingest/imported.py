"""Imported events, read back so that a later file can amend or move them."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from django.db.models import Q

from recframework import db
from recframework.db import bulk
from recframework.hosts.identity import Person
from recframework.ingest.events import OF_FILES, Event, event_digest
from recframework.models import Interaction
from recframework.models.history import Reports

_FIELDS = ("item_id", "kind", "at", "value", "amount", "query", "basket", *OF_FILES)


def imported() -> Reports:
    return Interaction.reports.counted().filter(origin=Interaction.IMPORTED)


def stored_events(condition: Q) -> dict[int, Event]:
    """By id."""
    rows = imported().filter(condition)
    found = rows.values_list("pk", "visitor__kind", "visitor__key", *_FIELDS)
    return {
        pk: Event(kind and Person(kind, key), **dict(zip(_FIELDS, fields, strict=True)))
        for pk, kind, key, *fields in found
    }


def digest_of(event: Event) -> int:
    who = event.person.digest if event.person else None
    return event_digest(event._replace(at=bulk.moment(event.at)), who)


def added_up(events: list[Event]) -> list[Event]:
    """A product is stored once for an order, so its first line gets the units and the money of its
    other lines, such as other sizes. A line that only repeats another adds nothing."""
    sales: dict[object, dict[object, int]] = defaultdict(dict)
    for at, event in enumerate(events):
        if event.basket and event.kind == "purchase":
            own = sales[event.person, event.item_id, event.basket]
            own.setdefault((event.variants, event.quantity, event.amount), at)
    for first, *others in (own.values() for own in sales.values() if len(own) > 1):
        same = [events[at] for at in (first, *others)]
        amounts = [each.amount for each in same if each.amount is not None]
        variants = sorted({key for each in same for key in (each.variants or "").split("\n")})
        refunds = [each.refunds for each in same if each.refunds is not None]
        events[first] = same[0]._replace(
            quantity=sum(each.quantity or 1 for each in same),
            amount=sum(amounts) if amounts else None,
            variants="\n".join(variants) or None,
            refunds="".join(refunds) if refunds else None,
        )
    return events


def joined_with_stored(events: Iterable[Event], leaving: Collection[int]) -> list[Event]:
    """Each event once, added to what stays stored of its product in its order."""
    events, stored = list(events), dict[int, Event]()
    for chunk in db.chunks(set(map(digest_of, events))):
        stored |= stored_events(Q(digest__in=chunk))
    joined = added_up([*(event for pk, event in stored.items() if pk not in leaving), *events])
    return list({digest_of(event): event for event in reversed(joined)}.values())
