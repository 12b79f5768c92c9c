"""A Source's full scan. Every row is read, but a page that has not changed is not compared."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import orjson
from django.db.models import Max, QuerySet

from recframework import db
from recframework.conf import setting
from recframework.core.keys import digest
from recframework.hosts import identity, registry
from recframework.hosts.source import Source
from recframework.ingest import losses
from recframework.ingest.events import EventWriter
from recframework.ingest.retention import unexpired
from recframework.ingest.sources import all_rows, events_of, read_pages
from recframework.models import Interaction, ScannedPage, Visitor

PART = 60_000  # rows


def retractable() -> QuerySet[Interaction]:
    """The events that came from Sources. Those of people who have opted out stand still."""
    refusing = Visitor.objects.filter(opted_out=True)
    return Interaction.reports.synced().exclude(visitor__in=refusing)


class RowRange(NamedTuple):
    """Some of a Source's orders, or rows, which can be scanned by themselves."""

    source: str
    lookups: dict[str, Any]


class Scanned(NamedTuple):
    table: str  # as the guard against mass loss names it
    counts: dict[str, int]
    pages: list[int]  # their fingerprints
    digests: np.ndarray  # of all its events


@dataclass(frozen=True)
class Stored:
    """The interactions that came from Sources, in order of digest."""

    ids: np.ndarray
    digests: np.ndarray

    @classmethod
    def read(cls) -> "Stored":
        numbers = chain.from_iterable(chain.from_iterable(db.pages(retractable(), "digest")))
        rows = np.fromiter(numbers, np.int64).reshape(-1, 2)
        ids, digests = rows[np.argsort(rows[:, 1])].T.copy()
        return cls(ids, digests)

    def places(self, digests: np.ndarray) -> np.ndarray:
        """Of those among these that are stored."""
        at = self.digests.searchsorted(digests)
        inside = at < len(self.digests)
        return at[inside][self.digests[at[inside]] == digests[inside]]

    def untouched(self, digests: np.ndarray, newest: int) -> bool:
        """Whether all these are still stored, and none was rewritten after the id `newest`."""
        at = self.places(digests)
        return len(at) == len(digests) and bool((self.ids[at] <= newest).all())


def parts_of(source: Source) -> Iterator[RowRange]:
    """Undated rows stay together: their events' ids are all that tells which came last."""
    key, after = source.order_column or "pk", dict[str, Any]()
    rows = all_rows(source).using(setting("SYNC_DATABASE")).filter(**{f"{key}__isnull": False})
    keys = rows.order_by(key).values_list(key, flat=True)
    while source.timestamp and (found := keys.filter(**after)[PART : PART + 1]):
        last = found[0] if isinstance(found[0], int) else str(found[0])
        yield RowRange(source.label, after | {f"{key}__lte": last})
        after = {f"{key}__gt": last}
    yield RowRange(source.label, after)
    if after and source.order_column:
        yield RowRange(source.label, {f"{key}__isnull": True})


def scan(part: RowRange, stored: Stored) -> Scanned:
    """Write what is new or changed."""
    [source] = (each for each in registry.sources.values() if each.label == part.source)
    table = unexpired(source).using(setting("SYNC_DATABASE")).filter(**part.lookups)
    pages = list(_scan(source, table, writer := EventWriter(), stored))
    name = losses.name_of(source.label, source.kind)
    return Scanned(name, asdict(writer.counts), pages, writer.seen())


def _scan(
    source: Source, table: QuerySet[Any], writer: EventWriter, stored: Stored
) -> Iterator[int]:
    """Yields the fingerprint of each page."""
    pages, events = ScannedPage.objects.all(), Interaction.reports.all()
    # All else that decides which events a row becomes; the guest stands for the hash key.
    reading = (source.label, source.kind, identity.guest(""))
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
