"""Interactions from the database, as the arrays of a snapshot."""

import time
from collections import defaultdict
from itertools import chain, count
from typing import Any

import numpy as np
from django.db.models import FloatField, Func

from recframework import db
from recframework.conf import kind_weights, setting
from recframework.core.kinds import liking
from recframework.engine.data.search import match_searches
from recframework.engine.data.snapshot import Shelf, Snapshot
from recframework.models import Interaction, Visitor
from recframework.sdk import Dataset, Events, Items
from recframework.sdk.matrices import spans

DAY = 86_400
VISIT_GAP = 1 / 24  # days of silence that end a visit
ANONYMOUS_VIEWS = 30  # that one anonymous visitor adds to public lists
STRAY_SHARE = 0.001  # of events may lie far beyond the rest without ageing them
STRAY_DAYS = 30

Log = dict[str, np.ndarray]  # a column for each field of the events that were read


class Number(Func):
    """A number as the driver gives it: one converter would make Django rebuild every row."""

    output_field = FloatField()

    def get_db_converters(self, connection: Any) -> list[Any]:
        return []


class IdOrZero(Number):
    template = "COALESCE(%(expressions)s, 0)"


class Seconds(Number):
    """A time as a number. Making datetime objects takes longer than all the other columns."""

    template = "EXTRACT(EPOCH FROM %(expressions)s)::float8"

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        template = "ROUND((julianday(%(expressions)s) - 2440587.5) * 86400, 3)"
        return self.as_sql(compiler, connection, template=template)

    def as_mysql(self, compiler: Any, connection: Any) -> Any:
        template = "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', %(expressions)s) / 1e6"
        return self.as_sql(compiler, connection, template=template)


def read_snapshot(items: Items, shelf: Shelf) -> Snapshot:
    weights = kind_weights()
    log, queries = _read_log(list(weights))
    log["item"] = _positions(shelf.ids, log["item"])
    log = _number_people(log)
    log = _where(log, (log["item"] >= 0) | (log["query"] > 0))
    log["age"] = _ages(log["seconds"], ~log["anonymous"])
    log["weight"] = np.array(list(weights.values()), np.float32)[log["kind"]]
    rated = (log["kind"] == list(weights).index("rating")) & ~np.isnan(log["value"])
    # A site may rate out of ten and not say so, but one stray value must not move the scale.
    stars = np.r_[0, log["value"][rated & ~log["anonymous"]]]
    top_rating = max(setting("TOP_RATING"), float(np.quantile(stars, 0.9, method="lower")))
    log["weight"][rated] *= liking(log["value"][rated], top_rating)
    log["basket"] = _baskets(log, log["kind"] == list(weights).index("view"))

    people = log["person"][~log["anonymous"]].max(initial=-1) + 1
    visitors, last_events = np.zeros((2, log["person"].max(initial=-1) + 1), np.int64)
    visitors[log["person"]] = log["visitor"] * log["reachable"]
    np.maximum.at(last_events, log["person"], log["id"])

    log = _searches_as_items(
        _where(log, ~log["anonymous"] | (log["item"] >= 0)), queries, items, shelf
    )
    arrays = {name: log[name] for name in ("person", "item", "kind", "weight", "value", "age")}
    events = Events(**arrays, basket=log["basket"], kinds=tuple(weights))
    # In one order whatever order they were stored in, so that the same data gives the same lists.
    order = np.lexsort((events.kind, events.item, -events.age, events.person))
    events, anonymous = events[order], log["anonymous"][order]
    data = Dataset(items, events[~anonymous], setting("MIN_SHOPPERS"))
    views = _capped(events[anonymous & events.of("view")])
    return Snapshot(data, views, shelf, visitors[:people], last_events[:people], top_rating)


def _read_log(kinds: list[str]) -> tuple[Log, list[str]]:
    baskets: dict[tuple[str, str], int] = defaultdict(count().__next__)
    queries: dict[str, int] = defaultdict(count(1).__next__, {"": 0})
    kind_number = {kind: number for number, kind in enumerate(kinds)}
    ids = map(IdOrZero, ("visitor", "item"))
    columns = (*ids, "kind", "value", Seconds("at"), "basket", "origin", "query")
    parts: list[Log] = []
    pages = db.pages(Interaction.objects.counted().filter(kind__in=kinds), *columns)
    for page in chain([[]], pages):  # the empty one gives an empty shop its columns
        pk, visitor, item, kind, value, seconds, basket, origin, query = (
            zip(*page, strict=True) if page else [()] * 9
        )
        # Order 7 of a file, or of the till, is not order 7 of the web shop.
        named = zip(origin, basket, strict=True)
        parts.append(
            {
                "id": np.array(pk, np.int64),
                "visitor": np.array(visitor, np.int64),
                "item": np.array(item, np.int64),
                "kind": np.array([kind_number[name] for name in kind], np.int16),
                "value": np.array(value, np.float32),
                "seconds": np.array(seconds, float),
                "basket": np.array([baskets[key] if key[1] else -1 for key in named], np.int32),
                "query": np.array([queries[text] for text in query], np.int32),
            }
        )
    log = {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}
    by_name = np.argsort([baskets[key] for key in sorted(baskets, key=lambda key: key[::-1])])
    log["basket"] = np.r_[by_name, -1].astype(np.int32)[log["basket"]]
    return log, list(queries)


