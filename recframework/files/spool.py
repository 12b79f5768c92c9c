"""Where checked rows wait to be written: a nameless file, which is quicker than reading twice."""

import os
import tempfile
import weakref
import zlib
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from recframework.core.keys import digest
from recframework.hosts.identity import Person
from recframework.ingest.events import Event

BUCKET_BITS = 7
LINES_PER_BATCH = 500


class Line(NamedTuple):
    """An Event that still names its person and its item by the file's keys."""

    user: str
    session: str
    item: str
    kind: str
    at: datetime | None
    value: float | None
    amount: float | None
    query: str
    basket: str
    variant: str  # the key by which the file names the item, if that is not its own
    units: float  # less than 0 if they were given back, and 0 if only money was

    @property
    def is_return(self) -> bool:
        return self.units <= 0

    def event(
        self, person: Person | None, item_id: int | None, counted: bool, **more: Any
    ) -> Event:
        """It is `counted` if its file has a quantity for every line."""
        _, _, _, kind, at, value, amount, query, basket, variant, units = self
        quantity = units if kind == "purchase" and (counted or units != 1) else None
        said = person, item_id, kind, at, value, amount, query, basket
        return Event(*said, quantity=quantity, variants=variant or None, **more)


class Spool:
    """Gives dated lines back grouped as the database indexes them, each person's in their order.

    A transaction then rewrites a few pages of an index, however large the table has grown.
    """

    def __init__(self, person: Callable[[str, str], Person | None]) -> None:
        self._person = person
        self._bucket = lru_cache(10_000)(self._find_bucket)
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._held: list[list[Line]] = [[] for _ in range(2**BUCKET_BITS)]
        self._places: list[list[tuple[int, int]]] = [[] for _ in self._held]

    def add(self, line: Line) -> None:
        # Undated lines stay in the file's order, which is all the time that they have.
        basket = "" if line.user or line.session else line.basket
        bucket = self._bucket(line.user, line.session, basket) if line.at else 0
        held = self._held[bucket]
        # An order's lines stay together, so that they can be added up.
        if len(held) >= LINES_PER_BATCH and not (line.basket and line.basket == held[-1].basket):
            self._flush(bucket)
        held.append(line)

    def batches(self) -> Iterator[list[Line]]:
        for bucket, held in enumerate(self._held):
            if held:
                self._flush(bucket)
        for places in self._places:
            for start, size in places:
                self._file.seek(start)
                yield [
                    Line(user, session, item, kind, at and datetime.fromisoformat(at), *rest)
                    for user, session, item, kind, at, *rest in orjson.loads(
                        zlib.decompress(self._file.read(size))
                    )
                ]

    def _find_bucket(self, user: str, session: str, basket: str) -> int:
        person = self._person(user, session)
        return (person.digest if person else digest(basket)) >> (64 - BUCKET_BITS)

    def _flush(self, bucket: int) -> None:
        packed = zlib.compress(orjson.dumps(list(map(tuple, self._held[bucket])), default=str), 1)
        self._places[bucket].append((self._file.seek(0, os.SEEK_END), self._file.write(packed)))
        self._held[bucket].clear()
