"""What a file says that overrules an earlier one: an order is cancelled, or is another buyer's."""

from collections.abc import Iterable, Iterator
from itertools import compress
from typing import Any

from django.db.models import Max

from recframework import db
from recframework.db import bulk
from recframework.hosts.identity import GUEST, NAMED, SESSION
from recframework.ingest.events import Event, EventWriter, event_digest
from recframework.models import Interaction


class FileWriter(EventWriter):
    """Once it has written a file's events, it knows which stored ones are `outdated`."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._rivals: dict[int, int] = {}  # ids, by digest
        self._newest = Interaction.reports.aggregate(pk=Max("pk"))["pk"] or 0  # before this file

    def write_page(self, events: list[Event], origin: str) -> list[int] | None:
        digests = super().write_page(events, origin)
        if self._newest and self.stored:
            due = set(self.stored)
            for event, pk, key, kind in self._same_sales(e for e in events if _digest(e) in due):
                if _may_replace(event, kind):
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
            rows = Interaction.reports.filter(
                basket__in=chunk, origin=Interaction.IMPORTED, kind="purchase"
            )
            for row in rows.values_list("basket", "item", "at", "pk", "digest", "visitor__kind"):
                if row[3] <= self._newest and (event := wanted.get(row[:3])):
                    yield event, *row[3:]


def _may_replace(event: Event, stored_kind: str | None) -> bool:
    """A guest may have opened an account since. But two named people may number orders alike, and
    a browser's report is what ties it to the buyer."""
    kind = event.person.kind if event.person else None
    return (kind == GUEST and stored_kind != SESSION) or (
        kind in NAMED and stored_kind in (GUEST, None)
    )


def _digest(event: Event) -> int:
    who = event.person.digest if event.person else None
    return event_digest(event._replace(at=bulk.moment(event.at)), who)
