"""A Catalog's objects into Items."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from decimal import Decimal
from typing import Any

from django.conf import global_settings, settings
from django.db import router
from django.db.models import Model, QuerySet
from django.utils import timezone, translation

from recframework import db
from recframework.conf import setting
from recframework.core.keys import (
    BY_PK,
    MAX_KEY_LENGTH,
    MAX_NUMBER,
    digest,
    make_ref,
    split_ref,
    storable,
)
from recframework.db import bulk
from recframework.hosts import lookups, registry
from recframework.hosts.catalog import Catalog
from recframework.hosts.products import ids_by_key, ids_by_ref
from recframework.ingest import losses
from recframework.ingest.html import to_text
from recframework.ingest.items import ItemRecord, Value, write_items
from recframework.ingest.rekeying import following_objects
from recframework.models import Facet, Item

PAGE = 400
MOST_LANGUAGES = 12


@dataclass
class SavedObjects:
    """The objects of a Catalog that one transaction saved."""

    catalog: Catalog
    object_ids: set[str] = field(default_factory=set)
    edited: set[str] = field(default_factory=set)

    def add(self, object_id: str, edited: bool = False) -> None:
        self.object_ids.add(object_id)
        if edited:
            self.edited.add(object_id)

    def sync(self, using: str) -> None:
        sync_objects(self.catalog, list(self.object_ids), edited=self.edited)


def scan_catalog(catalog: Catalog) -> dict[str, int]:
    """Compare every object with its Item, and retire the Items that have none."""
    objects = catalog.objects().using(setting("SYNC_DATABASE"))
    found: dict[str, str] = {}
    counts = write_items(following_objects(catalog, _records(catalog, objects, found)))
    losses.check(catalog.label, len(found))
    live = Item.objects.filter(catalog=catalog.label, retired=False)
    before = live.count()
    stored = (row for page in db.pages(live, "key", "object_id") for row in page)
    # Look again before retiring: a replica may lag, and objects are saved while we read.
    missing = [object_id for _, key, object_id in stored if found.get(key) != object_id]
    sync_objects(catalog, missing, found)
    return asdict(counts) | {"retired": max(before - live.count(), 0)}


def sync_objects(
    catalog: Catalog,
    object_ids: list[str],
    scanned: dict[str, str] | None = None,
    edited: Collection[str] = (),
) -> None:
    """Bring these objects' Items up to date from the database that the site writes to."""
    found = scanned or {}
    objects = catalog.objects().using(router.db_for_write(catalog.model))
    for chunk in db.chunks(object_ids, PAGE):
        if catalog.key and not scanned:
            chunk += _key_holders(catalog, objects, chunk)
        records = _records(catalog, objects.filter(pk__in=catalog.pks(chunk)), found)
        write_items(following_objects(catalog, records, edited))
        refs = [digest(make_ref(catalog.label, object_id)) for object_id in chunk]
        live = Item.objects.filter(ref_digest__in=refs, retired=False)
        rows = live.values_list("pk", "key", "object_id")
        retire(live.filter(pk__in=[pk for pk, key, known in rows if found.get(key) != known]))


def synced_ids(refs: set[str], scanned: bool = False) -> dict[str, int]:
    """The Items that refs name, by object or by key, after syncing the objects that have none.
    Unless the catalogues were just `scanned`, a reload may have moved a key to another object."""
    by_key = ids_by_key(key for label, key in map(split_ref, refs) if not label)
    objects = {ref for ref in refs if split_ref(ref)[0]}
    ids = ids_by_ref(objects)
    for label, catalog in registry.catalogs.items():
        own = {ref for ref in objects if split_ref(ref)[0] == label}
        due = own if catalog.key and not scanned else own - ids.keys()
        sync_objects(catalog, [split_ref(ref)[1] for ref in due])
        ids |= ids_by_ref(due)
    return ids | {make_ref("", key): pk for key, pk in by_key.items()}


def _key_holders(catalog: Catalog, objects: QuerySet[Any], object_ids: list[str]) -> list[str]:
    """Who has these objects' keys now. Read beside them, a copy cannot take the original's Item."""
    saved = objects.prefetch_related(None).filter(pk__in=catalog.pks(object_ids))
    digests = [digest(catalog.label, catalog.key_of(obj)) for obj in saved]
    return [held for (held,) in bulk.find(Item, "object_id", digests).values()]


