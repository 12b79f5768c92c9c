"""The scan that makes our tables agree with the site's, whatever the signals missed."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
from django.db.models import Count

from recframework import db
from recframework.db.bulk import Counts
from recframework.hosts import registry
from recframework.ingest import duplicates, losses
from recframework.ingest.accounts import sync_people
from recframework.ingest.catalogs import retire, scan_catalog
from recframework.ingest.loads import recover
from recframework.ingest.retention import delete_expired
from recframework.ingest.scanning import (
    Part,
    Scanned,
    Stored,
    forget_other_pages,
    parts_of,
    retractable,
    scan,
)
from recframework.ingest.sources import is_recording
from recframework.models import Interaction, Item


def sync_all() -> dict[str, Any]:
    """Sync catalogues, people and Sources. Each raises `MassLoss` before it removes anything."""
    return sync_before_sources() | {"interactions": sync_sources()}


def sync_before_sources() -> dict[str, Any]:
    recover()
    return {"items": sync_catalogs(), "erased_users": sync_people()}


def sync_catalogs() -> dict[str, dict[str, int]]:
    counts = {label: scan_catalog(catalog) for label, catalog in registry.catalogs.items()}
    retire(Item.objects.exclude(catalog__in=["", *registry.catalogs]))
    return counts


def sync_sources() -> dict[str, int]:
    """A build does the same, with a task for each part."""
    before = begin_scan()
    return end_scan(before, (scan(part, before) for part in parts_to_scan()) if before else ())


def begin_scan() -> Stored | None:
    """What is saved after this is not ours to retract. None while recording is off."""
    delete_expired()  # first, or the guard would take it for a loss
    if not is_recording():
        return None
    known = Counter[str]()
    for origin, kind, count in retractable().values_list("origin", "kind").annotate(Count("pk")):
        known[losses.name_of(origin, kind)] += count
    return Stored.read(dict(known))


def parts_to_scan() -> Iterator[Part]:
    return (part for source in registry.sources.values() for part in parts_of(source))


def end_scan(before: Stored | None, parts: Iterable[Scanned]) -> dict[str, int]:
    """Retract the events that no part has found."""
    counts, gone = Counter(asdict(Counts())), list[int]()
    if before:
        found, pages, missing = Counter[str](), list[int](), np.ones(len(before.ids), bool)
        for part in parts:
            counts.update(part.counts)
            found[part.table] += sum(part.counts.values())
            pages += part.pages
            missing[before.places(part.digests)] = False
        forget_other_pages(pages)
        for name in sorted({*before.sizes, *found}):
            losses.check(name, found[name], before.sizes.get(name, 0))
        gone = before.ids[missing].tolist()
    for chunk in db.chunks(gone):
        Interaction.reports.filter(pk__in=chunk).delete()
    duplicates.link_all()
    return dict(counts) | {"retracted": len(gone)}
