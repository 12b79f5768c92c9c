"""The one writer of items and their attributes: for catalogues, files and the API."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from django.utils import timezone

from recframework import db
from recframework.core.keys import digest, make_ref
from recframework.core.words import unaccented
from recframework.db import bulk
from recframework.db.bulk import Counts
from recframework.hosts.products import ids_by_key
from recframework.models import Attribute, Control, Item, OtherKey

ITEMS_PER_TRANSACTION = 300
CHARACTERS_PER_TRANSACTION = 1_000_000  # within MariaDB's default packet size, in any script
_COPIED = ("object_id", "scope", "title", "description", "url", "image", "available")


class Value(NamedTuple):
    """One value of an attribute; `kind` is an `Attribute.Kind`."""

    name: str
    value: str
    kind: str = "category"
    number: float | None = None


@dataclass
class ItemRecord:
    """All that is known of one item, already validated. It replaces what was stored."""

    key: str
    title: str = ""
    description: str = ""
    url: str = ""
    image: str = ""
    available: bool = True
    attributes: Sequence[Value] = ()
    scope: str = ""
    catalog: str = ""
    object_id: str = ""  # the key, unless given
    created_at: datetime | None = None  # now, unless given
    retired: bool = False
    translations: dict[str, Any] | None = None
    other_scopes: list[str] | None = None

    def __post_init__(self) -> None:
        self.object_id = self.object_id or self.key
        self.created_at = bulk.moment(self.created_at)

    @property
    def digest(self) -> int:
        return digest(self.catalog, self.key)

    @property
    def ref_digest(self) -> int:
        return digest(make_ref(self.catalog, self.object_id))

    @property
    def keywords(self) -> str:
        values = (value.value for value in self.attributes if value.kind == "category")
        return unaccented(" ".join([self.title, *values]))

    @property
    def content_hash(self) -> int:
        values = sorted({f"{v.name}\0{v.kind}\0{v.value}" for v in self.attributes})
        created = self.created_at and self.created_at.timestamp()
        values += [str(self.translations)] if self.translations else []
        values += self.other_scopes or []
        return digest(*(getattr(self, name) for name in _COPIED), created, *values)


def write_items(
    records: Iterable[ItemRecord],
    *,
    load: int | None = None,
    defer: Callable[[list[ItemRecord]], None] | None = None,
    dry_run: bool = False,
) -> Counts:
    """Add, change or bring back items in short transactions.

    New ones carry the `load` id. With `defer`, changes to stored ones go to it instead.
    """
    counts = Counts()
    now = timezone.now()  # one time for all: items that came together are equally new
    for chunk in _transactions(records):
        given = {record.digest: record for record in chunk}
        stored = bulk.find(Item, "content_hash, retired", given)
        due = {d: r for d, r in given.items() if stored.get(d) != (r.content_hash, r.retired)}
        counts.added += len(due.keys() - stored.keys())
        counts.changed += len(due.keys() & stored.keys())
        counts.unchanged += len(chunk) - len(due)
        if defer and (changes := [due.pop(d) for d in list(due) if d in stored]):
            defer(changes)
        if due and not dry_run:
            _store(due, set(stored), load, now)
    return counts


def _transactions(records: Iterable[ItemRecord]) -> Iterator[list[ItemRecord]]:
    chunk, characters = list[ItemRecord](), 0
    for record in records:
        chunk.append(record)
        texts = (
            record.description,
            str(record.translations),
            *(a.value for a in record.attributes),
        )
        characters += sum(map(len, texts))
        if len(chunk) == ITEMS_PER_TRANSACTION or characters > CHARACTERS_PER_TRANSACTION:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


def _store(due: dict[int, ItemRecord], stored: set[int], load: int | None, now: datetime) -> None:
    fields = {
        key: {name: getattr(record, name) for name in _COPIED}
        | {"ref_digest": record.ref_digest}
        | {"content_hash": record.content_hash, "retired": record.retired}
        | {"changed_at": timezone.now(), "translations": record.translations}
        | {"other_scopes": record.other_scopes, "keywords": record.keywords}
        | ({"created_at": record.created_at} if record.created_at else {})
        for key, record in due.items()
    }
    new = [
        Item(
            digest=d, catalog=r.catalog, key=r.key, load_id=load, **{"created_at": now} | fields[d]
        )
        for d, r in due.items()
        if d not in stored
    ]
    with db.atomic():
        Item.objects.bulk_create(new, ignore_conflicts=True)
        for key, (object_id,) in bulk.find(Item, "object_id", due.keys() & stored).items():
            moved = {"moved_at": timezone.now()} if object_id != due[key].object_id else {}
            Item.objects.filter(digest=key).update(**fields[key] | moved)
        ids = {key: pk for key, (pk,) in bulk.find(Item, "id", due).items()}
        Attribute.objects.filter(item__in=ids.values()).delete()
        rows = [
            (ids[key], value.name, value.value, str(value.kind), value.number)
            for key, record in due.items()
            for value in dict.fromkeys(record.attributes)
        ]
        bulk.insert(Attribute, "item_id name value kind number", rows)


def write_other_keys(owners: dict[str, str]) -> None:
    """Let each of these keys name the item that has the key beside it."""
    for chunk in db.chunks(owners):
        ids = ids_by_key(owners[key] for key in chunk)
        kept = (key for key in chunk if owners[key] in ids)  # its item may be deleted by now
        add_other_keys(
            [OtherKey(digest=digest("", k), key=k, item_id=ids[owners[k]]) for k in kept]
        )


def add_other_keys(keys: list[OtherKey]) -> None:
    if keys and not OtherKey.objects.exists():
        Control.change()  # web processes look for such keys only once there are any
    OtherKey.objects.filter(digest__in=[each.digest for each in keys]).delete()
    OtherKey.objects.bulk_create(keys, ignore_conflicts=True)
