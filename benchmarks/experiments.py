"""How often experiments name a winner, and how long a large report takes.

    python -m benchmarks.experiments power online_retail.csv.gz
    python -m benchmarks.experiments report     # on TEST_DATABASE_URL, or else SQLite

The shops are simulated, with the order values of Online Retail's customers.
"""

import argparse
import os
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import django
import numpy as np
import pandas as pd
from django.conf import settings
from django.core.management import call_command
from django.utils import timezone

from recframework.experiments.statistics import Sample, lifts

DAYS, EARLIER_DAYS = 60, 180
PEOPLE_FOR_EACH_ORDER = 5


def customers_orders(path: Path) -> list[np.ndarray]:
    lines = pd.read_csv(path).query("Quantity > 0 and UnitPrice > 0")
    orders = (lines.Quantity * lines.UnitPrice).groupby([lines.CustomerID, lines.InvoiceNo]).sum()
    return [own.to_numpy() for _, own in orders.groupby(level=0)]


def simulated(
    random: np.random.Generator, real: list[np.ndarray], daily: int, lift: float, shares: tuple
) -> Sample:
    """Each person spends like one real customer, and orders in proportion to how often they did.
    They enter on a day of their own, or with their first order. Arm 0 orders `lift` more often."""
    people = PEOPLE_FOR_EACH_ORDER * daily * DAYS
    sizes, values = np.array(list(map(len, real))), np.concatenate(real)
    like = random.integers(len(real), size=people)
    starts, sizes = (sizes.cumsum() - sizes)[like], sizes[like]
    arm, rate = random.choice(len(shares), people, p=shares), daily * sizes / sizes.sum()

    def orders(expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        buyer = np.arange(people).repeat(random.poisson(expected))
        return buyer, values[starts[buyer] + random.integers(sizes[buyer])]

    entered = random.integers(DAYS, size=people)
    buyer, value = orders(rate * DAYS * (1 + lift))
    np.minimum.at(entered, buyer, day := random.integers(DAYS, size=len(buyer)))
    # The other arms come as often, and then do not buy.
    kept = (arm[buyer] == 0) | (random.random(len(buyer)) < 1 / (1 + lift))
    earlier = np.bincount(*orders(rate * EARLIER_DAYS), people)
    return Sample(arm, entered, earlier, buyer[kept], day[kept], value[kept])


def first_winner(sample: Sample, arms: int) -> tuple[int | None, int]:
    """Read it every day, with only what is known by then."""
    order = np.argsort(sample.entered)
    arm, entered, earlier = (each[order] for each in (sample.arm, sample.entered, sample.earlier))
    buyer = np.argsort(order)[sample.buyer]
    for day in range(DAYS):
        known, sold = entered.searchsorted(day, "right"), sample.day <= day
        people = (arm[:known], entered[:known], earlier[:known])
        so_far = Sample(*people, buyer[sold], sample.day[sold], sample.value[sold])
        if (winner := lifts(so_far, arms, day + 1, by_revenue=True).winner) is not None:
            return winner, day + 1
    return None, DAYS


def power(path: Path) -> None:
    real, random = customers_orders(path), np.random.default_rng(0)

    def run(times: int, daily: int, lift: float, shares: tuple = (0.5, 0.5)) -> list:
        samples = (simulated(random, real, daily, lift, shares) for _ in range(times))
        return [first_winner(sample, len(shares)) for sample in samples]

    for shares in ((0.5, 0.5), (0.95, 0.05), (0.25,) * 4):
        named = sum(winner is not None for winner, _ in run(1000, 50, 0, shares))
        print(f"No effect, shares {shares}: {named} of 1,000 named a winner", flush=True)
    for daily in (20, 100, 500):
        for lift in (0.05, 0.1, 0.2, 0.4):
            days = np.array([day for winner, day in run(100, daily, lift) if winner == 0])
            found = f"{np.sum(days <= 28)}% by day 28, {len(days)}% by day {DAYS}"
            print(f"{daily} orders a day, a lift of {lift:.0%}: {found}", flush=True)


def report(folder: str, people: int = 1_000_000) -> None:
    """Everyone has viewed a product; a fifth have an order of three lines, half of them earlier."""
    from tests import settings as site

    own = {name: value for name, value in vars(site).items() if name.isupper()}
    if "TEST_DATABASE_URL" not in os.environ:
        own["DATABASES"]["default"]["NAME"] = Path(folder, "db.sqlite3")
    settings.configure(**own)
    django.setup()
    from recframework import db
    from recframework.db import bulk
    from recframework.experiments import lifecycle
    from recframework.models import Interaction, Participant, Visitor

    call_command("migrate", verbosity=0, skip_checks=True)
    experiment, now = lifecycle.plan("large", None, ["nothing"], [1, 1]), timezone.now()
    experiment.started_at, experiment.running = now - timedelta(days=DAYS), True
    experiment.save()
    ago = [bulk.adapted(now - timedelta(days=days)) for days in range(3 * DAYS)]
    digests = np.random.default_rng(0).integers(2**62, size=people + 1).tolist()
    for ids in db.chunks(range(1, people + 1), 50_000):
        with bulk.by_index(len(ids)), db.atomic():
            rows = [(n, digests[n], "imported", n, False) for n in ids]
            bulk.insert(Visitor, "id digest kind key opted_out", rows)
            rows = [
                (experiment.pk, digests[n], "imported", n, n % 2, ago[n % 30 + 30]) for n in ids
            ]
            bulk.insert(Participant, "experiment_id person_id kind key arm at", rows)
            rows = [(n, "view", ago[n % 30], None, "", "", "") for n in ids]
            rows += 3 * [
                (n, "purchase", ago[n % 29 + 90 * (n % 4 < 2)], n % 97, n, "", "") for n in ids[::5]
            ]
            bulk.insert(Interaction, "visitor_id kind at amount basket query origin", rows)
    started = time.perf_counter()
    call_command("recs_experiment", "report", "large")
    print(f"{people:,} people in {time.perf_counter() - started:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["power", "report"])
    parser.add_argument("data", type=Path, nargs="?")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        power(options.data) if options.what == "power" else report(folder)


if __name__ == "__main__":
    main()
