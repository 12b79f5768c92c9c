"""Interactions from the database, as the arrays of a snapshot."""

import time

import numpy as np
from django.db.models import OuterRef, Subquery

from recframework import db
from recframework.conf import kind_weights, setting
from recframework.core.kinds import OWNED, liking
from recframework.engine.data.event_log import EventLog
from recframework.engine.data.search import match_searches
from recframework.engine.data.shoppers import Visitors, group
from recframework.engine.data.snapshot import Catalogue, ItemTable, Snapshot
from recframework.hosts import identity
from recframework.hosts.registry import synced_kinds
from recframework.models import Interaction
from recframework.sdk import Dataset, Events, Items, sparse
from recframework.sdk.matrices import spans

DAY = 86_400
VISIT_GAP = 1 / 24  # days of silence that end a visit
ANONYMOUS_EVENTS = 50  # that one anonymous shopper adds, apart from purchases
STRAY_SHARE = 0.001  # of events may lie far beyond the rest without ageing them
ANONYMOUS_STRAYS = 0.05  # the same of events by browsers, such as the first after an old export
STRAY_DAYS = 30

Log = dict[str, np.ndarray]  # a column for each field of the events that were read


def read_snapshot(catalogue: Catalogue, stored: EventLog) -> Snapshot:
    (items, item_table), weights, visitors = catalogue, kind_weights(), Visitors.read()
    kinds, queries, log = stored.kinds, stored.queries, stored.in_order_of_baskets()
    log["item"] = _positions(item_table.ids, log["item"])
    _credit_orders(log, visitors)
    log, visitor = _number_people(log, visitors)
    kind, handle = visitors.kinds[visitor], visitors.handles[visitor]
    tracked = kind == identity.ANONYMOUS
    anonymous = tracked | (kind == identity.SESSION)
    log["bought"] = log["kind"] == kinds.index("purchase")
    # Each is tied to their own digest, and to the network or the person that they share.
    named, handled = np.flatnonzero(visitor >= 0), np.flatnonzero(handle)
    ties = np.r_[named, handled], np.r_[visitors.digests[visitor[named]], handle[handled]]
    shoppers = group(len(visitor), ties, _reporters(log, anonymous | (visitor < 0)))
    unverified = tracked & (handle == 0)
    # A sale that a Source reports counts from there, and not again as some browser's.
    sales, synced = ([kinds.index(k) for k in own] for own in (OWNED, synced_kinds() & {*OWNED}))
    hearsay = log.pop("repeats") | np.isin(log["kind"], synced) & tracked[log["person"]]
    hearsay |= np.isin(log["kind"], sales) & unverified[log["person"]]
    searched = (log["query"] > 0) & ~tracked[log["person"]]
    log = _where(log, ((log["item"] >= 0) | searched) & ~hearsay)
    log["age"] = _ages(log["seconds"], int(tracked[log["person"]].sum()))
    log = _where(log, _once_for_each_shopper(log, shoppers, anonymous))
    returns = log["kind"] == kinds.index("return")
    vouched = returns & ~tracked[log["person"]]  # a browser must not undo the orders of others
    log = _where(log, ~_given_back(log, returns, "person") & ~_given_back(log, vouched, "order"))

    log["weight"] = np.array(list(weights.values()), np.float32)[log["kind"]]
    rated = (log["kind"] == kinds.index("rating")) & ~np.isnan(log["value"])
    # A site may rate out of ten and not say so, but one stray value must not move the scale.
    stars = np.r_[0, log["value"][rated & ~tracked[log["person"]]]]
    top_rating = max(setting("TOP_RATING"), float(np.quantile(stars, 0.9, method="lower")))
    log["weight"][rated] *= liking(log["value"][rated], top_rating)
    numbered, log["basket"] = log["basket"] >= 0, _baskets(log, log["kind"] == kinds.index("view"))
    ordered = np.bincount(log["basket"], numbered) > 0
    last_events = np.zeros(len(visitor), np.int64)
    np.maximum.at(last_events, log["person"], log["id"])

    log = _searches_as_items(log, queries, items, item_table)
    arrays = {name: log[name] for name in ("person", "item", "kind", "weight", "value", "age")}
    events = Events(**arrays, basket=log["basket"], kinds=tuple(weights))
    # In one order whatever order they were stored in, so that the same data gives the same lists.
    order = np.lexsort((events.kind, events.item, -events.age, events.person))
    return Snapshot(
        Dataset(items, events[order], setting("MIN_SHOPPERS"), shoppers=shoppers, ordered=ordered),
        item_table,
        visitors=visitors.ids[visitor] * np.isin(kind, identity.NAMED),
        unverified=unverified,
        last_events=last_events,
        event_ids=log["id"][order],
        top_rating=top_rating,
    )


