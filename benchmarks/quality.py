"""How good the lists are on public data, on default settings, in an otherwise empty site.

python -m benchmarks.quality retail online_retail.csv.gz [--alone] [--with als]
"""

import argparse
import time
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import django
import numpy as np
from django.conf import settings
from django.core.management import call_command

import recframework as recs
from benchmarks.public_data import TASKS, Question, Task

PERSONAL = ["content", "user-cf", "decision-tree", "ease", "bought-together", "bought-next"]
BASKETS = ["content", "similar-orders", "ease-orders", "bought-together"]
ALONE = {
    "for-you": [*PERSONAL, "trending", "best-sellers"],
    "others-also-bought": [*BASKETS, "trending", "best-sellers"],
    "cart": [*BASKETS, "trending", "best-sellers"],
    "similar-items": ["content"],
    "audience": ["content", "decision-tree", "activity"],
}
DISCOUNTS = 1 / np.log2(np.arange(2, 12))


def open_site(folder: Path, task: Task) -> None:
    apps = ["django.contrib.auth", "django.contrib.contenttypes", "rest_framework", "recframework"]
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": folder / "site.sqlite3"}
    settings.configure(
        INSTALLED_APPS=apps, DATABASES={"default": database}, SECRET_KEY="-", TIME_ZONE="UTC"
    )
    django.setup()
    call_command("migrate", verbosity=0)
    for what, table in (("items", task.items), ("interactions", task.history)):
        table.to_csv(path := folder / f"{what}.csv", index=False)
        call_command("recs_import", what, str(path), verbosity=0)


def build() -> None:
    started = time.perf_counter()
    call_command("recs_build", verbosity=0)
    print(f"built in {time.perf_counter() - started:.0f} s", flush=True)


def figure(placement: str, question: Question, strategy: str | None = None) -> float:
    """Precision at 50 for an audience, and NDCG at 10 for a list."""
    about, right = question
    if placement == "audience":
        return sum(one.key in right for one in recs.audience(about[0], 50, strategy=strategy)) / 50
    name = f"{placement}-{strategy}" if strategy else placement
    asking = {"user": about[0]} if placement == "for-you" else {"items": about}
    hits = [result.key in right for result in recs.recommend(name, n=10, **asking)]
    return float(DISCOUNTS[: len(hits)] @ hits / DISCOUNTS[: len(right)].sum())


def report(task: Task, alone: bool) -> None:
    for placement, questions in task.questions.items():
        for strategy in ALONE[placement] if alone else [None]:
            mean = fmean(figure(placement, question, strategy) for question in questions)
            print(f"{placement:20}{strategy or 'default':18}{mean:.4f}", flush=True)


def add_plugin(name: str) -> None:
    from recframework.models import Extractor, Strategy

    if not Extractor.objects.filter(name=name).update(enabled=True):
        for hybrid in Strategy.objects.filter(name__in=["for-you", "also-bought"]):
            hybrid.parts.create(strategy=Strategy.objects.get(name=name), weight=0, position=99)


def add_single_placements(task: Task) -> None:
    from recframework.models import Placement, Strategy

    for usual in Placement.objects.filter(name__in=task.questions).exclude(name="audience"):
        for strategy in Strategy.objects.filter(name__in=ALONE[usual.name]):
            Placement.objects.create(name=f"{usual}-{strategy}", goal=usual.goal, strategy=strategy)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("data", type=Path, help="Online Retail's file, or the others' folder")
    parser.add_argument("--alone", action="store_true", help="Then score each strategy alone")
    parser.add_argument("--with", dest="plugin", choices=["als", "embeddings"])
    options = parser.parse_args()
    task = TASKS[options.task](options.data)
    with TemporaryDirectory() as folder:
        open_site(Path(folder), task)
        if options.plugin:
            add_plugin(options.plugin)
        build()
        report(task, alone=False)
        if options.alone:
            add_single_placements(task)
            build()
            report(task, alone=True)


if __name__ == "__main__":
    main()
