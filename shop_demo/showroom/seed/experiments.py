"""One experiment to read and one to start."""

from datetime import timedelta

import numpy as np
from django.utils import timezone

from recframework.experiments import lifecycle
from recframework.experiments.report import ExperimentReport
from recframework.experiments.statistics import Sample
from recframework.models import Placement

FINISHED, PLANNED = "simulated-cart-holdout", "for-you-against-content"
PEOPLE, DAYS, BUYING, EFFECT = 80_000, 42, 0.12, 0.15
SIMULATED = (
    f"Simulated: these {PEOPLE:,} people do not exist, and those who saw the widget were made to "
    f"order {EFFECT:.0%} more often. It shows how to read a report, and proves nothing."
)


def create_experiments() -> None:
    cart, for_you = (Placement.objects.get(name=name) for name in ("cart", "for-you"))
    finished = lifecycle.plan(FINISHED, cart, ["nothing"], note=SIMULATED)
    random = np.random.default_rng(0)
    arm, entered = random.integers(2, size=PEOPLE), random.integers(DAYS, size=PEOPLE)
    keenness = random.gamma(0.5, 2 * BUYING, PEOPLE)
    buyer = np.arange(PEOPLE).repeat(random.poisson(keenness * (1 + EFFECT * (arm == 0))))
    day = (entered[buyer] + random.poisson(1, len(buyer))).clip(max=DAYS - 1)
    paid = random.lognormal(3.7, 0.7, len(buyer)).round(2)
    sample = Sample(arm, entered, 50 * random.poisson(4 * keenness), buyer, day, paid)
    clicks = random.poisson(keenness) * (arm == 0)
    report = ExperimentReport.of_sample(list(finished.arms.all()), sample, paid, clicks, DAYS, True)
    finished.arms.update(strategy=None)
    finished.final, finished.kept = report.to_json(), report.winner or ""
    finished.ended_at = timezone.now() - timedelta(days=3)
    finished.started_at = finished.ended_at - timedelta(days=DAYS - 0.5)
    finished.save()
    note = "Does the hybrid earn more than content alone? Start it, then shop as a few people."
    lifecycle.plan(PLANNED, for_you, ["content"], note=note)
