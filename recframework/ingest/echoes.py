"""An echo is a tracked event that a Source reports too, with other details. The Source wins."""

from datetime import timedelta
from typing import Any

from django.db import connections

from recframework import db
from recframework.hosts import registry
from recframework.hosts.identity import ANONYMOUS
from recframework.ingest.events import OWN_ORIGINS
from recframework.models import Interaction, Visitor

APART = timedelta(hours=1)  # how far apart two reports of one event may be


def synced_kinds() -> set[str]:
    return {source.kind for source in registry.sources.values()}


def drop_echoes(*, person: int | None = None, event: int | None = None) -> int:
    """Delete the echoes of one person's digest, or one event's, or all. Says how many."""
    if not (kinds := synced_kinds()):
        return 0
    table = Interaction._meta.db_table
    only, values = "", []
    if event:
        only, values = "AND t.digest = %s", [event]
    elif person:
        only = f"AND t.visitor_id = (SELECT id FROM {Visitor._meta.db_table} WHERE digest = %s)"
        values = [person]
    # CROSS and `+ 0` make SQLite start from what was tracked, and go on by person, not by item.
    sql = f"""SELECT t.id, t.at, s.at, t.basket, s.basket FROM {table} t CROSS JOIN {table} s
        WHERE s.visitor_id = t.visitor_id AND s.item_id + 0 = t.item_id + 0 AND s.kind = t.kind
        AND t.origin = %s AND t.kind IN ({", ".join(["%s"] * len(kinds))})
        AND s.origin NOT IN (%s, %s) AND (s.value IS NULL OR s.value = t.value) {only}"""
    with connections[db.alias()].cursor() as cursor:
        cursor.execute(sql, [Interaction.TRACKED, *kinds, *OWN_ORIGINS, *values])
        pairs = cursor.fetchall()
    return _delete({pk for pk, *details in pairs if _same_occasion(*details)})


def drop_echoed_orders() -> None:
    """Delete what was tracked for one person, or for nobody, in an order that is another's."""
    stored = (
        Interaction.objects.using(db.alias()).filter(kind__in=synced_kinds()).exclude(basket="")
    )
    # An anonymous event shapes only that browser's lists, which no Source can do.
    tracked = stored.filter(origin=Interaction.TRACKED).exclude(visitor__kind=ANONYMOUS)
    line = ("item", "kind", "basket")
    candidates = {row[0]: row[1:] for page in db.pages(tracked, *line) for row in page}
    if lines := set(candidates.values()):
        synced = stored.exclude(origin__in=OWN_ORIGINS)
        lines.intersection_update(row[1:] for page in db.pages(synced, *line) for row in page)
        _delete({pk for pk, key in candidates.items() if key in lines})


def _same_occasion(tracked_at: Any, synced_at: Any, tracked_in: str, synced_in: str) -> bool:
    if tracked_in and tracked_in == synced_in:
        return True
    return not (tracked_at and synced_at) or abs(tracked_at - synced_at) <= APART


def _delete(pks: set[int]) -> int:
    for chunk in db.chunks(pks):
        Interaction.objects.filter(pk__in=chunk).delete()
    return len(pks)
