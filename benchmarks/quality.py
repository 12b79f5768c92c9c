"""How good the lists are on public data, on default settings, in an otherwise empty site.

python -m benchmarks.quality retail online_retail.csv.gz [--peers] [--alone] [--with als]
"""

import argparse
import time
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import django
import pandas as pd
from django.conf import settings
from django.core.management import call_command
from django.http import HttpRequest
from django.test import RequestFactory

import recframework as recs
from benchmarks.public_data import TASKS, Question, Task, figure, length

PERSONAL = ["content", "user-cf", "decision-tree", "ease", "bought-together", "bought-next"]
BASKETS = ["content", "similar-orders", "ease-orders", "bought-together"]
ALONE = {
    "for-you": [*PERSONAL, "trending", "best-sellers"],
    "others-also-bought": [*BASKETS, "trending", "best-sellers"],
    "cart": [*BASKETS, "trending", "best-sellers"],
    "similar-items": ["content"],
    "audience": ["content", "decision-tree", "activity"],
}
BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"


def open_site(folder: Path, task: Task) -> None:
    apps = ["django.contrib.auth", "django.contrib.contenttypes", "rest_framework", "recframework"]
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": folder / "site.sqlite3"}
    settings.configure(
        INSTALLED_APPS=apps, DATABASES={"default": database}, SECRET_KEY="-", TIME_ZONE="UTC"
    )
    django.setup()
    call_command("migrate", verbosity=0)
    load(folder, "items", task.items)


def load(folder: Path, what: str, table: pd.DataFrame) -> None:
    table.to_csv(path := folder / f"{what}.csv", index=False)
    call_command("recs_import", what, str(path), verbosity=0)


def by_day(history: pd.DataFrame, days: int) -> list[pd.DataFrame]:
    """All before the last so many days, and then each of those that has any events."""
    if not days:
        return [history]
    times = pd.to_datetime(history["timestamp"])
    back = (times.max() - times).dt.days.clip(upper=days)
    return [part for _, part in history.groupby(-back)]


def build(*options: str) -> None:
    started = time.perf_counter()
    call_command("recs_build", *options, verbosity=0)
    print(f"built in {time.perf_counter() - started:.0f} s", flush=True)


def new_browser() -> HttpRequest:
    from django.contrib.sessions.backends.cache import SessionStore

    request = RequestFactory().get("/", headers={"User-Agent": BROWSER})
    request.session = SessionStore()
    request.session.create()
    return request


def answer(placement: str, question: Question, strategy: str | None) -> list[str]:
    about, n = question.about, length(placement)
    name = f"{placement}-{strategy}" if strategy else placement
    if placement == "audience":
        results = recs.audience(about[0], n, strategy=strategy)
    elif placement == "sort":
        results = recs.rank(question.among, user=about[0], n=n)
    elif placement == "mid-visit":
        who = about[0] if about else new_browser()
        for item in question.fresh:
            recs.track(who, item, "purchase" if about else "view")
        results = recs.recommend("for-you", user=who, exclude=question.fresh, n=n)
    elif placement in ("for-you", "buy-again"):
        results = recs.recommend(name, user=about[0], n=n)
    else:
        results = recs.recommend(name, items=about, n=n)
    return [result.key for result in results]


def report(task: Task, alone: bool) -> dict[str, float]:
    found = {}
    for placement, questions in task.questions.items():
        for strategy in ALONE.get(placement, ()) if alone else [None]:
            figures = (figure(placement, answer(placement, q, strategy), q) for q in questions)
            found[placement] = fmean(figures)
            print(f"{placement:20}{strategy or 'default':20}{found[placement]:.4f}", flush=True)
    return found


def report_peers(task: Task, ours: dict[str, float]) -> None:
    from benchmarks.contest import Contest

    for placement, figures in Contest(task).run().items():
        for peer, best in sorted(figures.items(), key=lambda pair: -pair[1]):
            ratio = f"ours is {ours[placement] / best:.2f}x" if best else ""
            print(f"{placement:20}{peer:20}{best:.4f}  {ratio}")


def add_plugin(name: str) -> None:
    from recframework.models import Extractor, Strategy

    if not Extractor.objects.filter(name=name).update(enabled=True):
        for hybrid in Strategy.objects.filter(name__in=["for-you", "also-bought"]):
            hybrid.parts.create(strategy=Strategy.objects.get(name=name), weight=0, position=99)


def add_single_placements(task: Task) -> None:
    from recframework.models import Placement, Strategy

    for usual in Placement.objects.filter(name__in=task.questions.keys() & ALONE).exclude(
        name="audience"
    ):
        for strategy in Strategy.objects.filter(name__in=ALONE[usual.name]):
            Placement.objects.create(name=f"{usual}-{strategy}", goal=usual.goal, strategy=strategy)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("data", type=Path, help="Online Retail's file, or the others' folder")
    parser.add_argument("--peers", action="store_true", help="Then score the usual libraries")
    parser.add_argument("--alone", action="store_true", help="Then score each strategy alone")
    parser.add_argument("--with", dest="plugin", choices=["als", "embeddings"])
    parser.add_argument("--refreshed", type=int, default=0, help="Last days, taken in by refreshes")
    options = parser.parse_args()
    task = TASKS[options.task](options.data)
    with TemporaryDirectory() as folder:
        open_site(Path(folder), task)
        if options.plugin:
            add_plugin(options.plugin)
        for day, events in enumerate(by_day(task.history, options.refreshed)):
            load(Path(folder), "interactions", events)
            build(*["--refresh"] * bool(day))
        ours = report(task, alone=False)
        if options.peers:
            report_peers(task, ours)
        if options.alone:
            add_single_placements(task)
            build()
            report(task, alone=True)


if __name__ == "__main__":
    main()