def retire(items: QuerySet[Item]) -> None:
    items.filter(retired=False).update(retired=True, changed_at=timezone.now())


def _records(
    catalog: Catalog, objects: QuerySet[Any], found: dict[str, str]
) -> Iterator[ItemRecord]:
    """A record for each object. `found` collects the object id that holds each key."""
    options = [
        catalog.key,
        catalog.title,
        catalog.added,
        catalog.scope,
        *catalog.text,
        *catalog.named_attributes.values(),
    ]
    related = {lookups.relations(catalog.model, o) for o in options if isinstance(o, str)}
    objects = objects.prefetch_related(*sorted(related - {""})).order_by("pk")
    page = list(objects[:PAGE])
    while page:
        private: set[str] = set()
        # The same words whoever's request saved the object.
        with translation.override(settings.LANGUAGE_CODE):
            records = [_record(catalog, obj, found, private) for obj in page]
        for language in _other_languages():
            with translation.override(language):
                for obj, record in zip(page, records, strict=True):
                    _translate(record, language, _record(catalog, obj, {}, set()))
        _keep_private(private)
        yield from records
        page = list(objects.filter(pk__gt=page[-1].pk)[:PAGE]) if len(page) == PAGE else []


def _record(catalog: Catalog, obj: Model, found: dict[str, str], private: set[str]) -> ItemRecord:
    object_id, key = str(obj.pk), catalog.key_of(obj)
    if not key or found.setdefault(key, object_id) != object_id:
        key = BY_PK + object_id  # it has no stable key, or shares one with an older object
        found[key] = object_id
    attributes: list[Value] = []
    secret = [*catalog.private, *setting("PRIVATE_ATTRIBUTES")]
    for name, lookup in catalog.named_attributes.items():
        values = [v for raw in catalog.read(obj, lookup, labels=True) for v in _values(name, raw)]
        attributes += values
        if name in secret or lookup in secret:
            private.update(value.name for value in values)
    texts = (to_text(storable(text)) for name in catalog.text for text in catalog.read(obj, name))
    scope, *other_scopes = catalog.scopes_of(obj)
    return ItemRecord(
        key=key,
        catalog=catalog.label,
        object_id=object_id,
        title=storable(catalog.one(obj, catalog.title)),
        description="\n".join(filter(None, texts)),
        attributes=attributes,
        scope=scope,
        other_scopes=other_scopes or None,
        created_at=catalog.one(obj, catalog.added),
    )


def _other_languages() -> list[str]:
    """Those that the site lists itself: Django's default is every language."""
    listed = (
        settings.LANGUAGES
        if settings.USE_I18N and settings.LANGUAGES != global_settings.LANGUAGES
        else ()
    )
    return [code for code, _ in listed if code != settings.LANGUAGE_CODE][:MOST_LANGUAGES]


def _translate(record: ItemRecord, language: str, other: ItemRecord) -> None:
    """Note how an item reads in another language, if it differs."""
    if (other.title, other.description, other.attributes) != (
        record.title,
        record.description,
        record.attributes,
    ):
        pairs = zip(record.attributes, other.attributes, strict=False)
        same_shape = [v.name for v in record.attributes] == [v.name for v in other.attributes]
        values = [[v.name, v.value, to.value] for v, to in pairs if same_shape and v.number is None]
        text = "" if other.description == record.description else other.description
        own = {"title": other.title, "text": text, "values": values}
        record.translations = (record.translations or {}) | {language: own}


def _values(name: str, raw: Any) -> Iterator[Value]:
    if isinstance(amount := getattr(raw, "amount", None), Decimal) and not isinstance(raw, Model):
        raw = amount  # money
    if isinstance(raw, Mapping):
        for inner, values in raw.items():
            for value in lookups.follow(values, []):
                yield from _values(storable(inner, MAX_KEY_LENGTH), value)
    elif isinstance(raw, bool):
        if raw:  # "Like Green Tea: organic" says more than "True"
            yield Value(name, name.replace("_", " ").strip())
    elif isinstance(raw, int | float | Decimal):
        if abs(float(raw)) <= MAX_NUMBER:
            yield Value(name, str(raw), "number", float(raw))
    elif text := storable(raw).strip():
        yield Value(name, text)


def _keep_private(names: set[str]) -> None:
    known = Facet.objects.filter(name__in=names, private=True)
    for name in names - set(known.values_list("name", flat=True)):
        Facet.objects.update_or_create(name=name, defaults={"private": True})
