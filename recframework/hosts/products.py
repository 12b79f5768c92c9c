"""Which item an object, a key or a ref names."""

from collections.abc import Collection, Iterable, Sequence
from itertools import product
from typing import Any, NamedTuple

from django.db.models import Model

from recframework import db
from recframework.core.keys import BY_PK, digest, make_ref
from recframework.db import bulk
from recframework.hosts import registry
from recframework.hosts.identity import Key
from recframework.models import Item, OtherKey


class Found(NamedTuple):
    """As much of an Item as says which it is."""

    id: int
    catalog: str
    object_id: str
    retired: bool

    @property
    def ref(self) -> str:
        return make_ref(self.catalog, self.object_id)


def item_ref(item: Any) -> str:
    """How lists name a host object, an Item, a result or an imported key."""
    if isinstance(item, Key):
        return make_ref("", item)
    if isinstance(item, Model) and not isinstance(item, Item):
        model = item.__class__  # not `type`: the object may be lazy
        if (catalog := registry.catalog_of_variant(model)) and (
            parent := getattr(item, catalog.parent_field.attname)
        ) is not None:
            return make_ref(catalog.label, parent)
        if label := labels_of(model, [item.pk]).get(item.pk, catalog and catalog.label):
            return make_ref(label, registry.catalogs[label].pk_of(item))
        raise TypeError(f"{model._meta.label} has no Catalog: register one in recommendations.py.")
    if not hasattr(item, "ref"):
        raise TypeError(f"An item is a model instance or a key, not {type(item).__name__}.")
    return item.ref


def labels_of(model: type[Model], pks: Collection[Any]) -> dict[Any, str]:
    """The Catalog of each object. Where proxies or heirs divide a table, it is the one whose
    QuerySet has the object, or else the one that had it before it was retired."""
    if not (holders := registry.catalogs_over(model)):
        return {}
    labels = dict.fromkeys(pks, holders[0].label)
    if holders[1:]:
        refs = {digest(make_ref(c.label, pk)): (pk, c.label) for c in holders for pk in pks}
        for chunk in db.chunks(refs):
            known = Item.objects.filter(ref_digest__in=chunk).values_list("ref_digest", flat=True)
            labels.update(map(refs.__getitem__, known))
        for catalog, chunk in product(reversed(holders), db.chunks(pks)):
            held = catalog.objects().filter(pk__in=chunk).values_list("pk", flat=True)
            labels |= dict.fromkeys(held, catalog.label)
    return labels


def by_key(keys: Iterable[str], labels: Sequence[str], other_keys: bool = True) -> dict[str, Found]:
    """The Item that each key names in the last of these catalogues that has it; "" stands for the
    imported items. Failing that, the one that has it as a variant's key or a former one."""
    wanted = {digest(label, key): key for key in set(keys) for label in labels}
    rows = bulk.find(Item, ", ".join(Found._fields), wanted)
    found = {key: Found(*rows[own]) for own, key in wanted.items() if own in rows}
    unknown = [own for own, key in wanted.items() if other_keys and key not in found]
    columns = [f"item__{name}" for name in Found._fields]
    for chunk in db.chunks(unknown):
        others = OtherKey.objects.filter(digest__in=chunk).values_list("digest", *columns)
        rows |= {own: item for own, *item in others}
    return found | {wanted[own]: Found(*rows[own]) for own in unknown if own in rows}


def ids_by_key(keys: Iterable[str]) -> dict[str, int]:
    """For keys from outside: a Catalog's stable key comes before an imported one."""
    return {key: item.id for key, item in by_key(keys, ["", *registry.keyed_labels()]).items()}


def through_keys(refs: list[str], other_keys: bool = True) -> list[str]:
    """The same refs, but a Catalog's key now names its object, and a variant's its product."""
    if not (bare := [ref[1:] for ref in refs if ref[0] == ":"]):
        return refs
    # A primary key names an object only where there is one catalogue, and yields to an import.
    [only] = registry.catalogs if len(registry.catalogs) == 1 else [""]
    keyed = registry.keyed_labels()
    labels = [only, ""] if only and not keyed else ["", *keyed]
    found = by_key(bare, labels, other_keys) if labels != [""] or other_keys else {}
    known = {make_ref("", key): item.ref for key, item in found.items()}
    return [known.get(ref) or by_primary_key(ref) for ref in refs]


def by_primary_key(ref: str) -> str:
    """The same ref, unless it is a key such as `pk:42` on a site with one Catalog."""
    prefix = make_ref("", BY_PK)
    if ref.startswith(prefix) and len(registry.catalogs) == 1:
        return make_ref(next(iter(registry.catalogs)), ref.removeprefix(prefix))
    return ref


def ids_by_ref(refs: Iterable[str]) -> dict[str, int]:
    """The Items that refs name. An object id may have passed from a retired Item to another."""
    wanted = {digest(ref): ref for ref in refs}
    ids: dict[str, int] = {}
    for chunk in db.chunks(wanted):
        found = Item.objects.filter(ref_digest__in=chunk)
        rows = found.order_by("-retired", "pk").values_list("ref_digest", "pk")
        ids |= {wanted[key]: pk for key, pk in rows}
    return ids
