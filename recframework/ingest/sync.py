"""The scan that makes our tables agree with the site's, whatever the signals missed."""

from collections import Counter
from dataclasses import asdict, astuple
from typing import Any

from django.db.models import Count

from recframework import db
from recframework.hosts import registry
from recframework.ingest import duplicates, losses
from recframework.ingest.accounts import sync_people
from recframework.ingest.catalogs import retire, scan_catalog
from recframework.ingest.events import EventWriter
from recframework.ingest.loads import recover
from recframework.ingest.retention import delete_expired
from recframework.ingest.scanning import Stored, forget_other_pages, retractable, scan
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
    delete_expired()  # first, or the guard would take it for a loss
    writer = EventWriter()
    gone = _scan_sources(writer) if is_recording() else []
    for chunk in db.chunks(gone):
        Interaction.reports.filter(pk__in=chunk).delete()
    duplicates.link_all()
    return asdict(writer.counts) | {"retracted": len(gone)}


def _scan_sources(writer: EventWriter) -> list[int]:
    """Gives the events that have left their Source."""
    before = Stored.read()  # first: what is saved while we scan is not ours to retract
    known, found, pages = Counter[str](), Counter[str](), list[int]()
    for origin, kind, count in retractable().values_list("origin", "kind").annotate(Count("pk")):
        known[losses.name_of(origin, kind)] += count
    for source in registry.sources.values():
        earlier = sum(astuple(writer.counts))
        pages += scan(source, writer, before)
        found[losses.name_of(source.label, source.kind)] += sum(astuple(writer.counts)) - earlier
    forget_other_pages(pages)
    for name in sorted({*known, *found}):
        losses.check(name, found[name], known[name])
    return before.ids[~writer.has_seen(before.digests)].tolist()
