"""The stored interactions as columns. Given an earlier reading, only what differs is read."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, count, pairwise
from typing import Any

import numpy as np
import orjson
from django.db.models import Count, F, Q, QuerySet, Sum

from recframework import db
from recframework.conf import kind_weights
from recframework.core.lists import EVENT_LOG
from recframework.db.numbers import OrZero, Seconds
from recframework.engine.data import blobs
from recframework.models import Interaction

SPAN = 4096  # ids that are compared, and read again, as one
_NUMBERING: Any = {Interaction.BROWSER: Interaction.TRACKED}

Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class EventLog:
    """`kind`, `basket` and `query` are positions in the lists. Without a basket it is -1."""

    columns: Columns
    kinds: list[str]
    baskets: list[tuple[str, str]]  # who numbered it, and its number
    queries: list[str]

    @classmethod
    def read(cls, *among: Q, **lookups: Any) -> "EventLog":
        kinds = list(kind_weights())
        baskets: dict[tuple[str, str], int] = defaultdict(count().__next__)
        queries: dict[str, int] = defaultdict(count(1).__next__, {"": 0})
        ids = map(OrZero, ("visitor", "item"))
        fields = (*ids, "kind", "value", Seconds("at"), "basket", "origin", "query")
        pages = db.pages(_events().filter(*among, **lookups), *fields)
        # The empty page gives an empty shop its columns.
        parts = [_columns(page, kinds, baskets, queries) for page in chain([[]], pages)]
        return cls(_concatenated(parts), kinds, list(baskets), list(queries))

    @classmethod
    def joined(cls, logs: Iterable["EventLog"]) -> "EventLog":
        baskets: dict[tuple[str, str], int] = defaultdict(count().__next__)
        queries: dict[str, int] = defaultdict(count(1).__next__, {"": 0})
        parts = []
        for log in logs:
            basket = np.array([*map(baskets.__getitem__, log.baskets), -1], np.int32)
            query = np.array([*map(queries.__getitem__, log.queries)], np.int32)
            own = log.columns
            parts.append(own | {"basket": basket[own["basket"]], "query": query[own["query"]]})
        return cls(_concatenated(parts), list(kind_weights()), list(baskets), list(queries))

    def brought_up_to_date(self) -> "EventLog":
        """An edited event has a new id, unless it was only given to another visitor or item."""
        if self.kinds != list(kind_weights()):
            return self.read()
        plain, spans = _events().filter(query=""), self.columns["id"] // SPAN
        sums = (Count("pk"), Sum("pk"), Sum(OrZero("visitor")), Sum(OrZero("item")))
        names = {f"sum{at}": each for at, each in enumerate(sums)}
        stored = plain.values_list(F("pk") - F("pk") % SPAN).annotate(**names).order_by()
        now = {int(start) // SPAN: tuple(map(int, figures)) for start, *figures in stored}
        summed = (None, *(self.columns[name] for name in ("id", "visitor", "item")))
        then = dict(enumerate(zip(*(np.bincount(spans, each) for each in summed), strict=True)))
        same = [span for span, figures in now.items() if then.get(span) == figures]
        holds = np.isin(spans, same)
        kept = replace(self, columns={name: own[holds] for name, own in self.columns.items()})
        anew = (
            self.read(query="", pk__gte=first * SPAN, pk__lt=(last + 1) * SPAN)
            for first, last in _stretches(sorted(now.keys() - same))
        )
        return self.joined([kept, *anew, self.read(~Q(query=""))])

    def in_order_of_baskets(self) -> Columns:
        """With baskets numbered by name, and an `order` that is the same whoever reported it."""
        by_name = sorted(range(len(self.baskets)), key=lambda at: self.baskets[at][::-1])
        basket = np.r_[np.argsort(by_name), -1].astype(np.int32)[self.columns["basket"]]
        names = ["", *(self.baskets[at][1] for at in by_name)]
        numbers = np.cumsum([this != that for this, that in pairwise(names)])
        return self.columns | {
            "basket": basket,
            "order": np.r_[numbers, -1].astype(np.int32)[basket],
        }

    def without_searches(self) -> "EventLog":
        """For keeping: their words must leave with the person who typed them."""
        plain = self.columns["query"] == 0
        columns = self.columns if plain.all() else {n: c[plain] for n, c in self.columns.items()}
        return replace(self, columns=columns, queries=[""])

    def save(self, run_id: int, part: object = "") -> None:
        names = np.frombuffer(orjson.dumps([self.kinds, self.baskets, self.queries]), np.uint8)
        blobs.save(run_id, f"{EVENT_LOG}{part}", self.columns | {"names": names})

    @classmethod
    def load(cls, run_id: int, part: object = "") -> "EventLog | None":
        if (columns := blobs.load(run_id, f"{EVENT_LOG}{part}")) is None:
            return None
        kinds, baskets, queries = orjson.loads(columns.pop("names").data)
        return cls(columns, kinds, list(map(tuple, baskets)), queries)


def _events() -> QuerySet[Interaction]:
    return Interaction.reports.personal().filter(kind__in=list(kind_weights()))


def _concatenated(parts: list[Columns]) -> Columns:
    """The parts are emptied as it goes, so that the log is never held twice."""
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in [*parts[0]]}


def _columns(
    page: list[Any], kinds: list[str], baskets: dict[Any, int], queries: dict[str, int]
) -> Columns:
    pk, visitor, item, kind, value, seconds, basket, origin, query = (
        zip(*page, strict=True) if page else [()] * 9
    )
    kind_number = {name: number for number, name in enumerate(kinds)}
    # Order 7 of a file, or of the till, is not order 7 of the web shop.
    named = zip(map(_NUMBERING.get, origin, origin), basket, strict=True)
    return {
        "id": np.array(pk, np.int64),
        "visitor": np.array(visitor, np.int64),
        "item": np.array(item, np.int64),
        "kind": np.array([kind_number[name] for name in kind], np.int16),
        "value": np.array(value, np.float32),
        "seconds": np.array(seconds, float),
        "basket": np.array([baskets[key] if key[1] else -1 for key in named], np.int32),
        "query": np.array([queries[text] for text in query], np.int32),
    }


def _stretches(numbers: list[int]) -> Iterator[tuple[int, int]]:
    """The first and last of each run of consecutive numbers."""
    known = set(numbers)
    firsts = (number for number in numbers if number - 1 not in known)
    return zip(firsts, (number for number in numbers if number + 1 not in known), strict=True)
