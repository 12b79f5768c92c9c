"""A request only queues a run for the next tick, unless the shop is small enough to wait for."""

from typing import Any

from django.db.models import QuerySet

from recframework.engine.jobs import runs
from recframework.hosts import registry
from recframework.models import Interaction, Item, Run

# A shop up to this size is built within a minute, so a request may wait for it.
SMALL_ITEMS, SMALL_EVENTS = 2_000, 50_000


def launch(run: Run) -> None:
    if is_small():
        runs.run_inline(run)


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
