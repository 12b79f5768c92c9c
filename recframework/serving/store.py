"""The store that pages read: our tables, and the host's through `visible`."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from recframework import db
from recframework.core import kinds
from recframework.core.keys import digest, make_ref, split_ref
from recframework.core.lists import RankedList
from recframework.core.words import fold
from recframework.hosts import registry
from recframework.models import Attribute, Import, Interaction, Item, Recommendation, Visitor
from recframework.serving import cache
from recframework.serving.config import Config
from recframework.serving.question import Event, Key, Person, Values

RECENT_EVENTS = 20  # that fold-in reads

_LISTS = f"SELECT list_set_id, subject, data FROM {Recommendation._meta.db_table}"
_EVENTS = f"""
    FROM {Visitor._meta.db_table} v
    JOIN {Interaction._meta.db_table} e ON e.visitor_id = v.id
    LEFT JOIN {Item._meta.db_table} i ON i.id = e.item_id
    WHERE v.digest = %s AND NOT v.opted_out AND (e.load_id IS NULL
        OR e.load_id NOT IN (SELECT id FROM {Import._meta.db_table} WHERE NOT complete))
"""


def marks(values: Collection[Any]) -> str:
    return ",".join(["%s"] * len(values))


class StoredLists(Mapping[Key, RankedList]):
    """Decodes a list when it is first read: most fallbacks never are."""

    def __init__(self, rows: dict[Key, Any]) -> None:
        self.rows = rows

    def __getitem__(self, key: Key) -> RankedList:
        if not isinstance(row := self.rows[key], RankedList):
            row = self.rows[key] = RankedList.decode(bytes(row))
        return row

    def __iter__(self) -> Iterator[Key]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)


def read_lists(keys: Collection[Key]) -> dict[Key, Any]:
    if not keys:
        return {}
    sets, subjects = ({*column} for column in zip(*keys, strict=True))
    sql = f"{_LISTS} WHERE list_set_id IN ({marks(sets)}) AND subject IN ({marks(subjects)})"
    rows = db.select(Recommendation, sql, [*sets, *subjects])
    return {(list_set, subject): data for list_set, subject, data in rows}


def read_person(visitor_digest: int | None) -> Person | None:
    """What a person did lately, and all that they own or refused. None if we know nothing."""
    if visitor_digest is None:
        return None
    columns = "e.id, e.kind, i.catalog, i.object_id, e.value, e.query, v.id, i.scope"
    sql = f"SELECT {columns} {_EVENTS} ORDER BY e.id DESC LIMIT {RECENT_EVENTS}"
    if not (rows := db.select(Interaction, sql, [visitor_digest])):
        return None
    recent = [
        Event(pk, kind, "" if catalog is None else make_ref(catalog, object_id), value, query)
        for pk, kind, catalog, object_id, value, query, _, _ in rows
    ]
    settled = [row[1:4] for row in rows]
    if len(rows) == RECENT_EVENTS:
        wanted = (*kinds.OWNED, *kinds.REFUSED)
        sql = f"SELECT e.kind, i.catalog, i.object_id {_EVENTS} AND e.kind IN ({marks(wanted)})"
        settled = db.select(Interaction, sql, [visitor_digest, *wanted])
    return Person(
        id=rows[0][6],
        recent=recent,
        owned={make_ref(c, key) for kind, c, key in settled if kind in kinds.OWNED},
        refused={make_ref(c, key) for kind, c, key in settled if kind in kinds.REFUSED},
        scope=next((row[7] for row in rows if row[7] is not None), None),
    )


class DatabaseStore:
    """Given the `published` configuration, it reads that one's public lists through the cache."""

    def __init__(self, request: Any, scope: str, published: Config | None = None) -> None:
        self.request, self.scope, self.published = request, scope, published

    def lists(self, keys: Collection[Key]) -> Mapping[Key, RankedList]:
        if self.published:
            return StoredLists(cache.read_through(self.published, keys, read_lists))
        return StoredLists(read_lists(keys))

    def attributes(self, refs: list[str], names: set[str]) -> Mapping[str, Values]:
        by_digest = {digest(ref): ref for ref in refs}
        folded = [fold(name) for name in names]
        sql = f"""
            SELECT i.ref_digest, a.name, a.value, a.number FROM {Item._meta.db_table} i
            JOIN {Attribute._meta.db_table} a ON a.item_id = i.id
            WHERE i.ref_digest IN ({marks(by_digest)}) AND NOT i.retired
                AND (a.name IN ({marks(names)}) OR LOWER(a.name) IN ({marks(folded)}))
        """
        values: dict[str, Any] = defaultdict(lambda: defaultdict(list))
        for item, name, value, number in db.select(Attribute, sql, [*by_digest, *names, *folded]):
            values[by_digest[item]][fold(name)].append((fold(value), number))
        return values

    def visible(self, refs: list[str]) -> Mapping[str, Any]:
        """One query for each catalogue. The scope is checked again: it may have changed."""
        wanted = defaultdict(list)
        for label, object_id in map(split_ref, refs):
            wanted[label].append(object_id)
        found: dict[str, Any] = {}
        for label, ids in wanted.items():
            if catalog := registry.catalogs.get(label):
                for object_id, obj in catalog.fetch(ids, self.request).items():
                    if not catalog.scope or catalog.scope_of(obj) == self.scope:
                        found[make_ref(label, object_id)] = obj
            elif not label:
                digests = [digest(make_ref("", key)) for key in ids]
                for item in Item.objects.filter(ref_digest__in=digests):
                    if item.available and not item.retired and item.scope == self.scope:
                        found[item.ref] = item
        return found
