"""A person's rights: to be forgotten, to be left alone, and to see what we hold."""

from collections.abc import Collection, Iterable, Iterator
from functools import partial
from typing import Any

from django.db.models import Q, QuerySet

from recframework import db
from recframework.core.lists import EVENT_LOG, FORMAT
from recframework.hosts import handles, identity, lookups, registry
from recframework.hosts.identity import ANONYMOUS, SESSION, Person
from recframework.ingest import erasures, sources
from recframework.ingest.erasures import Order
from recframework.ingest.events import visitor_ids
from recframework.models import (
    Blob,
    Click,
    Exposure,
    Interaction,
    Participant,
    Recommendation,
    Visitor,
)
from recframework.models.history import Reports


def forget(who: Any = None, *, email: str | None = None) -> None:
    """Erase a user, a customer, a request's visitor, an imported key or a guest's email.

    What they did until now is never loaded again. An opt-out stays. A failure raises.
    """
    people, orders = _people(who, email), set[Order]()
    for address in filter(None, [email, *handles.handles_of(who).emails]):
        people += handles.customers_at(address)
        orders.update(_guest_orders(address))
    db.after_commit(partial(erase, people, orders, keep_refusals=True))


def erase(
    people: list[Person], orders: Collection[Order] = (), keep_refusals: bool = False
) -> None:
    """Leave nothing but digests and a date of these people, their orders, and the browsers that
    placed those. Other orders under an address that a browser typed are not the browser's."""
    with db.atomic():
        ids = set(_visitors(people).values_list("pk", flat=True))
        own = Interaction.reports.synced().filter(visitor__in=ids)
        orders = {*orders, *_orders_of(own)}
        for reports in _reports_of(orders):
            ids.update(reports.filter(visitor__kind=ANONYMOUS).values_list("visitor", flat=True))
        visitors = locked(Visitor.objects.filter(pk__in=ids))
        orders |= placed_by(Interaction.reports.filter(visitor__in=ids))
        erasures.mark([p.digest for p in people] + [v.digest for v in visitors], ())
        erase_orders(orders)
        _participations(people).delete()
        remove(Visitor.objects.filter(pk__in=ids))
        if keep_refusals:
            _refuse([Person(v.kind, v.key) for v in visitors if v.opted_out])


def placed_by(reports: Reports) -> set[Order]:
    """The Sources' orders that these reports tell of, including any that are not synced yet."""
    orders: set[Order] = set()
    told = reports.told().exclude(basket="").values_list("basket", "same_as", "kind", "origin")
    for chunk in db.chunks(told):
        rows = Interaction.reports.synced().filter(basket__in={basket for basket, *_ in chunk})
        stored = {row[0]: row[1:] for row in rows.values_list("digest", "origin", "basket")}
        known = set(stored.values())
        for basket, same_as, kind, origin in chunk:
            if same_as in stored:
                orders.add(stored[same_as])
            elif same_as or origin == Interaction.BROWSER:
                sources = registry.sources.values()
                orders |= {(s.label, basket) for s in sources if s.kind == kind} - known
    return orders


def erase_orders(orders: Collection[Order]) -> None:
    """Delete them, with every report of them and the guests who have nothing else."""
    erasures.mark((), orders)
    drop_event_logs()
    for reports in _reports_of(orders):
        erasures.mark((), _orders_of(reports.synced()))
        found = list(reports.values_list("pk", "visitor"))
        for chunk in db.chunks(found):
            Interaction.reports.filter(pk__in=[pk for pk, _ in chunk]).delete()
            remove_empty(Visitor.objects.filter(pk__in={visitor for _, visitor in chunk}))


def drop_event_logs() -> None:
    """They hold order numbers, which lead to people. A refresh does without, and reads more."""
    Blob.objects.filter(name__startswith=f"{FORMAT}:{EVENT_LOG}").delete()


def remove(visitors: QuerySet[Visitor]) -> None:
    """Delete Visitors with their events, their places in experiments, and all their lists."""
    with db.atomic():
        found = locked(visitors)
        ids = [visitor.pk for visitor in found]
        _participations(found).delete()
        Recommendation.objects.filter(visitor_id__in=ids).delete()
        Visitor.objects.filter(pk__in=ids).delete()


def remove_empty(visitors: QuerySet[Visitor]) -> None:
    """Delete those of whom we hold nothing but a handle."""
    empty = visitors.filter(
        opted_out=False, interactions=None, clicks=None, exposures=None, participations=None
    )
    for page in db.pages(empty):
        for chunk in db.chunks(pk for (pk,) in page):
            with db.atomic():
                locked(Visitor.objects.filter(pk__in=chunk))  # one may have come back just now
                still = list(empty.filter(pk__in=chunk).values_list("pk", flat=True))
                remove(Visitor.objects.filter(pk__in=still))


