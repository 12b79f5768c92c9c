"""The store that pages read: our tables, and the host's through `visible`."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from django.db.models import QuerySet

from recframework import db
from recframework.core.keys import digest, make_ref, split_ref
from recframework.core.table import check_of
from recframework.core.words import fold
from recframework.db import placeholders
from recframework.hosts import registry
from recframework.models import Attribute, Item, Recommendation
from recframework.serving import cache
from recframework.serving.attributes import matching
from recframework.serving.config import Config, current
from recframework.serving.question import Key, Values

_ROWS = f"SELECT list_set_id, subject, data FROM {Recommendation._meta.db_table}"


def read_rows(keys: Collection[Key]) -> dict[Key, bytes]:
    if not keys:
        return {}
    sets, subjects = ({*column} for column in zip(*keys, strict=True))
    where = f"list_set_id IN ({placeholders(sets)}) AND subject IN ({placeholders(subjects)})"
    rows = db.select(f"{_ROWS} WHERE {where}", [*sets, *subjects])
    return {(list_set, subject): bytes(data) for list_set, subject, data in rows}


def objects_of(refs: Iterable[str]) -> dict[str, Any]:
    """The objects that these refs name, whether or not they are on show."""
    found: dict[str, Any] = {}
    for label, ids in _by_catalogue(refs).items():
        for chunk in db.chunks(ids):
            if catalog := registry.catalogs.get(label):
                objects = catalog.objects().filter(pk__in=catalog.pks(chunk))
                found |= {make_ref(label, obj.pk): obj for obj in objects}
            elif not label:
                found |= {item.ref: item for item in _imported(chunk)}
    return found


def _by_catalogue(refs: Iterable[str]) -> dict[str, list[str]]:
    ids = defaultdict(list)
    for label, object_id in map(split_ref, refs):
        ids[label].append(object_id)
    return ids


def _imported(keys: list[str]) -> QuerySet[Item]:
    return Item.objects.filter(ref_digest__in=[digest(make_ref("", key)) for key in keys])


class DatabaseStore:
    """Given the `published` configuration, it reads that one's public rows through the cache."""

    def __init__(
        self, request: Any, scope: str, published: Config | None = None, viewer: Any = None
    ) -> None:
        self.viewer = viewer
        self.request, self.scope, self.published = request, scope, published

    def rows(self, keys: Iterable[Key], private: Iterable[Key] = ()) -> Mapping[Key, bytes]:
        if (keys := {*keys}) and self.published:
            return cache.read_through(self.published, keys, {*private}, read_rows)
        return read_rows([*keys, *private])

    def attributes(self, refs: list[str], names: set[str]) -> Mapping[str, Values]:
        folded = [fold(name) for name in names]
        values: dict[str, Any] = defaultdict(dict)
        for chunk in db.chunks(refs, db.IN_LIMIT - 2 * len(names)):
            by_digest = {digest(ref): ref for ref in chunk}
            sql = f"""
                SELECT i.ref_digest, a.name, a.value, a.number FROM {Item._meta.db_table} i
                JOIN {Attribute._meta.db_table} a ON a.item_id = i.id
                WHERE i.ref_digest IN ({placeholders(by_digest)}) AND NOT i.retired
                    AND (a.name IN ({placeholders(names)})
                        OR LOWER(a.name) IN ({placeholders(folded)}))
            """
            rows = db.select(sql, [*by_digest, *names, *folded])
            for item, name, value, number in rows:
                values[by_digest[item]].setdefault(fold(name), []).append((fold(value), number))
        return values

    def having(self, name: str, value: str) -> list[str]:
        own = matching(name, value).order_by("item__key")
        return [make_ref(*row) for row in own.values_list("item__catalog", "item__object_id")]

    def visible(self, refs: list[str]) -> Mapping[str, Any]:
        """One query for each catalogue. The scope is checked again: it may have changed."""
        found: dict[str, Any] = {}
        for label, ids in _by_catalogue(refs).items():
            if catalog := registry.catalogs.get(label):
                for object_id, obj in catalog.fetch(ids, self.request, self.viewer).items():
                    if not catalog.scope or self.scope in catalog.scopes_of(obj):
                        found[make_ref(label, object_id)] = obj
            elif not label:
                for item in _imported(ids):
                    if item.available and not item.retired and self.scope in item.scopes:
                        found[item.ref] = item
        for ref in self.displaced(found):
            del found[ref]
        return found

    def displaced(self, objects: Mapping[str, Any]) -> list[str]:
        """The refs that the lists know as other products, since a reload has moved the keys."""
        keys = {
            ref: catalog.key_of(obj)
            for catalog in registry.catalogs.values()
            if catalog.key
            for ref, obj in objects.items()
            if isinstance(obj, catalog.model) and ref == make_ref(catalog.label, obj.pk)
        }
        if not keys or not (table := (self.published or current()).table(self, self.scope)):
            return []
        at = table.find_refs(list(keys))
        known = zip(keys, table.numbers[at].tolist(), table.checks[at].tolist(), strict=True)
        odd = {ref: number for ref, number, check in known if check not in (0, check_of(keys[ref]))}
        # The Item of a product whose key was only corrected has the new one.
        now = Item.objects.only("key").in_bulk(odd.values()) if odd else {}
        return [
            ref for ref, number in odd.items() if number not in now or now[number].key != keys[ref]
        ]
