"""`recs.track`: one event, written at once, on the host's hot path."""

from datetime import date, datetime, timedelta
from functools import cache
from typing import Any

from asgiref.sync import sync_to_async
from django.db import connections
from django.utils import timezone

from recframework import db
from recframework.conf import kind_weights
from recframework.core.keys import MAX_KEY_LENGTH, clean_key, clean_number, digest, storable
from recframework.failsoft import failsoft, logger
from recframework.hosts import addresses, identity
from recframework.hosts.identity import Person
from recframework.ingest import bulk, events
from recframework.ingest.catalogs import synced_ids
from recframework.ingest.echoes import drop_echoes, synced_kinds
from recframework.ingest.events import Event
from recframework.models import Control, Erasure, Interaction, Item, Visitor

PASSIVE = ("view", "search")  # what merely loading a page reports
RELOAD = timedelta(minutes=30)  # the same view or search again within this time is a reload


def track(
    who: Any,
    item: Any = None,
    kind: str = "view",
    *,
    value: Any = None,
    query: str = "",
    basket: Any = None,
    at: date | None = None,
    amount: Any = None,
) -> bool:
    """Record that a request's visitor, a user or an imported key did something.

    Says whether it was stored. A mistake in the call raises; any other failure is logged.
    """
    ref = None if item is None else identity.item_ref(item)
    event = _validated(ref, kind, value, query, basket, at, amount)
    request = who if identity.is_request(who) else None
    person = None if request else identity.identify(who)
    with failsoft("recording an interaction"):
        if request is not None:
            person = followed(request, kind)
        if (person or (event.basket and request is None)) and (ref or event.query):
            return _record(event._replace(person=person), ref, request, live=at is None)
    return False


atrack = sync_to_async(track)


def followed(request: Any, kind: str = "view") -> Person | None:
    """Who made this request, unless it was a machine or they may not be followed."""
    person = identity.identify(request) if identity.may_follow(request) else None
    # A customer's own app may look like a bot, and their orders and ratings are real.
    doubtful = person and (kind in PASSIVE or person.kind == identity.ANONYMOUS)
    return None if doubtful and is_automatic(request) else person


def is_automatic(request: Any) -> bool:
    """True for a crawler, a HEAD request, and a page that the browser loads just in case."""
    header = request.META.get
    purpose = header("HTTP_SEC_PURPOSE") or header("HTTP_PURPOSE") or header("HTTP_X_MOZ") or ""
    agent = header("HTTP_USER_AGENT", "")[:500]
    return request.method == "HEAD" or "prefetch" in purpose or _crawlers().is_crawler(agent)


@cache
def _crawlers() -> Any:
    from crawlerdetect import CrawlerDetect

    return CrawlerDetect()


def _validated(
    ref: str | None, kind: str, value: Any, query: str, basket: Any, at: Any, amount: Any
) -> Event:
    if kind not in (known := kind_weights()):
        raise ValueError(f"Unknown kind {kind!r}. The kinds are {', '.join(known)}.")
    if ref is None and kind != "search":
        raise ValueError(f"A {kind} needs an item.")
    if kind == "rating" and value is None:
        raise ValueError("A rating needs a value.")
    if not isinstance(at, date | None):
        raise TypeError(f"at must be a datetime, not {type(at).__name__}.")
    return Event(
        person=None,
        item_id=None,
        kind=kind,
        at=bulk.moment(at) or timezone.now(),
        value=_cleaned("value", clean_number, value),
        amount=_cleaned("amount", clean_number, amount),
        # Visitors type this, so nothing in it may raise.
        query=" ".join(storable(query, MAX_KEY_LENGTH).split()),
        basket=_cleaned("basket", clean_key, getattr(basket, "pk", basket)) or "",
    )


def _cleaned(name: str, clean: Any, value: Any) -> Any:
    try:
        return None if value in (None, "") else clean(value)
    except ValueError as error:
        raise ValueError(f"{name} {error}.") from None


def _record(event: Event, ref: str | None, request: Any, live: bool) -> bool:
    connection = connections[db.alias()]
    adapt = connection.ops.adapt_datetimefield_value
    person, at = event.person, event.at
    assert isinstance(at, datetime)
    who = person.digest if person else None
    key = earlier = None
    if live and event.kind in PASSIVE:
        # Reloads in one period share a digest; the period before is looked up.
        period = int(at.timestamp() / RELOAD.total_seconds())
        key, earlier = (digest(who, ref, event.kind, event.query, p) for p in (period, period - 1))
    with connection.cursor() as cursor:
        cursor.execute(
            _lookup_sql(connection.vendor),
            [ref and digest(ref), who, who, who, adapt(at), earlier, adapt(at - RELOAD)],
        )
        item_id, visitor_id, refused = cursor.fetchone()
    if refused:
        return False
    if ref and not item_id and not (item_id := synced_ids({ref}).get(ref)):
        logger.warning("An interaction was dropped: no item is known as %r", ref)
        return False
    if person and not visitor_id:
        visitor_id = events.visitor_ids({person.digest: person})[person.digest]
        if request is not None and person.kind == identity.ANONYMOUS:
            network, relayed = addresses.network(request)
            Visitor.objects.filter(pk=visitor_id).update(handle=network, relayed=relayed)
    key = key or events.identity(event._replace(item_id=item_id), who)
    row = (key, visitor_id, item_id, event.kind, adapt(at), *event[4:], Interaction.TRACKED, None)
    stored = bulk.insert(Interaction, events.COLUMNS, [row])
    if stored and event.kind in synced_kinds():
        stored -= drop_echoes(event=key)
    return bool(stored)


@cache
def _lookup_sql(vendor: str) -> str:
    item, visitor, erasure, interaction, control = (
        model._meta.db_table for model in (Item, Visitor, Erasure, Interaction, Control)
    )
    # PostgreSQL checks foreign keys at the host's commit, which a row deleted by then would fail.
    hold = "FOR KEY SHARE" if vendor == "postgresql" else ""
    complete = f"(kind <> '{identity.ANONYMOUS}' OR handle IS NOT NULL)"
    return f"""SELECT
        (SELECT id FROM {item} WHERE ref_digest = %s ORDER BY retired, id DESC LIMIT 1 {hold}),
        (SELECT id FROM {visitor} WHERE digest = %s AND {complete} {hold}),
        EXISTS (SELECT 1 FROM {control} WHERE NOT tracking)
        OR EXISTS (SELECT 1 FROM {visitor} WHERE digest = %s AND opted_out)
        OR EXISTS (SELECT 1 FROM {erasure} WHERE digest = %s AND at >= %s)
        OR EXISTS (SELECT 1 FROM {interaction} WHERE digest = %s AND at > %s)"""
