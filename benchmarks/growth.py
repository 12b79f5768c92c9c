"""The jobs beside builds and widgets, each timed once on a shop that is built."""

import io
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client

import recframework as recs
from shop_demo.shop.models import Product

ADMIN_LISTS = ("overview", "item", "visitor", "interaction", "placement", "strategy", "run")


def measure() -> dict[str, Any]:
    """Seconds. The import comes last, because it adds the exported history as other people's."""
    run = partial(call_command, stdout=io.StringIO(), stderr=io.StringIO())
    client = Client()
    client.force_login(User.objects.create_superuser("growth"))

    def admin_lists() -> None:
        for name in ADMIN_LISTS:
            assert client.get(f"/admin/recframework/{name}/").status_code == 200

    admin_lists()  # which loads the libraries
    products = list(Product.objects.order_by("pk")[:6])
    with TemporaryDirectory() as folder:
        history, lists = Path(folder, "history.csv"), Path(folder, "lists.csv")
        jobs: dict[str, Callable[[], Any]] = {
            "Admin lists": admin_lists,
            "Export of history": partial(run, "recs_export", "interactions", history),
            "Export of lists": partial(
                run, "recs_export", "lists", lists, "--placement=similar-items"
            ),
            "First audience": lambda: recs.audience(products[0]),
            "Five more audiences": lambda: list(map(recs.audience, products[1:])),
            "Backtest": partial(run, "recs_evaluate", "others-also-bought"),
            "Import": partial(run, "recs_import", "interactions", history),
        }
        return {"jobs": {name: _seconds(job) for name, job in jobs.items()}}


def _seconds(job: Callable[[], Any]) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started
