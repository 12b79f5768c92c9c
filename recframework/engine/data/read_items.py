"""Items and attributes from the database, as arrays."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from django.db.models import Count
from django.utils import timezone

from recframework import db
from recframework.conf import setting
from recframework.core.keys import BY_PK, make_ref
from recframework.core.table import check_of
from recframework.core.words import fold
from recframework.engine.data.snapshot import ItemTable
from recframework.hosts import lookups, registry
from recframework.models import Attribute, Control, Facet, Import, Item
from recframework.sdk import Items

MAX_TEXT = 5_000  # characters of a description; the rest is seldom about the product
MAX_ATTRIBUTES = 500  # each is a column as long as the catalogue


class ItemRow(NamedTuple):
    """An Item's columns. The defaults stand for one that has been deleted."""

    pk: int
    key: str = ""
    catalog: str = ""
    object_id: str = ""
    title: str = ""
    description: str = ""
    scope: str = ""
    other_scopes: list[str] | None = None
    retired: bool = True
    available: bool = False
    created_at: datetime | None = None
    translations: dict[str, Any] | None = None


def read_items(first: Sequence[int] = ()) -> tuple[Items, ItemTable]:
    """Every item, numbered by key, so that ties break by key. Items with the ids in `first` keep
    those numbers, even if they have been deleted since."""
    pages = db.pages(Item.objects.counted(), *ItemRow._fields[1:], size=10_000)
    found = {row[0]: ItemRow(*row) for page in pages for row in page}
    rows = [found.pop(pk, ItemRow(pk)) for pk in first]
    rows += sorted(found.values(), key=lambda row: (row.key, row.catalog))
    ids, catalogs = [row.pk for row in rows], [row.catalog for row in rows]
    created, translations = [row.created_at for row in rows], [row.translations for row in rows]
    newest = max(filter(None, created), default=None)
    number, size = {pk: at for at, pk in enumerate(ids)}, len(ids)
    private, descriptions = Facet.private_names(), [row.description[:MAX_TEXT] for row in rows]
    categories: dict[str, list[list[str]]] = defaultdict(lambda: [[]] * size)
    numbers: dict[str, np.ndarray] = defaultdict(lambda: np.full(size, np.nan))
    weights = Facet.weights()
    rare = _rarest_attributes()
    for page in db.pages(Attribute.objects.all(), "item", "name", "kind", "value", "number"):
        for _, item, name, kind, value, amount in page:
            if (at := number.get(item)) is None or name in rare:
                continue
            if kind == Attribute.Kind.CATEGORY:
                categories[name][at] = [*categories[name][at], value]
            elif kind == Attribute.Kind.NUMBER and amount is not None:
                # Of several, such as the prices of variants, the lowest is the one on show.
                numbers[name][at] = np.fmin(numbers[name][at], amount)
            elif fold(name) not in private and weights.get(name, 1):
                descriptions[at] += f"\n{value[:MAX_TEXT]}"
    items = Items(
        keys=[make_ref(row.catalog, row.object_id) for row in rows],
        titles=[row.title for row in rows],
        texts=descriptions,
        categories=dict(sorted(categories.items())),
        numbers=dict(sorted(numbers.items())),
        added=np.array(
            [(newest - day).days if newest and day else 0 for day in created], np.float32
        ),
        listed=_listed(catalogs, created),
        translations=[own or {} for own in translations] if any(translations) else [],
        weights=weights,
        private=frozenset(
            private | {name for name in (*categories, *numbers) if fold(name) in private}
        ),
    )
    return items, _item_table(rows, items.keys)


def _rarest_attributes() -> set[str]:
    columns = Attribute.objects.filter(kind__in=(Attribute.Kind.CATEGORY, Attribute.Kind.NUMBER))
    uses = columns.values_list("name").annotate(items=Count("item", distinct=True))
    return {name for name, _ in uses.order_by("-items", "name")[MAX_ATTRIBUTES:]}


def _item_table(rows: list[ItemRow], refs: Sequence[str]) -> ItemTable:
    live = np.array([not row.retired for row in rows], bool)
    numbers = {refs[at]: at for at in np.flatnonzero(live).tolist()}
    members = [[numbers[ref] for ref in pair] for pair in _members() if numbers.keys() >= {*pair}]
    scopes = [[row.scope, *(row.other_scopes or ())] for row in rows]
    inherited = defaultdict(set)  # a brand with no scope of its own is wherever its products are
    for product, group in members:
        inherited[group].update(scopes[product])
    for at, row in enumerate(rows):
        if not registry.drawn_on(row.catalog, ()) and scopes[at] == [""]:
            scopes[at] = sorted(inherited[at]) or scopes[at]
            live[at] &= bool(inherited[at])
    further = [(at, scope) for at, own in enumerate(scopes) for scope in own[1:]]
    checks = (0 if r.key in (r.object_id, BY_PK + r.object_id) else check_of(r.key) for r in rows)
    return ItemTable(
        ids=np.array([row.pk for row in rows], int),
        scopes=np.array([*(own[0] for own in scopes), *(scope for _, scope in further)], str),
        shared=np.array([at for at, _ in further], int),
        members=np.array(members, int).reshape(-1, 2),
        live=live,
        offered=live & np.array([row.available for row in rows], bool),
        families=np.zeros(len(rows), int),
        checks=np.fromiter(checks, np.uint32),
    )


def _members() -> Iterator[tuple[str, str]]:
    """Each product with its brand or category, from the site's own tables."""
    for catalog in registry.catalogs.values():
        model = catalog.members and lookups.target(catalog.model, catalog.members)
        if model and (products := registry.catalog_of(model)):
            groups = catalog.model._base_manager.using(setting("SYNC_DATABASE"))
            for product, group in groups.values_list(f"{catalog.members}__pk", "pk").distinct():
                yield make_ref(products.label, product), make_ref(catalog.label, group)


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
