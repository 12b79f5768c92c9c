"""Links a tracked or imported report to the Source's event that it describes.

The Source's then speaks for both: it has the revenue, and when it is retracted neither counts. The
report is kept for what it adds, such as the browser that placed a guest's order.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce

from recframework import db
from recframework.db import bulk
from recframework.hosts import handles, identity, registry
from recframework.hosts.identity import IMPORTED, SESSION, USER, Person
from recframework.models import Interaction
from recframework.models.history import Reports

APART = timedelta(hours=1)  # how far apart two reports of one event may be
PAYMENT = timedelta(days=7)  # and how far, for a guest's order with the same number
AT_ONCE = db.IN_LIMIT // 4


class Report(NamedTuple):
    pk: int
    digest: int
    same_as: int | None
    origin: str
    visitor: int | None
    visitor_kind: str | None
    visitor_key: str
    item: int | None
    query: str
    kind: str
    basket: str
    value: float | None
    at: datetime | None
    when: datetime | None  # for an undated row of a Source, when we first saw it

    @property
    def deed(self) -> tuple[object, ...]:
        return self.item, self.query, self.kind


def link(digests: Iterable[int]) -> None:
    """For what was just stored, whichever party reported it."""
    if registry.sources:
        for chunk in db.chunks(digests, AT_ONCE):
            new = _read(_stored().filter(digest__in=chunk))
            told = [report for report in new if report.origin in Interaction.OWN_ORIGINS]
            rows = [report for report in new if report.origin not in Interaction.OWN_ORIGINS]
            _link(told, _near(told, _stored().synced()))
            _link(_near(rows, _stored().told()), rows)


def link_all() -> None:
    """For what a scan or an import stored, and what two processes stored in the same instant."""
    told = (
        _stored().told().exclude(origin=Interaction.IMPORTED, visitor__kind__in=(IMPORTED, SESSION))
    )
    for loose in (told.filter(same_as=None), told.retracted()):
        for page in db.pages(loose):
            for chunk in db.chunks((pk for (pk,) in page), AT_ONCE):
                reports = _read(_stored().filter(pk__in=chunk))
                _link(reports, _near(reports, _stored().synced()))


def _stored() -> Reports:
    return Interaction.reports.filter(kind__in=registry.synced_kinds())


def _read(reports: QuerySet[Interaction]) -> list[Report]:
    names = [name.replace("visitor_", "visitor__") for name in Report._fields[:-1]]
    return list(map(Report._make, reports.values_list(*names, Coalesce("at", "synced_at"))))


def _near(known: list[Report], others: QuerySet[Interaction]) -> list[Report]:
    """The others in the same baskets, or of the same people at about the same time."""
    return [report for near in _neighbourhoods(known) for report in _read(others.filter(near))]


def _neighbourhoods(known: list[Report]) -> Iterator[Q]:
    if baskets := {report.basket for report in known} - {""}:
        yield Q(basket__in=baskets)
    if people := {report.visitor for report in known} - {None}:
        yield Q(visitor__in=people, at=None)
        if times := [
            report.when for report in known if report.when and 1 < report.when.year < 9999
        ]:
            yield Q(visitor__in=people, at__range=(min(times) - APART, max(times) + APART))


def _link(reports: list[Report], rows: list[Report]) -> None:
    alike: dict[tuple[object, ...], list[Report]] = defaultdict(list)
    for row in rows:
        alike[row.deed, "basket", row.basket].append(row)
        alike[row.deed, "person", row.visitor].append(row)
    standing = bulk.find(Interaction, "id", {r.same_as for r in reports if r.same_as})
    for report in dict.fromkeys(r for r in reports if r.same_as not in standing):
        in_basket = alike.get((report.deed, "basket", report.basket), []) if report.basket else []
        own = alike.get((report.deed, "person", report.visitor), []) if report.visitor else []
        found = [row for row in own if row in in_basket]
        others = sorted(in_basket, key=lambda row: (row.visitor_kind == USER, _apart(report, row)))
        found = found or [row for row in others if _same_buyer(report, row)]
        found = found or [row for row in own if _same_time(report, row)]
        if same := next((row for row in found if row.value in (None, report.value)), None):
            Interaction.reports.filter(pk=report.pk).update(same_as=same.digest)


def _same_buyer(report: Report, row: Report) -> bool:
    """Whether an order is the one that was meant, and not another's with the same number."""
    if report.origin == Interaction.IMPORTED:
        return report.visitor == row.visitor
    is_named, has_account = report.visitor_kind in identity.NAMED, row.visitor_kind == USER
    if has_account:  # such as one that the checkout has just made
        return not is_named and _apart(report, row) <= APART
    if _apart(report, row) > PAYMENT:
        return False
    # Someone who is logged in may still check out as a guest.
    source = registry.sources.get(row.origin)
    if not (is_named and row.visitor and source and source.user):
        return True
    return report.origin == Interaction.BROWSER or bool(_addresses(report) & _addresses(row))


def _addresses(report: Report) -> set[Person]:
    person = Person(str(report.visitor_kind), report.visitor_key)
    return {person, *map(identity.guest, handles.handles_of(person).emails)}


def _apart(report: Report, row: Report) -> timedelta:
    """No time at all where either is unknown."""
    return abs(report.at - row.when) if report.at and row.when else timedelta()


def _same_time(report: Report, row: Report) -> bool:
    return _apart(report, row) <= APART if report.at and row.when else not (report.at or row.at)
