"""The scan that makes our tables agree with the site's, whatever the signals missed."""

from dataclasses import asdict
from typing import Any

from recframework import db
from recframework.hosts import registry
from recframework.ingest.catalogs import retire, scan_catalog
from recframework.ingest.echoes import drop_echoed_orders, drop_echoes
from recframework.ingest.events import EventWriter
from recframework.ingest.loads import recover
from recframework.ingest.privacy import erase_deleted_users
from recframework.ingest.scanning import Stored, forget_other_pages, scan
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
    # Read first: what is saved while we scan is not ours to retract.
    before, writer = Stored.read(), EventWriter()
    kept = [page for source in registry.sources.values() for page in scan(source, writer, before)]
    forget_other_pages(kept)
    gone = before.ids[~writer.has_seen(before.digests)].tolist()
    for chunk in db.chunks(gone):
        Interaction.objects.using(db.alias()).filter(pk__in=chunk).delete()
    drop_echoes()
    drop_echoed_orders()
    return asdict(writer.counts) | {"retracted": len(gone)}
