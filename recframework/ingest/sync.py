"""The scan that makes our tables agree with the site's, whatever the signals missed."""

from dataclasses import asdict
from typing import Any

from django.db.models import Max

from recframework import db
from recframework.conf import setting
from recframework.hosts import registry
from recframework.ingest.catalogs import retire, scan_catalog
from recframework.ingest.echoes import drop_echoed_orders, drop_echoes
from recframework.ingest.events import OWN_ORIGINS, EventWriter
from recframework.ingest.loads import recover
from recframework.ingest.privacy import erase_deleted_users
from recframework.ingest.retention import unexpired
from recframework.ingest.sources import read_events
from recframework.models import Interaction, Item


def sync_all() -> dict[str, Any]:
    """Sync every Catalog and Source. Raises `CatalogShrank` before any history is touched."""
    recover()
    return {
        "items": sync_catalogs(),
        "erased_users": erase_deleted_users(),
        "interactions": sync_sources(),
    }


def sync_catalogs() -> dict[str, dict[str, int]]:
    counts = {label: scan_catalog(catalog) for label, catalog in registry.catalogs.items()}
    retire(Item.objects.exclude(catalog__in=["", *registry.catalogs]))
    return counts


def sync_sources() -> dict[str, int]:
    stored = Interaction.objects.using(db.alias())
    # What is saved while we read is not ours to retract.
    newest = stored.aggregate(newest=Max("pk"))["newest"] or 0
    writer = EventWriter()
    for source in registry.sources.values():
        rows = unexpired(source).using(setting("SYNC_DATABASE"))
        writer.write(read_events(source, rows), source.label)
    synced = stored.exclude(origin__in=OWN_ORIGINS)
    retracted = 0
    for page in db.pages(synced.filter(pk__lte=newest), "digest"):
        seen = writer.has_seen([digest for _, digest in page])
        for gone in db.chunks(pk for (pk, _), kept in zip(page, seen, strict=True) if not kept):
            stored.filter(pk__in=gone).delete()
            retracted += len(gone)
    drop_echoes()
    drop_echoed_orders()
    return asdict(writer.counts) | {"retracted": retracted}
