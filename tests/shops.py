"""Small simulated shops, loaded through `recs_import` and built with `recs_build`."""

import csv
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from django.core.management import call_command
from django.db import transaction

import recframework as recs
from recframework.models import Placement, Strategy

TODAY = datetime(2025, 6, 30, 12, tzinfo=UTC)
RANGES = ["tea", "garden", "cycling", "baking", "camping", "painting"]


def manage(*arguments):
    call_command(*arguments, stdout=(out := StringIO()), stderr=StringIO())
    return out.getvalue()


def build(*options):
    return manage("recs_build", *options)


def load(what, rows):
    rows = list(rows)
    with TemporaryDirectory() as folder, Path(folder, "rows.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)))
        writer.writeheader()
        writer.writerows(rows)
        file.flush()
        manage("recs_import", what, file.name)


def stock(items):
    """`"a b"`, or for each key its title or its columns."""
    items = {key: key for key in items.split()} if isinstance(items, str) else items
    rows = ({"title": row} if isinstance(row, str) else row for row in items.values())
    load("items", ({"item": key, **row} for key, row in zip(items, rows, strict=True)))


def did(user, items, kind="purchase", ago=0, **columns):
    """Rows for `happen`. What is bought in one call is one order; `ago` is in days, or None."""
    items = items.split() if isinstance(items, str) else items
    row = {"user": user, "kind": kind}
    if ago is not None:
        row["timestamp"] = (TODAY - timedelta(days=ago)).isoformat()
    if kind == "purchase":
        row["basket"] = f"{user}-{ago}-{items[0]}"
    return [{"item": item, **row, **columns} for item in items]


def crowd(size, items, kind="purchase", ago=0, **columns):
    """So many people, who did this and nothing else."""
    users = (f"{items}-{kind}-{ago}-{number}"[-60:] for number in range(size))
    return [row for user in users for row in did(user, items, kind, ago, **columns)]


def happen(*rows):
    load("interactions", (row for some in rows for row in some))


def only(*names):
    """Keep just these placements, for a quicker build."""
    Placement.objects.exclude(name__in=names).delete()


def strategy(name, plugin=None, parts=(), **params):
    made = Strategy.objects.create(name=name, plugin=plugin or "hybrid", params=params)
    for position, (part, weight) in enumerate(dict(parts).items()):
        part = Strategy.objects.get(name=part)
        made.parts.create(strategy=part, weight=weight, position=position)
    return made


def place(name, goal, *fallbacks, **fields):
    """A placement named after the strategy that it shows."""
    Placement.objects.filter(name=name).delete()
    first, *others = (Strategy.objects.get(name=each) for each in (name, *fallbacks))
    placement = Placement.objects.create(name=name, goal=goal, strategy=first, **fields)
    for position, other in enumerate(others):
        placement.fallbacks.create(strategy=other, position=position)
    return placement


def edit(name, **fields):
    placement = Placement.objects.get(name=name)
    for field, value in fields.items():
        setattr(placement, field, value)
    placement.save()


def keys(placement, **question):
    return [result.key for result in recs.recommend(placement, **question)]


@contextmanager
def shared(blocker):
    """For a fixture that several tests share: what it stores is rolled back after the last."""
    with blocker.unblock(), transaction.atomic():
        yield
        transaction.set_rollback(True)


def planted(people=240, dated=True):
    """Six ranges of 22 products, each range with its own price. A person keeps to one range and
    prefers its first products; the last 8 are launched in the last days. One in five is new."""
    random = np.random.default_rng(0)
    stock(
        {
            f"{name}-{n:02}": {
                "title": f"{name} a{n % 5} b{n % 7} c{n % 11}",
                "range": name,
                "shelf": f"{name} {n % 7}",
                "price": 3 ** (at + 1),
            }
            for at, name in enumerate(RANGES)
            for n in range(22)
        }
    )
    rows, appeal = [], 1 / (np.arange(22) + 3)
    for person in range(people):
        name, new = RANGES[person % len(RANGES)], person % 5 == 4
        for ago in random.choice(10 if new else 150, 2 if new else 4, replace=False).tolist():
            chance = appeal if ago < 12 else appeal * (np.arange(22) < 14)
            picked = random.choice(22, 3 + person % 2, replace=False, p=chance / chance.sum())
            order = did(f"{name}{person}", [f"{name}-{n:02}" for n in picked], ago=ago)
            rows += order if dated else [row | {"timestamp": ""} for row in order]
    happen(rows)