def _number_people(log: Log) -> Log:
    """Identified people first, then orders with no person, then anonymous visitors."""
    pages = db.pages(Visitor.objects.filter(opted_out=False), "digest", "kind")
    rows = sorted((row for page in pages for row in page), key=lambda row: row[1])
    kinds = np.array([*(kind for _, _, kind in rows), ""])
    visitor = _positions(np.array([pk for pk, _, _ in rows], np.int64), log["visitor"])
    guest_order = (log["visitor"] == 0) & (log["basket"] >= 0)
    log["anonymous"] = (kinds == Visitor.Kind.ANONYMOUS)[visitor]
    log["reachable"] = np.isin(kinds, [Visitor.Kind.USER, Visitor.Kind.IMPORTED])[visitor]
    group = (guest_order + 2 * log["anonymous"]).astype(np.int64)
    log["person"] = group << 32 | np.where(guest_order, log["basket"], visitor.clip(0))
    log = _where(log, guest_order | (visitor >= 0))
    log["person"] = np.unique(log["person"], return_inverse=True)[1].astype(np.int32)
    return log


def _ages(seconds: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    """Days before the newest credible event. Undated events count as the oldest."""
    credible = np.sort(seconds[trusted & (seconds < time.time() + DAY)])
    if not len(credible):
        credible = np.sort(seconds[~np.isnan(seconds) & ~trusted])
    if not len(credible):
        return np.zeros(len(seconds), np.float32)
    bulk = credible[-1 - int(len(credible) * STRAY_SHARE)]
    newest = credible[credible <= bulk + STRAY_DAYS * DAY][-1]
    return ((newest - np.nan_to_num(seconds, nan=credible[0])) / DAY).clip(0).astype(np.float32)


def _baskets(log: Log, views: np.ndarray) -> np.ndarray:
    """A number for each of a person's orders and visits, and one for the rest of their events."""
    order = np.lexsort((log["age"], log["basket"], views, log["person"]))
    person, basket, age, view = (
        a[order] for a in (log["person"], log["basket"], log["age"], views)
    )
    starts = np.diff(np.c_[person, basket, view], axis=0, prepend=-2).any(axis=1)
    starts |= view & (basket < 0) & (np.diff(age, prepend=0) > VISIT_GAP)
    numbers = np.empty(len(order), np.int32)
    numbers[order] = np.cumsum(starts) - 1
    return numbers


def _searches_as_items(log: Log, queries: list[str], items: Items, shelf: Shelf) -> Log:
    """Replace each search by the items that it matches, within the searcher's own scopes."""
    searches, rest = _where(log, log["item"] < 0), _where(log, log["item"] >= 0)
    if not len(searches["item"]):
        return rest
    matches = match_searches(queries, items)
    lengths = np.diff(matches.indptr)[searches["query"]]
    which = spans(matches.indptr[searches["query"]], lengths)
    found = _where(searches, np.repeat(np.arange(len(lengths)), lengths))
    found["item"] = matches.indices[which]
    found["weight"] = found["weight"] * matches.data[which]
    names, scope = np.unique(shelf.scopes, return_inverse=True)
    if len(names) > 1:
        mine, theirs = (
            part["person"] * np.int64(len(names)) + scope[part["item"]] for part in (found, rest)
        )
        found = _where(found, np.isin(mine, theirs))
    return {name: np.r_[rest[name], found[name]] for name in log}


def _capped(views: Events) -> Events:
    """Each person's latest views. They arrive sorted by person and time."""
    from_last = np.searchsorted(views.person, views.person, side="right") - np.arange(len(views))
    return views[from_last <= ANONYMOUS_VIEWS]


def _positions(known: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Where each id is in `known`; -1 where it is not."""
    order = np.r_[np.argsort(known), -1]
    found = order[np.searchsorted(known[order[:-1]], ids)]
    return np.where(np.r_[known, -1][found] == ids, found, -1).astype(np.int32)


def _where(log: Log, which: np.ndarray) -> Log:
    if which.dtype == bool and which.all():
        return log
    return {name: column[which] for name, column in log.items()}