def _credit_orders(log: Log, visitors: Visitors) -> None:
    """Mark the reports that repeat a Source's event. A guest's order goes to the account whose
    browser placed it, and that report to the guest, so that the two stay one shopper."""
    event = Subquery(Interaction.reports.filter(digest=OuterRef("same_as")).values("pk"))
    linked = Interaction.reports.personal().exclude(same_as=None)
    ids = np.array([row for page in db.pages(linked, event) for row in page if row[1]], np.int64)
    log["repeats"] = np.isin(log["id"], ids[:, :1] if len(ids) else ids)
    if not len(ids):
        return
    pairs = _positions(log["id"], ids.ravel()).reshape(-1, 2)
    pairs = pairs[(pairs >= 0).all(axis=1)]
    owners = _positions(visitors.ids, log["visitor"][pairs].ravel()).reshape(-1, 2)
    named = np.isin(visitors.kinds[owners], identity.NAMED)
    refused = (owners[:, 1] < 0) & (log["visitor"][pairs[:, 1]] > 0)
    reports, events = pairs[named[:, 0] & ~named[:, 1] & ~refused].T
    log["visitor"] = log["visitor"].copy()  # the log that is saved stays as the database has it
    accounts, guests = log["visitor"][reports], log["visitor"][events]
    order = _positions(log["basket"][events], log["basket"])
    moves = (order >= 0) & (log["basket"] >= 0)
    moves[moves] = log["visitor"][moves] == guests[order[moves]]
    log["visitor"][moves], log["visitor"][reports] = accounts[order[moves]], guests


def _number_people(log: Log, visitors: Visitors) -> tuple[Log, np.ndarray]:
    """Also each person's place among the visitors: -1 for an order that has none."""
    visitor = _positions(visitors.ids, log["visitor"])
    guest_order = (log["visitor"] == 0) & (log["basket"] >= 0)
    log["person"] = np.where(guest_order, len(visitors.ids) + log["basket"], visitor)
    log = _where(log, guest_order | (visitor >= 0))
    people, person = np.unique(log["person"], return_inverse=True)
    log["person"] = person.astype(np.int32)
    return log, np.where(people < len(visitors.ids), people, -1)


