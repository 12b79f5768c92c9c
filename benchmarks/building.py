"""Our build, the pipeline that a developer would write with implicit, and a build on workers."""

import time
from datetime import timedelta
from itertools import cycle, islice
from typing import Any

from django.core.management import call_command, execute_from_command_line
from django.db import transaction
from django.db.models import Sum
from django.db.models.functions import Length

from benchmarks.site.models import Pair
from recframework import tasks
from recframework.engine.jobs import runs
from recframework.models import Blob, Recommendation, Run
from shop_demo.shop.models import Order, OrderLine

TOP = 50


def build(*options: str) -> dict[str, Any]:
    execute_from_command_line(["manage.py", "recs_build", "-v0", *options])
    return {"stages": seconds_by_stage(Run.objects.latest("pk"))}


def order_again(most: int, days: int = 1) -> dict[str, int]:
    """The last days' orders once more, in bulk and that much later, up to about so many lines."""
    newest, span = Order.objects.latest("placed_at").placed_at, timedelta(days=days)
    latest = Order.objects.filter(placed_at__gt=newest - span).order_by("-placed_at")
    lines: list[OrderLine] = []
    with transaction.atomic():
        for order in latest:
            if len(lines) < most:
                lines += _placed_again(order, span)
        OrderLine.objects.bulk_create(lines)
    return {"lines": len(lines)}


def _placed_again(order: Order, later: timedelta) -> list[OrderLine]:
    """Store a copy of the order, and give its lines, which are yet to be stored."""
    lines = list(OrderLine.objects.filter(order=order))
    order.pk, order.placed_at = None, order.placed_at + later
    Order.objects.bulk_create([order])
    for line in lines:
        line.pk, line.order = None, order
    return lines


def refresh_often(times: int) -> dict[str, Any]:
    """Megabytes of lists and fitted state, at first and at most, with a new order each time."""

    def stored() -> float:
        sums = (
            model.objects.aggregate(size=Sum(Length("data"))) for model in (Recommendation, Blob)
        )
        return sum(each["size"] for each in sums) / 2**20

    sizes, orders = [stored()], list(Order.objects.values_list("pk", flat=True))
    for pk in islice(cycle(orders), times):
        OrderLine.objects.bulk_create(_placed_again(Order.objects.get(pk=pk), timedelta(hours=1)))
        call_command("recs_build", "--refresh", verbosity=0)
        sizes.append(stored())
    return {"built": sizes[0], "most": max(sizes), "runs": Run.objects.count()}


def seconds_by_stage(run: Run) -> dict[str, float]:
    stages: dict[str, float] = {}
    for stage, seconds in run.tasks.values_list("stage", "seconds"):
        stages[stage] = round(stages.get(stage, 0) + seconds, 1)
    return stages


def on_workers() -> dict[str, Any]:
    """Seconds from the first task to publishing."""
    run = runs.start()
    tasks.tick()
    deadline = time.monotonic() + 3 * 3600
    while run.status in Run.OPEN and time.monotonic() < deadline:
        time.sleep(1)
        run.refresh_from_db(fields=["status"])
    run.refresh_from_db()
    assert run.published_at, run.error
    assert not run.report["failed"], run.report["failed"]
    assert run.started_at
    seconds = (run.published_at - run.started_at).total_seconds()
    return {"seconds": seconds, "stages": seconds_by_stage(run)}


def with_implicit() -> None:
    """ALS for people and cosine kNN for items, with the library's defaults and every core."""
    import numpy as np
    import scipy.sparse as sp
    from implicit.als import AlternatingLeastSquares
    from implicit.nearest_neighbours import CosineRecommender
    from threadpoolctl import threadpool_limits

    lines = OrderLine.objects.filter(order__cancelled=False, order__customer__isnull=False)
    pairs = np.array(lines.values_list("order__customer", "product"))
    (users, rows), (items, columns) = (np.unique(ids, return_inverse=True) for ids in pairs.T)
    bought = sp.csr_matrix((np.ones(len(pairs)), (rows, columns)))
    with threadpool_limits(1, "blas"):  # as implicit asks: it has threads of its own
        als, knn = AlternatingLeastSquares(random_state=0), CosineRecommender(K=TOP + 1)
        als.fit(bought, show_progress=False)
        knn.fit(bought, show_progress=False)
        personal = als.recommend(np.arange(len(users)), bought, N=TOP)
        similar = knn.similar_items(np.arange(len(items)), N=TOP)
    with transaction.atomic():
        Pair.objects.all().delete()
        for kind, subjects, lists in (("user", users, personal), ("item", items, similar)):
            results = (
                Pair(kind=kind, subject=subject, product=product, score=score)
                for subject, found, scores in zip(subjects.tolist(), *lists, strict=True)
                for product, score in zip(items[found].tolist(), scores.tolist(), strict=True)
                if score > 0
            )
            Pair.objects.bulk_create(results, batch_size=5000)