def opt_out(who: Any) -> None:
    """Stop profiling a person: nothing is recorded, and nothing they did is used."""
    identity.identify(who, enrol=True)
    db.after_commit(partial(_refuse, _people(who)))


def opt_in(who: Any) -> None:
    db.after_commit(partial(_visitors(_people(who)).update, opted_out=False))


def export_person(who: Any = None, *, email: str | None = None) -> dict[str, Any]:
    """All that we have recorded of a person, ready for `json.dumps`."""
    people = _people(who, email, typed=False)
    visitors = _visitors(people + (handles.customers_at(email) if email else []))
    reports = Interaction.reports.filter(visitor__in=visitors)
    events = reports.personal().exclude(same_as__in=reports.synced().values("digest"))
    events = events.annotate(paid=Reports.paid())
    details = {name: name for name in ("kind", "value", "amount", "query", "basket")}
    clicks = Click.objects.filter(visitor__in=visitors)
    shown = Exposure.objects.filter(visitor__in=visitors)
    return {
        "identities": list(visitors.values("kind", "key", "opted_out")),
        "interactions": _rows(events, **details | {"amount": "paid"}),
        "retracted": _rows(reports.retracted(), **details),
        "clicks": _rows(clicks, placement="placement"),
        "shown": _rows(shown, placement="placement", sent="sent"),
        "experiments": [
            {
                "name": entry.experiment.name,
                "arm": entry.experiment.arms.get(position=entry.arm).name,
                "at": entry.at.isoformat(),
            }
            for entry in _participations(people)
        ],
    }


def _people(who: Any, email: str | None = None, typed: bool = True) -> list[Person]:
    """A person's handles. `typed` adds the guests at their addresses, which may be unverified."""
    own, emails = handles.handles_of(who)
    if not (own or email or identity.is_request(who)):
        raise ValueError(
            "Name a person: a saved user or customer, a request, an imported key or an email."
        )
    addresses = [*(emails if typed else ()), *([email] if email else ())]
    return [*own, *map(identity.guest, addresses)]


def _guest_orders(email: str) -> Iterator[Order]:
    """From the site's tables, since one that is not paid yet has not been synced."""
    for source in registry.sources.values():
        if source.guest and lookups.fields_along(source.model, source.guest):
            rows = sources.all_rows(source).filter(**{f"{source.guest}__iexact": email.strip()})
            yield from sources.orders_of(
                source, rows.filter(**{f"{source.user}__isnull": True}) if source.user else rows
            )


def _visitors(people: list[Person]) -> QuerySet[Visitor]:
    """With the imported sessions that they logged in to."""
    digests = [person.digest for person in people]
    own = Q(digest__in=digests) | Q(handle__in=digests, kind=SESSION)
    return Visitor.objects.filter(own)


def _participations(people: Iterable[Person | Visitor]) -> QuerySet[Participant]:
    return Participant.objects.filter(person__in=[p.digest for p in people])


def locked(visitors: QuerySet[Visitor]) -> list[Visitor]:
    """Always in one order, so that no two of our transactions wait for each other."""
    return list(visitors.order_by("pk").select_for_update())


def _refuse(people: list[Person]) -> None:
    with db.atomic():
        ids = visitor_ids({person.digest: person for person in people}).values()
        _visitors(people).update(opted_out=True)
        _participations(people).delete()
        Recommendation.objects.filter(visitor_id__in=ids).delete()


def _orders_of(rows: Reports) -> set[Order]:
    orders = set()
    for origin, basket, record in rows.values_list("origin", "basket", "record"):
        if basket:
            orders.add((origin, basket))
        if record and (source := registry.sources.get(origin)):
            orders.add((source.table, record))
    return orders


def _reports_of(orders: Collection[Order]) -> Iterator[Reports]:
    """The events of these orders, and the reports of them, a few at a time."""
    numbered = [order for order in orders if ":" in order[0]]
    for chunk in db.chunks(numbered, db.IN_LIMIT // 3):
        near = Interaction.reports.filter(basket__in={basket for _, basket in chunk})
        rows = list(near.synced().values_list("digest", "origin", "basket"))
        unsynced = {basket for _, basket in chunk} - {basket for *_, basket in rows}
        yield near.filter(basket__in=unsynced, origin=Interaction.BROWSER)
        for digests in db.chunks((row[0] for row in rows if row[1:] in orders), db.IN_LIMIT // 3):
            yield near.filter(Q(digest__in=digests) | Q(same_as__in=digests))


def _rows(rows: QuerySet[Any], **columns: str) -> list[dict[str, Any]]:
    columns = {"item": "item__key", "title": "item__title"} | columns
    found = rows.order_by("at", "pk").values_list("at", *columns.values())
    return [
        {"at": at and at.isoformat()} | dict(zip(columns, rest, strict=True)) for at, *rest in found
    ]
