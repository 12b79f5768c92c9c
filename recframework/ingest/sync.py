"""The scan that makes our tables agree with the site's, whatever the signals missed."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import starmap
from typing import Any

import numpy as np

from recframework import db
from recframework.db.bulk import Counts
from recframework.hosts import registry
from recframework.ingest import duplicates, losses
from recframework.ingest.accounts import sync_people
from recframework.ingest.catalogs import retire, scan_catalog
from recframework.ingest.loads import recover
from recframework.ingest.retention import delete_expired
from recframework.ingest.scanning import (
    RowRange,
    Scanned,
    Stored,
    forget_other_pages,
    parts_of,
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
    return Stored.read() if is_recording() else None


def parts_to_scan() -> Iterator[RowRange]:
    return (part for source in registry.sources.values() for part in parts_of(source))


def end_scan(before: Stored | None, parts: Iterable[Scanned]) -> dict[str, int]:
    """Retract the events that no part has found."""
    counts, gone = Counter(asdict(Counts())), list[int]()
    if before:
        found, known, missing = Counter[str](), Counter[str](), np.ones(len(before.ids), bool)
        pages: list[int] = []
        for part in parts:
            counts.update(part.counts)
            found[part.table] += sum(part.counts.values())
            known[part.table] += sum(part.counts.values()) - part.counts["added"]
            pages += part.pages
            missing[before.places(part.digests)] = False
        forget_other_pages(pages)
        gone = before.ids[missing].tolist()
        for chunk in db.chunks(gone):
            lost = Interaction.reports.filter(pk__in=chunk).values_list("origin", "kind")
            known.update(starmap(losses.name_of, lost))
        for name in sorted(known):
            losses.check(name, found[name], known[name])
    for chunk in db.chunks(gone):
        Interaction.reports.filter(pk__in=chunk).delete()
    duplicates.link_all()
    return dict(counts) | {"retracted": len(gone)}
