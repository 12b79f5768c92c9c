"""What a file says that overrules an earlier one: an order is cancelled, or is another buyer's."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import compress
from typing import Any

from django.db.models import Max, Q

from recframework import db
from recframework.db import bulk
from recframework.files.dates import has_time_of_day
from recframework.files.errors import InvalidFile, quote
from recframework.files.layout import ColumnLayout
from recframework.hosts.identity import Person
from recframework.ingest.events import Event, EventWriter
from recframework.ingest.imported import digest_of, stored_events
from recframework.models import Interaction

CROWD = 10  # with more buyers for one order number, the shop counts each person's orders from 1

Order = tuple[str, datetime | None]


class FileWriter(EventWriter):
    """Once it has written a file's events, it knows which stored ones are `outdated`."""

    def __init__(self, layout: ColumnLayout, **options: Any) -> None:
        super().__init__(**options)
        self._layout = layout
        self._newest = Interaction.reports.aggregate(pk=Max("pk"))["pk"]
        self._may_change_hands = bool(self._newest)
        self._buyers: dict[Order, set[Person | None]] = defaultdict(set)
        # Stored purchases by id, each with the same of another buyer in this file.
        self._rivals: dict[int, tuple[Event, Event]] = {}

    def write_page(self, events: list[Event], origin: str) -> list[int] | None:
        digests = super().write_page(events, origin)
        if self._may_change_hands and (due := set(self.stored)):
            self._find_rivals(e for e in filter(_is_ordered, events) if digest_of(e) in due)
        return digests

    def outdated(self, cancelled: Iterable[Event]) -> list[int]:
        """The ids of imported events that are cancelled or replaced, and not in this file too."""
        events = {digest_of(event): event for event in cancelled}
        stored = bulk.find(Interaction, "id, origin", events)
        ids = {key: pk for key, (pk, origin) in stored.items() if origin == Interaction.IMPORTED}
        self._find_rivals(e for key, e in events.items() if key not in ids and _is_ordered(e))
        own = compress(ids.values(), ~self.has_seen(list(ids)))
        return [*own, *self._changed_hands()]

    def _find_rivals(self, sales: Iterable[Event]) -> None:
        by_number: dict[str, list[Event]] = defaultdict(list)
        for sale in sales:
            by_number[sale.basket].append(sale)
        for chunk in db.chunks(by_number):
            if not self._may_change_hands:
                return
            stored: dict[str, dict[int, Event]] = defaultdict(dict)
            earlier = Q(basket__in=chunk, kind="purchase", pk__lte=self._newest)
            for pk, event in stored_events(earlier).items():
                stored[event.basket][pk] = event
            for number, olds in stored.items():
                self._compare(by_number.get(number, []), olds)

    def _compare(self, news: list[Event], olds: dict[int, Event]) -> None:
        """The purchases under one order number."""
        sales = [*news, *olds.values()]
        if (buyers := len({sale.person for sale in sales})) > CROWD:
            self._may_change_hands, self._rivals = False, {}
        elif buyers > 1:
            for sale in sales:
                self._buyers[_order(sale)].add(sale.person)
            same = {(_order(new), new.item_id): new for new in news}
            for pk, old in olds.items():
                if (new := same.get((_order(old), old.item_id))) and new.person != old.person:
                    self._rivals[pk] = old, new

    def _changed_hands(self) -> Iterator[int]:
        kept = self.has_seen([digest_of(old) for old, _ in self._rivals.values()])
        for pk, (old, new) in compress(self._rivals.items(), ~kept):
            if len(self._buyers[_order(old)]) == 2 and self._is_one_order(old, new):
                if self.defer and old.refunds and self.has_seen([digest_of(new)]).all():
                    self.defer([new._replace(refunds=new.refunds or old.refunds)])
                yield pk

    def _is_one_order(self, old: Event, new: Event) -> bool:
        """On the same day, two people may each have had an order of their own with this number."""
        are_peers = old.person and new.person and old.person.kind == new.person.kind
        if not are_peers or has_time_of_day(old.at, self._layout.zone):
            return True
        if not (alike := self._layout.options.alike):
            raise InvalidFile(
                f"The order {quote(old.basket)} is stored with another buyer. Give --alike join if "
                "its buyer was corrected, or --alike apart if people number their own orders."
            )
        return alike == "join"


def _is_ordered(event: Event) -> bool:
    return event.kind == "purchase" and bool(event.basket)


def _order(event: Event) -> Order:
    return event.basket, bulk.moment(event.at)
