"""`recs.track`: one event, written at once, on the host's hot path."""

from datetime import date, datetime, timedelta
from functools import partial
from typing import Any, NamedTuple

from asgiref.sync import sync_to_async
from django.db import DEFAULT_DB_ALIAS, IntegrityError, connections
from django.db.models import Model
from django.utils import timezone

from recframework import db
from recframework.conf import kind_weights
from recframework.core.keys import (
    MAX_KEY_LENGTH,
    clean_key,
    clean_number,
    digest,
    split_ref,
    storable,
)
from recframework.core.kinds import PASSIVE
from recframework.db import bulk
from recframework.hosts import addresses, identity, registry
from recframework.hosts.failsoft import failsoft, later, logger
from recframework.hosts.following import followed
from recframework.hosts.products import by_primary_key, item_ref
from recframework.ingest import duplicates, events, privacy
from recframework.ingest.catalogs import synced_ids
from recframework.ingest.events import Event
from recframework.models import Control, Erasure, Interaction, Item, Visitor

DOING = "recording an interaction"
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
    """Record that a request's visitor, a user, a customer or an imported key did something.

    Says whether it was stored, or will be when the site's transaction commits. A mistake in the
    call raises; any other failure is logged.
    """
    ref = None if item is None else by_primary_key(item_ref(item))
    event = _validated(ref, kind, value, query, basket, at, amount)
    request = who if identity.is_request(who) else None
    person = None if request else identity.identify(who)
    with failsoft(DOING):
        if request is not None:
            person = followed(request, kind)
        if (person or (event.basket and request is None)) and (ref or event.query):
            report = TrackedEvent(
                event._replace(person=person), ref, item, request, live=at is None
            )
            if not (db.in_transaction() or db.in_transaction(DEFAULT_DB_ALIAS)):
                return report.store()
            later(DOING, report.store)
            return report.look_up().is_wanted(ref)
    return False


atrack = sync_to_async(track)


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


class Lookup(NamedTuple):
    """What one query says about a report."""

    item_id: int | None
    visitor_id: int | None
    opted_out: bool
    unwanted: bool  # recording is off, or it is an erased person's past
    reloaded: int | None  # the same view or search, not long ago

    def is_wanted(self, ref: str | None) -> bool:
        """A product of the site's own that we do not know yet will be synced."""
        exists = self.item_id or not ref or split_ref(ref)[0] or synced_ids({ref})
        return bool(exists) and not (self.opted_out or self.unwanted or self.reloaded)


class TrackedEvent:
    """A tracked event on its way into the database."""

    def __init__(self, event: Event, ref: str | None, item: Any, request: Any, live: bool) -> None:
        assert isinstance(event.at, datetime)
        self.event, self.ref, self.request, self.at = event, ref, request, event.at
        self.who = event.person.digest if event.person else None
        self.item_digest = _keyed_digest(item, ref)
        self.key = self.earlier = None
        if live and event.kind in PASSIVE:
            # Reloads in one period share a digest; the period before is looked up.
            period = int(event.at.timestamp() / RELOAD.total_seconds())
            deed = partial(digest, self.who, ref, event.kind, event.query)
            self.key, self.earlier = deed(period), deed(period - 1)

    def look_up(self) -> Lookup:
        who, adapt = self.who, bulk.adapted
        item = [self.ref and digest(self.ref), self.item_digest]
        reloads = [self.key, self.earlier, adapt(self.at - RELOAD)]
        with connections[db.alias()].cursor() as cursor:
            cursor.execute(_LOOKUP, [*item, who, who, who, adapt(self.at), *reloads])
            return Lookup(*cursor.fetchone())

    def store(self) -> bool:
        try:
            return self._store()
        except IntegrityError:  # the person or the item was deleted this instant
            if connections[db.alias()].in_atomic_block:
                raise
            return self._store()

    def _store(self) -> bool:
        event, ref, known = self.event, self.ref, self.look_up()
        is_synced = event.kind in registry.synced_kinds()
        is_order = is_synced and event.basket and self.request is not None
        if known.unwanted or (known.opted_out and not is_order):
            return False
        if known.reloaded:  # it counts once, but is their latest again
            Interaction.reports.filter(pk=known.reloaded).update(at=self.at)
            return False
        item_id = known.item_id
        if ref and not item_id and not (item_id := synced_ids({ref}).get(ref)):
            logger.warning("An interaction was dropped: no item is known as %r", ref)
            return False
        key = self.key or events.event_digest(event._replace(item_id=item_id), self.who)
        visitor_id = known.visitor_id or self._new_visitor()
        origin = Interaction.TRACKED if self.request is None else Interaction.BROWSER
        details = event.value, event.amount, event.query, event.basket
        row = (key, visitor_id, item_id, event.kind, bulk.adapted(self.at), *details, origin)
        if known.opted_out:
            _disown(row)
            return False
        stored = bulk.insert(Interaction, events.COLUMNS, [row])
        if stored and is_synced:
            duplicates.link([key])
        return bool(stored)

    def _new_visitor(self) -> int | None:
        if not (person := self.event.person):
            return None
        visitor_id = events.visitor_ids({person.digest: person})[person.digest]
        if self.request is not None and person.kind == identity.ANONYMOUS:
            network, relayed = addresses.network(self.request)
            Visitor.objects.filter(pk=visitor_id).update(handle=network, relayed=relayed)
        return visitor_id


def _keyed_digest(item: Any, ref: str | None) -> int | None:
    """What a product's Item must be if its Catalog has a key: a reload may have moved it to another
    primary key. Zero where only the site's table can tell."""
    label, object_id = split_ref(ref or "")
    if not (catalog := registry.catalogs.get(label)) or not catalog.key:
        return None
    at_hand = isinstance(item, Model) and isinstance(item, catalog.model)
    return digest(label, catalog.key_of(item)) if at_hand and str(item.pk) == object_id else 0


def _disown(row: tuple[Any, ...]) -> None:
    """Someone who has opted out ordered as a guest. Only this report says whose order that was."""
    with db.atomic():
        bulk.insert(Interaction, events.COLUMNS, [row])
        duplicates.link(row[:1])
        report = Interaction.reports.filter(digest=row[0])
        privacy.erase_orders(privacy.placed_by(report))
        report.delete()


_ITEM, _VISITOR, _ERASURE, _INTERACTION, _CONTROL = (
    model._meta.db_table for model in (Item, Visitor, Erasure, Interaction, Control)
)
_LOOKUP = f"""SELECT
    (SELECT id FROM {_ITEM} WHERE ref_digest = %s AND digest = COALESCE(%s, digest)
        ORDER BY retired, id DESC LIMIT 1),
    (SELECT id FROM {_VISITOR} WHERE digest = %s
        AND (kind <> '{identity.ANONYMOUS}' OR handle IS NOT NULL OR opted_out)),
    EXISTS (SELECT 1 FROM {_VISITOR} WHERE digest = %s AND opted_out),
    EXISTS (SELECT 1 FROM {_CONTROL} WHERE NOT tracking)
    OR EXISTS (SELECT 1 FROM {_ERASURE} WHERE digest = %s AND at >= %s),
    (SELECT MAX(id) FROM {_INTERACTION} WHERE digest IN (%s, %s) AND at > %s)"""
