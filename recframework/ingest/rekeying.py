"""An object has a new key or Catalog: is it the same product, or has a reload reused its id?"""

from collections.abc import Collection, Iterable, Iterator
from difflib import SequenceMatcher

from django.db.models import F
from django.utils import timezone

from recframework import db
from recframework.core.keys import BY_PK, digest, make_ref
from recframework.db import bulk
from recframework.hosts import registry
from recframework.hosts.catalog import Catalog
from recframework.ingest.items import ITEMS_PER_TRANSACTION, ItemRecord, add_other_keys
from recframework.models import Control, Item, OtherKey, Rule


def following_objects(
    catalog: Catalog, records: Iterable[ItemRecord], edited: Collection[str] = ()
) -> Iterator[ItemRecord]:
    """The same records, once the Item of each product that has a new key has that key too, so that
    history and rules stay with it. `edited` are the objects that the site saved over themselves."""
    waiting: dict[str, ItemRecord] = {}  # by key, until we know where every key has gone
    changed: list[tuple[Item, ItemRecord]] = []
    live = Item.objects.filter(retired=False)
    for chunk in db.chunks(records, ITEMS_PER_TRANSACTION):
        for former in _other_proxies(catalog):
            _adopt(chunk, former, edited)
        holders = bulk.find(Item, "object_id, retired", {record.digest for record in chunk})
        moved = {r.ref_digest: r for r in chunk if holders.get(r.digest) != (r.object_id, False)}
        items = live.filter(ref_digest__in=moved).only("ref_digest", "key", "object_id", "title")
        found = [(item, moved[item.ref_digest]) for item in items]
        changed += found
        waiting |= {r.key: r for _, r in found} | {
            r.key: r for r in moved.values() if r.digest in holders
        }
        yield from (record for record in chunk if record.key not in waiting)
    same = (pair for pair in changed if _is_same(*pair, waiting.get(pair[0].key), edited))
    _rekey({record.digest: (item.pk, record.key) for item, record in same})
    yield from waiting.values()


def _other_proxies(catalog: Catalog) -> list[Catalog]:
    table = catalog.model._meta.concrete_model
    others = (other for other in registry.catalogs.values() if other.label != catalog.label)
    return [other for other in others if other.model._meta.concrete_model is table]


def _adopt(records: list[ItemRecord], former: Catalog, edited: Collection[str]) -> None:
    """Each object that has come from that Catalog brings its Item along."""
    known = bulk.find(Item, "id", [record.digest for record in records])
    new = {record.object_id: record for record in records if record.digest not in known}
    refs = [digest(make_ref(former.label, object_id)) for object_id in new]
    for item in Item.objects.filter(ref_digest__in=refs).order_by("retired", "-pk"):
        record = new.get(item.object_id)
        if not record or former.objects().filter(pk=item.object_id).exists():
            continue
        if item.key == record.key or _is_same(item, record, None, edited):
            _rename(item.pk, new.pop(item.object_id))


def rename_imported(new_keys: dict[int, str]) -> None:
    """Give imported Items, by id, keys that no other has."""
    with db.atomic():
        for pk, key in new_keys.items():
            _rename(pk, ItemRecord(key))


def _rename(pk: int, record: ItemRecord) -> None:
    names = ("catalog", "key", "object_id", "digest", "ref_digest")
    fields = {name: getattr(record, name) for name in names}
    Item.objects.filter(pk=pk).update(**fields, changed_at=timezone.now(), moved_at=timezone.now())
    if Rule.objects.exists():
        Control.change()  # web processes know a rule's products by their refs


def _is_same(
    item: Item, record: ItemRecord, heir: ItemRecord | None, edited: Collection[str]
) -> bool:
    """`heir` is the object that has the Item's key now."""
    had_no_key = item.key in (item.object_id, BY_PK + item.object_id)
    if heir and heir.title == item.title:
        return False
    if record.title == item.title or (had_no_key and not heir):
        return True
    # A reload that goes through `save()` looks like an edit too.
    is_edit = not heir and item.object_id in edited
    return (
        is_edit
        and SequenceMatcher(None, item.title.casefold(), record.title.casefold()).ratio() > 0.6
    )


def _rekey(wanted: dict[int, tuple[int, str]]) -> None:
    """Give Items their new keys, by digest, except those that another Item is keeping."""
    holders = {key: pk for key, (pk,) in bulk.find(Item, "id", wanted).items()}
    while wanted:
        leaving = {pk for pk, _ in wanted.values()}
        free = {key: new for key, new in wanted.items() if holders.get(key, new[0]) in leaving}
        if len(free) == len(wanted):
            break
        wanted = free
    if not wanted:
        return
    with db.atomic():
        for chunk in db.chunks(leaving):
            real = Item.objects.filter(pk__in=chunk).exclude(key=F("object_id"))
            add_other_keys(
                [OtherKey(item=i, digest=i.digest, key=i.key) for i in real.only("digest", "key")]
            )
        for pk in leaving & set(holders.values()):  # two products may have swapped keys
            Item.objects.filter(pk=pk).update(digest=digest("rekeying", pk))
        for new, (pk, key) in wanted.items():
            Item.objects.filter(pk=pk).update(digest=new, key=key, changed_at=timezone.now())
