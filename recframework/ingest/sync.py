"""The scan that makes our tables agree with the site's, whatever the signals missed."""

from dataclasses import asdict
from typing import Any

from recframework import db
from recframework.hosts import registry
from recframework.ingest import duplicates
from recframework.ingest.accounts import sync_people
from recframework.ingest.catalogs import retire, scan_catalog
from recframework.ingest.events import EventWriter
from recframework.ingest.loads import recover
from recframework.ingest.scanning import Stored, forget_other_pages, scan
from recframework.ingest.sources import is_recording
from recframework.models import Interaction, Item


def sync_all() -> dict[str, Any]:
    """Sync catalogues, people and Sources. Each raises `MassLoss` before it removes anything."""
    recover()
    return {
        "items": sync_catalogs(),
        "erased_users": sync_people(),
        "interactions": sync_sources(),
    }


def sync_catalogs() -> dict[str, dict[str, int]]:
    counts = {label: scan_catalog(catalog) for label, catalog in registry.catalogs.items()}
    retire(Item.objects.exclude(catalog__in=["", *registry.catalogs]))
    return counts


def sync_sources() -> dict[str, int]:
    writer, gone = EventWriter(), []
    if is_recording():
        before = Stored.read()  # first: what is saved while we scan is not ours to retract
        sources = registry.sources.values()
        forget_other_pages([page for source in sources for page in scan(source, writer, before)])
        gone = before.ids[~writer.has_seen(before.digests)].tolist()
        for chunk in db.chunks(gone):
            Interaction.reports.using(db.alias()).filter(pk__in=chunk).delete()
    duplicates.link_all()
    return asdict(writer.counts) | {"retracted": len(gone)}
