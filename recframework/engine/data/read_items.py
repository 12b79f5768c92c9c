"""Items and attributes from the database, as arrays."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

import numpy as np
from django.utils import timezone

from recframework import db
from recframework.core.keys import make_ref
from recframework.core.table import check_of
from recframework.core.words import fold
from recframework.engine.data.snapshot import Shelf
from recframework.hosts import registry
from recframework.models import Attribute, Control, Facet, Import, Item
from recframework.sdk import Items
from recframework.serving.config import private_attributes

MAX_TEXT = 5_000  # characters of a description; the rest is seldom about the product


def read_items(first: Sequence[int] = ()) -> tuple[Items, Shelf]:
    """Every item, numbered by key, so that ties break by key. Items with the ids in `first` keep
    those numbers, even if they have been deleted since."""
    columns = ("key", "catalog", "object_id", "title", "description", "scope", "retired")
    pages = db.pages(
        Item.objects.counted(), *columns, "available", "created_at", "translations", size=10_000
    )
    found = {row[0]: row for page in pages for row in page}
    rows = [found.pop(pk, (pk, "", "", "", "", "", "", True, False, None, None)) for pk in first]
    rows += sorted(found.values(), key=lambda row: row[1:3])
    (
        ids,
        keys,
        catalogs,
        object_ids,
        titles,
        texts,
        scopes,
        retired,
        available,
        created,
        translations,
    ) = zip(*rows, strict=True) if rows else [()] * 11
    newest = max(filter(None, created), default=None)
    number, size = {pk: at for at, pk in enumerate(ids)}, len(ids)
    private, descriptions = private_attributes(), [text[:MAX_TEXT] for text in texts]
    categories: dict[str, list[list[str]]] = defaultdict(lambda: [[] for _ in range(size)])
    numbers: dict[str, np.ndarray] = defaultdict(lambda: np.full(size, np.nan))
    weights = dict(Facet.objects.exclude(weight=1).values_list("name", "weight"))
    for page in db.pages(Attribute.objects.all(), "item", "name", "kind", "value", "number"):
        for _, item, name, kind, value, amount in page:
            if (at := number.get(item)) is None:
                continue
            if kind == Attribute.Kind.CATEGORY:
                categories[name][at].append(value)
            elif kind == Attribute.Kind.NUMBER and amount is not None:
                # Of several, such as the prices of variants, the lowest is the one on show.
                numbers[name][at] = np.fmin(numbers[name][at], amount)
            elif fold(name) not in private and weights.get(name, 1):
                descriptions[at] += f"\n{value[:MAX_TEXT]}"
    items = Items(
        keys=list(map(make_ref, catalogs, object_ids)),
        titles=list(titles),
        texts=descriptions,
        categories=dict(sorted(categories.items())),
        numbers=dict(sorted(numbers.items())),
        added=np.array([(newest - day).days if day else 0 for day in created], np.float32),
        listed=_listed(catalogs, created),
        translations=[own or {} for own in translations] if any(translations) else [],
        weights=weights,
        private=frozenset(
            private | {name for name in (*categories, *numbers) if fold(name) in private}
        ),
    )
    listed = ~np.array(retired, bool)
    offered = listed & np.array(available, bool)
    pairs = zip(keys, object_ids, strict=True)
    checks = np.array(
        [0 if key in (pk, f"pk:{pk}") else check_of(key) for key, pk in pairs], np.uint32
    )
    families = np.zeros(size, int)
    return items, Shelf(
        np.array(ids, int), np.array(scopes, str), listed, offered, families, checks
    )


def _listed(catalogs: Sequence[str], created: Sequence[datetime | None]) -> np.ndarray:
    """Days since each item was listed, where the site said when, or we saw it arrive."""
    now, oldest = timezone.now(), dict[str, datetime]()
    for label, at in zip(catalogs, created, strict=True):
        oldest[label] = min(at or now, oldest.get(label, now))
    watched = Control.objects.values_list("first_read_at", flat=True).first() or now
    imported = Import.objects.order_by("pk").values_list("started_at", flat=True).first() or now
    dated = {label for label, catalog in registry.catalogs.items() if catalog.added}

    def days(label: str, at: datetime | None) -> float:
        if at is None:
            return np.nan
        is_given = label in dated or (not label and at < imported)
        return (now - at).days if is_given or at > max(watched, oldest[label]) else np.nan

    return np.array(list(map(days, catalogs, created)), np.float32)
