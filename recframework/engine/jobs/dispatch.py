"""A request only queues a run for the next tick, unless the shop is small enough to wait for."""

from threading import Thread
from typing import Any

from django.db import connections
from django.db.models import QuerySet

from recframework import db
from recframework.engine.jobs import runs
from recframework.hosts import registry
from recframework.hosts.failsoft import failsoft
from recframework.models import Interaction, Item, Run

# A shop up to this size is built within a minute, so a web process may do it.
SMALL_ITEMS, SMALL_EVENTS = 2_000, 50_000
PATIENCE = 25.0  # seconds that a request waits for it; gunicorn kills a worker after 30


def launch(run: Run) -> None:
    def work() -> None:
        with failsoft("building in a web process"):
            runs.run_inline(Run.objects.get(pk=run.pk))
        connections.close_all()  # those of this thread

    if not is_small():
        return
    if connections[db.alias()].in_atomic_block:  # no other thread could see the run
        runs.run_inline(run)
    else:
        (thread := Thread(target=work, daemon=True)).start()
        thread.join(PATIENCE)


def is_small() -> bool:
    """The site's own tables count too: the first build has yet to sync them."""

    def exceed(limit: int, tables: list[QuerySet[Any]]) -> bool:
        return sum(rows.order_by().values("pk")[: limit + 1].count() for rows in tables) > limit

    return not (
        exceed(SMALL_ITEMS, [Item.objects.all()])
        or exceed(SMALL_EVENTS, [Interaction.objects.all()])
        or exceed(SMALL_ITEMS, [catalog.objects() for catalog in registry.catalogs.values()])
        or exceed(SMALL_EVENTS, [source.queryset() for source in registry.sources.values()])
    )
