"""What a file says that overrules an earlier one: an order is cancelled, or is another buyer's."""

from collections.abc import Iterable, Iterator
from itertools import compress
from typing import Any

from django.db.models import Max

from recframework import db
from recframework.db import bulk
from recframework.hosts.identity import CUSTOMER, GUEST, USER
from recframework.ingest.events import Event, EventWriter, event_digest
from recframework.models import Interaction

# Whose stored order a buyer of each kind takes over: accounts come, go and change address.
TAKES_OVER = {USER: (GUEST, None), CUSTOMER: (GUEST, None), GUEST: (USER, CUSTOMER, GUEST, None)}


class FileWriter(EventWriter):
    """Once it has written a file's events, it knows which stored ones are `outdated`."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._rivals: dict[int, int] = {}  # ids, by digest
        newest = Interaction.reports.aggregate(pk=Max("pk"))["pk"] or 0
        self._earlier = Interaction.reports.filter(pk__lte=newest, origin=Interaction.IMPORTED)

    def write_page(self, events: list[Event], origin: str) -> list[int] | None:
        digests = super().write_page(events, origin)
        due = set(self.stored)
        new = (e for e in events if e.person and e.person.kind in TAKES_OVER and _digest(e) in due)
        for event, pk, key, kind in self._same_sales(new):
            if event.person and kind in TAKES_OVER[event.person.kind]:
                self._rivals[key] = pk
        return digests

    def outdated(self, cancelled: Iterable[Event]) -> list[int]:
        """The ids of imported events that are cancelled or replaced, and not in this file too."""
        events = list(cancelled)
        stored = bulk.find(Interaction, "id, origin", set(map(_digest, events)))
        ids = {key: pk for key, (pk, origin) in stored.items() if origin == Interaction.IMPORTED}
        ids |= self._rivals | {key: pk for _, pk, key, _ in self._same_sales(events)}
        return list(compress(ids.values(), ~self.has_seen(list(ids))))

    def _same_sales(self, events: Iterable[Event]) -> Iterator[tuple[Event, int, Any, str | None]]:
        """The stored purchases with the order, item and time of one of these, whoever made them:
        each with that event, its own id and digest, and its buyer's kind."""
        sales = (e for e in events if e.kind == "purchase" and e.basket and e.at)
        wanted = {(e.basket, e.item_id, bulk.moment(e.at)): e for e in sales}
        for chunk in db.chunks({basket for basket, *_ in wanted}):
            rows = self._earlier.filter(basket__in=chunk, kind="purchase")
            for row in rows.values_list("basket", "item", "at", "pk", "digest", "visitor__kind"):
                if event := wanted.get(row[:3]):
                    yield event, *row[3:]


def _digest(event: Event) -> int:
    who = event.person.digest if event.person else None
    return event_digest(event._replace(at=bulk.moment(event.at)), who)
