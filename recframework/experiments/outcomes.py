"""What an experiment's people bought, read from the purchases as they stand."""

from collections.abc import Iterator
from datetime import UTC, datetime, time, timedelta
from typing import Any

import numpy as np
from django.db.models import BigIntegerField, Case, Min, OuterRef, QuerySet, Subquery, Sum, When
from django.db.models.functions import Coalesce
from django.utils import timezone

from recframework import db
from recframework.db.numbers import OrZero, Seconds
from recframework.experiments.statistics import Sample
from recframework.hosts import registry
from recframework.ingest.retention import cutoffs
from recframework.models import Experiment, Visitor
from recframework.models.history import Reports
from recframework.sales.report import purchases

DAY = 86_400
EARLIER = timedelta(days=180)  # before the start, whose spending is used to cut noise
COLUMNS = ("kind", "key", "arm", "entered", "orders", "revenue", "earlier_revenue", "clicks")


def has_amounts() -> bool:
    """Whether revenue is known, and so decides."""
    if sources := [source for source in registry.sources.values() if source.kind == "purchase"]:
        return any(source.amount for source in sources)
    return purchases().filter(amount__gt=0).exists()


def orders(since: datetime, until: datetime | None = None) -> np.ndarray:
    """The shop's orders, each once for each person who has it."""
    lines = purchases().personal().exclude(visitor=None).alias(when=Coalesce("at", "synced_at"))
    lines = lines.filter(when__gte=since, **({"when__lte": until} if until else {}))
    unnumbered = Case(When(basket="", then="when"))  # what is bought at one time is one order
    found = lines.annotate(moment=unnumbered).values("visitor", "basket", "moment")
    event = Min(Coalesce("same_as", "digest", "pk", output_field=BigIntegerField()))
    figures: dict[str, Any] = {
        "seconds": Seconds(Min("when")),
        "paid": OrZero(Sum(Reports.paid())),
        "order": event,
    }
    # Not a join, which PostgreSQL can plan as every person against every order.
    figures["person"] = Min(
        Subquery(Visitor.objects.filter(pk=OuterRef("visitor")).values("digest"))
    )
    return _array(found.annotate(**figures), person=int, order=int, seconds=float, paid=float)


def once(found: np.ndarray, preference: np.ndarray) -> np.ndarray:
    """The places of these orders, each for one person: a guest's is also their browser's."""
    places = preference.argsort(kind="stable")
    return places[np.unique(found["order"][places], return_index=True)[1]]


def is_whole(experiment: Experiment) -> bool:
    """Whether retention has left its orders."""
    cutoff, start = cutoffs().get("purchase"), experiment.started_at
    return bool(start and not (cutoff and cutoff > start))


class Outcomes:
    """People and orders are matched here: at a million people, a database may take hours to."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment, start, end = experiment, experiment.started_at, experiment.ended_at
        assert start
        self.days = ((end or timezone.now()) - start).days + 1
        # As the database gives it, which on a site without time zones is not `timestamp()`.
        row = Experiment.objects.values_list(Seconds("started_at")).get(pk=experiment.pk)
        self.start = float(row[0])
        rows = experiment.participants.annotate(entered=Seconds("at"))
        people = _array(rows, person=int, arm=int, clicks=int, entered=float)
        self.people = people[people["person"].argsort()]
        found = orders(start - EARLIER, end)
        found = found[np.isin(found["person"], self.people["person"])]
        buyer = self.people["person"].searchsorted(found["person"])
        places = once(found, self.people["entered"][buyer])
        found, buyer = found[places], buyer[places]
        # An order that has only a date counts from that day's end, in every arm alike.
        found["seconds"] += (DAY - 1) * np.isin(found["seconds"], _midnights(start, self.days))
        since = found["seconds"] >= self.people["entered"][buyer]
        earlier = found["seconds"] < self.start
        self.buyer, self.orders = buyer[since], found[since]
        self.had_bought = self._each(buyer[earlier])
        self.had_paid = self._each(buyer[earlier], found["paid"][earlier])

    def sample(self, by_revenue: bool) -> Sample:
        entered, day = (
            ((seconds - self.start) // DAY).astype(int).clip(0, self.days - 1)
            for seconds in (self.people["entered"], self.orders["seconds"])
        )
        earlier = self.had_paid if by_revenue else self.had_bought
        value = self.orders["paid"] if by_revenue else np.ones(len(day))
        return Sample(self.people["arm"], entered, earlier, self.buyer, day, value)

    def rows(self) -> Iterator[list[Any]]:
        """One for each person, under `COLUMNS`."""
        arms, known = [arm.name for arm in self.experiment.arms.all()], self.people["person"]
        amounts = (self._each(self.buyer, self.orders["paid"]), self.had_paid)
        figures = (self._each(self.buyer), *(each.round(6) for each in amounts))
        columns = ("person", "kind", "key", "arm", "at", "clicks")
        for page in db.pages(self.experiment.participants.all(), *columns, size=10_000):
            places = known.searchsorted(np.array([row[1] for row in page]))
            found = (each.take(places, mode="clip").tolist() for each in (known, *figures))
            for row, (person, *own) in zip(page, zip(*found, strict=True), strict=True):
                if row[1] == person:  # or they entered while we read
                    yield [*row[2:4], arms[row[4]], row[5], *own, row[6]]

    def _each(self, people: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(people, values, len(self.people))


def _midnights(start: datetime, days: int) -> list[float]:
    """In the site's zone and in UTC, which is how a time without a zone may come back."""
    dates = (start.date() + timedelta(days=day) for day in range(-1, days + 2))
    zones = (timezone.get_default_timezone(), UTC)
    return [datetime.combine(date, time(), zone).timestamp() for date in dates for zone in zones]


def _array(rows: QuerySet[Any], **types: type) -> np.ndarray:
    return np.fromiter(rows.values_list(*types).iterator(50_000), list(types.items()))
