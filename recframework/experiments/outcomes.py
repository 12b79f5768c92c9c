"""What an experiment's people bought, read from the purchases as they stand."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from django.db.models import Case, Min, QuerySet, Sum, When
from django.db.models.functions import Coalesce
from django.utils import timezone

from recframework import db
from recframework.db.numbers import OrZero, Seconds
from recframework.experiments.statistics import Sample
from recframework.hosts import registry
from recframework.models import Experiment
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
    found = lines.annotate(moment=unnumbered).values("visitor__digest", "basket", "moment")
    found = found.annotate(seconds=Seconds(Min("when")), paid=OrZero(Sum(Reports.paid())))
    return _array(found, visitor__digest=int, seconds=float, paid=float)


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
        found = found[np.isin(found["visitor__digest"], self.people["person"])]
        buyer = self.people["person"].searchsorted(found["visitor__digest"])
        since, earlier = (
            found["seconds"] >= self.people["entered"][buyer],
            found["seconds"] < self.start,
        )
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


def _array(rows: QuerySet[Any], **types: type) -> np.ndarray:
    return np.fromiter(rows.values_list(*types).iterator(50_000), list(types.items()))
