"""Our build, the pipeline that a developer would write with implicit, and a build on workers."""

import time
from datetime import timedelta
from typing import Any

from django.core.management import execute_from_command_line
from django.db import transaction

from benchmarks.site.models import Pair
from recframework import tasks
from recframework.engine.jobs import runs
from recframework.models import Run
from shop_demo.shop.models import Order, OrderLine

TOP = 50


def build(*options: str) -> dict[str, Any]:
    execute_from_command_line(["manage.py", "recs_build", "-v0", *options])
    return {"stages": seconds_by_stage(Run.objects.latest("pk"))}


def order_again(most: int) -> dict[str, int]:
    """The latest orders once more, in bulk and a day later: a day's, or about so many lines."""
    newest = Order.objects.latest("placed_at").placed_at
    latest = Order.objects.filter(placed_at__gt=newest - timedelta(days=1)).order_by("-placed_at")
    lines: list[OrderLine] = []
    with transaction.atomic():
        for order in latest:
            if len(lines) < most:
                own = list(OrderLine.objects.filter(order=order))
                order.pk, order.placed_at = None, order.placed_at + timedelta(days=1)
                Order.objects.bulk_create([order])
                for line in own:
                    line.pk, line.order = None, order
                lines += own
        OrderLine.objects.bulk_create(lines)
    return {"lines": len(lines)}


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