def _reporters(log: Log, unknown: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Everyone who reported a line of an order that someone unknown reported, and which line."""
    ordered = log["bought"] & (log["order"] >= 0)
    who, line = log["person"][ordered], log["order"][ordered].astype(np.int64) << 32
    line += log["item"][ordered]
    shared = np.isin(line, line[unknown[who] | log["repeats"][ordered]])
    return who[shared], line[shared]


def _once_for_each_shopper(log: Log, shoppers: np.ndarray, anonymous: np.ndarray) -> np.ndarray:
    """A mask of what counts. Sessions are free to make, so of one shopper's browsers only the
    latest speaks for an item, and only their latest browsing counts."""
    counts = np.ones(len(log["person"]), bool)
    rows = np.flatnonzero(np.isin(shoppers, shoppers[anonymous])[log["person"]])
    rows = rows[np.lexsort((log["age"][rows], anonymous[log["person"][rows]]))]
    person = log["person"][rows]
    deed = shoppers[person].astype(np.int64) << 39 | log["kind"][rows].astype(np.int64) << 31
    _, first, same = np.unique(deed + log["item"][rows], return_index=True, return_inverse=True)
    counts[rows] = ~anonymous[person] | (person == person[first][same])
    browsed = rows[counts[rows] & anonymous[person] & ~log["bought"][rows]]
    browsed = browsed[np.argsort(shoppers[log["person"][browsed]], kind="stable")]
    shopper = shoppers[log["person"][browsed]]
    counts[browsed] = np.arange(len(browsed)) - shopper.searchsorted(shopper) < ANONYMOUS_EVENTS
    return counts


def _given_back(log: Log, returns: np.ndarray, whose: str) -> np.ndarray:
    """A mask of the purchases that a later return matches, by "person" or by "order". With no
    date, a sale comes first and a return last."""
    found, returns = np.zeros(len(returns), bool), np.flatnonzero(returns & (log[whose] >= 0))
    sales = np.flatnonzero(log["bought"] & np.isin(log[whose], log[whose][returns]))
    sold, returned = (
        log[whose][at].astype(np.int64) << 32 | log["item"][at] for at in (sales, returns)
    )
    pairs, pair = np.unique(returned, return_inverse=True)
    latest = np.full(len(pairs) + 1, -np.inf)
    np.maximum.at(latest, pair, np.nan_to_num(log["seconds"][returns], nan=np.inf))
    found[sales] = (
        np.nan_to_num(log["seconds"][sales], nan=-1e18) <= latest[_positions(pairs, sold)]
    )
    return found


def _ages(seconds: np.ndarray, anonymous: int) -> np.ndarray:
    """Days before the newest credible event. Undated events count as the oldest."""
    credible = np.sort(seconds[seconds < time.time() + DAY])
    if not len(credible):
        return np.zeros(len(seconds), np.float32)
    strays = len(credible) * STRAY_SHARE + min(anonymous, len(credible) * ANONYMOUS_STRAYS)
    bulk = credible[-1 - int(strays)]
    newest = credible[credible <= bulk + STRAY_DAYS * DAY][-1]
    return ((newest - np.nan_to_num(seconds, nan=credible[0])) / DAY).clip(0).astype(np.float32)


def _baskets(log: Log, views: np.ndarray) -> np.ndarray:
    """A number for each of a person's orders and visits, and one for the rest of their events."""
    order = np.lexsort((log["age"], log["basket"], views, log["person"]))
    person, basket, age, view = (
        a[order] for a in (log["person"], log["basket"], log["age"], views)
    )
    starts = view & (basket < 0) & (np.diff(age, prepend=np.float32(0)) > VISIT_GAP)
    starts[:1] = True
    for column in (person, basket, view):
        starts[1:] |= column[1:] != column[:-1]
    numbers = np.empty(len(order), np.int32)
    numbers[order] = np.cumsum(starts) - 1
    return numbers


def _searches_as_items(log: Log, queries: list[str], items: Items, item_table: ItemTable) -> Log:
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
    names, scope = np.unique(item_table.scopes, return_inverse=True)
    if len(names) > 1:
        places = sparse(1, item_table.scoped, scope, (len(items), len(names)))
        people = int(log["person"].max()) + 1
        been = sparse(1, rest["person"], rest["item"], (people, len(items))) @ places
        found = _where(found, been[found["person"]].multiply(places[found["item"]]).sum(axis=1) > 0)
    return {name: np.r_[rest[name], found[name]] for name in log}


def _positions(known: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Where each id is in `known`; -1 where it is not."""
    order = np.r_[np.argsort(known), -1]
    found = order[np.searchsorted(known[order[:-1]], ids)]
    return np.where(np.r_[known, -1][found] == ids, found, -1).astype(np.int32)


def _where(log: Log, which: np.ndarray) -> Log:
    if which.dtype == bool and which.all():
        return log
    return {name: column[which] for name, column in log.items()}
