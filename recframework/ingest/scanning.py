"""A Source's full scan. Every row is read, but a page that has not changed is not compared."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import orjson
from django.db.models import Max, QuerySet

from recframework import db
from recframework.conf import setting
from recframework.core.keys import digest
from recframework.hosts import identity
from recframework.hosts.source import Source
from recframework.ingest.events import EventWriter
from recframework.ingest.retention import unexpired
from recframework.ingest.sources import events_of, read_pages
from recframework.models import Interaction, ScannedPage, Visitor


def retractable() -> QuerySet[Interaction]:
    """The events that came from Sources. Those of people who have opted out stand still."""
    refusing = Visitor.objects.filter(opted_out=True)
    return Interaction.reports.synced().exclude(visitor__in=refusing)


@dataclass(frozen=True)
class Stored:
    """The interactions that came from Sources, in order of digest."""

    ids: np.ndarray
    digests: np.ndarray

    @classmethod
    def read(cls) -> "Stored":
        numbers = chain.from_iterable(chain.from_iterable(db.pages(retractable(), "digest")))
        rows = np.fromiter(numbers, np.int64).reshape(-1, 2)
        return cls(*rows[np.argsort(rows[:, 1])].T.copy())

    def untouched(self, digests: np.ndarray, newest: int) -> bool:
        """Whether all these are still stored, and none was rewritten after the id `newest`."""
        at = self.digests.searchsorted(digests)
        if (at == len(self.digests)).any():
            return False
        return bool((self.digests[at] == digests).all() and (self.ids[at] <= newest).all())


def scan(source: Source, writer: EventWriter, stored: Stored) -> Iterator[int]:
    """Write what is new or changed. Yields the fingerprint of each page."""
    pages, events = ScannedPage.objects.all(), Interaction.reports.all()
    # All else that decides which events a row becomes; the guest stands for the hash key.
    reading = (source.label, source.kind, identity.guest(""))
    table = unexpired(source).using(setting("SYNC_DATABASE"))
    for rows, item_ids in read_pages(source, table, scanned=True):
        yield (fingerprint := digest(reading, orjson.dumps([rows, item_ids], default=str).decode()))
        if last := pages.filter(pk=fingerprint).first():
            digests = np.sort(np.frombuffer(last.digests, "<i8"))  # which are quicker to look up
            if stored.untouched(digests, last.newest) and not writer.has_seen(digests).any():
                writer.remember(digests)
                writer.counts.unchanged += len(digests)
                continue
            last.delete()
        if written := writer.write_page(events_of(source, rows, item_ids, table.db), source.label):
            newest = events.aggregate(newest=Max("pk"))["newest"] or 0
            page = ScannedPage(fingerprint, np.array(written, "<i8").tobytes(), newest)
            pages.bulk_create([page], ignore_conflicts=True)


def forget_other_pages(kept: list[int]) -> None:
    pages = ScannedPage.objects.all()
    for chunk in db.chunks(set(pages.values_list("pk", flat=True)).difference(kept)):
        pages.filter(pk__in=chunk).delete()
