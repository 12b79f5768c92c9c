"""The store that pages read: our tables, and the host's through `visible`."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import timedelta
from typing import Any

from django.db import connections, router
from django.db.models import QuerySet
from django.utils import timezone

from recframework import db
from recframework.core import kinds
from recframework.core.goals import Goal
from recframework.core.keys import digest, make_ref, split_ref
from recframework.core.table import check_of
from recframework.core.words import fold
from recframework.hosts import registry
from recframework.models import Attribute, Import, Interaction, Item, Recommendation, Visitor
from recframework.serving import cache
from recframework.serving.config import Config, current
from recframework.serving.question import Event, Key, Person, Values

EVENTS = 24  # of a person, the latest that are read
OWN_EVENTS = 300  # the same, for a list of what they viewed or bought
VISIT, DAY = timedelta(hours=1), timedelta(days=1)
UNDATED = 365  # days before a person's first dated event, at which their others are put

_ROWS = f"SELECT list_set_id, subject, data FROM {Recommendation._meta.db_table}"
# As `Interaction.reports.personal()`.
_COUNTED = f"""(e.load_id IS NULL
    OR e.load_id NOT IN (SELECT id FROM {Import._meta.db_table} WHERE NOT complete))
    AND (e.same_as IS NULL OR EXISTS (SELECT 1 FROM {Interaction._meta.db_table} s
        WHERE s.digest = e.same_as AND COALESCE(s.visitor_id, 0) <> e.visitor_id))"""
# As in a build, an event with no date counts as the oldest. So does one dated in the future.
_LATEST = f"""
    SELECT e.id, e.kind, e.item_id, i.catalog, i.object_id, e.value, e.query, e.at, e.dated,
        e.visitor_id, i.scope, e.at >= %s
    FROM (
        SELECT e.id, e.kind, e.item_id, e.value, e.query, e.at, e.visitor_id,
            CASE WHEN e.at <= %s THEN 1 ELSE 0 END AS dated
        FROM {Visitor._meta.db_table} v JOIN {Interaction._meta.db_table} e ON e.visitor_id = v.id
        WHERE v.digest = %s AND NOT v.opted_out AND %s IN ('', e.kind) AND {_COUNTED}
        ORDER BY dated DESC, e.at DESC, e.id DESC LIMIT %s
    ) e LEFT JOIN {Item._meta.db_table} i ON i.id = e.item_id
    ORDER BY e.dated DESC, e.at DESC, e.id DESC
"""
_SETTLED = f"""
    SELECT e.kind, i.catalog, i.object_id
    FROM {Interaction._meta.db_table} e JOIN {Item._meta.db_table} i ON i.id = e.item_id
    WHERE e.visitor_id = %s AND e.kind IN ({",".join(["%s"] * len(kinds.settled(False)))})
        AND {_COUNTED}
"""


def marks(values: Collection[Any]) -> str:
    return ",".join(["%s"] * len(values))


def read_rows(keys: Collection[Key]) -> dict[Key, bytes]:
    if not keys:
        return {}
    sets, subjects = ({*column} for column in zip(*keys, strict=True))
    sql = f"{_ROWS} WHERE list_set_id IN ({marks(sets)}) AND subject IN ({marks(subjects)})"
    rows = db.select(Recommendation, sql, [*sets, *subjects])
    return {(list_set, subject): bytes(data) for list_set, subject, data in rows}


def read_for(goal: Goal, visitor_digest: int | None) -> Person | None:
    """As much of a person as a list for this goal needs."""
    if own := goal.traits.own:
        return read_person(visitor_digest, OWN_EVENTS, own)
    return read_person(visitor_digest) if goal.is_personal else None


def read_person(visitor_digest: int | None, most: int = EVENTS, only: str = "") -> Person | None:
    """What a person did lately, or `only` that of one kind, and all that they own or refused.
    None if we know nothing."""
    if visitor_digest is None:
        return None
    adapt = connections[router.db_for_read(Interaction)].ops.adapt_datetimefield_value
    now = timezone.now()
    given = [adapt(now - VISIT), adapt(now + DAY), visitor_digest, only, most]
    if not (rows := db.select(Interaction, _LATEST, given)):
        return None
    events, latest = [], rows[0][7]
    oldest = next(((latest - row[7]) / DAY + UNDATED for row in reversed(rows) if row[8]), 0.0)
    for pk, kind, number, catalog, object_id, value, query, at, dated, _, _, lately in rows:
        age = (latest - at) / DAY if dated else oldest
        ref = make_ref(catalog, object_id) if number else ""
        events.append(Event(pk, kind, number or 0, ref, age, value, query, dated and lately))
    settled = [(event.kind, event.ref) for event in events]
    if len(rows) == most or only:
        found = db.select(Interaction, _SETTLED, [rows[0][9], *kinds.settled(repeats=False)])
        settled = [(kind, make_ref(catalog, key)) for kind, catalog, key in found]
    return Person(
        id=rows[0][9],
        events=events,
        owned={ref for kind, ref in settled if kind in kinds.OWNED},
        refused={ref for kind, ref in settled if kind in kinds.REFUSED},
        scope=next((row[10] for row in rows if row[10] is not None), None),
    )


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

    def __init__(self, request: Any, scope: str, published: Config | None = None) -> None:
        self.request, self.scope, self.published = request, scope, published

    def rows(self, keys: Collection[Key], private: Collection[Key] = ()) -> Mapping[Key, bytes]:
        if self.published and keys:
            return cache.read_through(self.published, keys, private, read_rows)
        return read_rows([*keys, *private])

    def attributes(self, refs: list[str], names: set[str]) -> Mapping[str, Values]:
        folded = [fold(name) for name in names]
        values: dict[str, Any] = defaultdict(dict)
        for chunk in db.chunks(refs, db.IN_LIMIT - 2 * len(names)):
            by_digest = {digest(ref): ref for ref in chunk}
            sql = f"""
                SELECT i.ref_digest, a.name, a.value, a.number FROM {Item._meta.db_table} i
                JOIN {Attribute._meta.db_table} a ON a.item_id = i.id
                WHERE i.ref_digest IN ({marks(by_digest)}) AND NOT i.retired
                    AND (a.name IN ({marks(names)}) OR LOWER(a.name) IN ({marks(folded)}))
            """
            rows = db.select(Attribute, sql, [*by_digest, *names, *folded])
            for item, name, value, number in rows:
                values[by_digest[item]].setdefault(fold(name), []).append((fold(value), number))
        return values

    def having(self, name: str, value: str) -> list[str]:
        values = Attribute.objects.filter(name__iexact=name, item__retired=False)
        spelt = values.values_list("value", flat=True).distinct()
        own = values.filter(value__in=[each for each in spelt if fold(each) == fold(value)])
        rows = own.order_by("item__key").values_list("item__catalog", "item__object_id")
        return [make_ref(*row) for row in rows]

    def visible(self, refs: list[str]) -> Mapping[str, Any]:
        """One query for each catalogue. The scope is checked again: it may have changed."""
        found: dict[str, Any] = {}
        for label, ids in _by_catalogue(refs).items():
            if catalog := registry.catalogs.get(label):
                for object_id, obj in catalog.fetch(ids, self.request).items():
                    if not catalog.scope or catalog.scope_of(obj) == self.scope:
                        found[make_ref(label, object_id)] = obj
            elif not label:
                for item in _imported(ids):
                    if item.available and not item.retired and item.scope == self.scope:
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
