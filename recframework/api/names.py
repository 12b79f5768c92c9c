"""From the keys in a request to items and people."""

from collections import defaultdict
from functools import reduce
from itertools import starmap
from operator import or_
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext as _
from rest_framework import exceptions

from recframework import db
from recframework.core.conditions import condition
from recframework.core.keys import BY_PK, make_ref
from recframework.core.words import fold
from recframework.hosts import registry
from recframework.hosts.failsoft import failsoft
from recframework.hosts.people import Users
from recframework.hosts.products import by_key
from recframework.hosts.reach import viewer
from recframework.models import Attribute, Interaction, Item
from recframework.serving.attributes import matching, mismatch
from recframework.serving.config import current


def products(
    query: dict[str, Any],
    keys: list[str],
    request: HttpRequest,
    person: Any = None,
    shown: bool = False,
) -> dict[str, Any]:
    """By key, the objects that this caller may know of or, with `shown`, be shown. The secret and
    the unknown are absent alike."""
    with failsoft("checking which products are visible"):
        if host := registry.catalogs.get(query["catalog"]):
            ids = object_ids(host.label, keys)
            whom = viewer(request if person is None else person)
            found = host.fetch(list(ids.values()), request, whom, None if shown else host.public)
            if host.scope and (scope := host.scope_for(request)) is not None:
                own = str(getattr(scope, "pk", scope))
                found = {pk: obj for pk, obj in found.items() if own in host.scopes_of(obj)}
            return {key: found[pk] for key, pk in ids.items() if pk in found}
        # An imported item that has ever sold is no secret.
        sold = Exists(Interaction.objects.filter(item=OuterRef("pk"), kind="purchase"))
        known = Q(available=True) if shown else Q(available=True) | sold
        return _imported(Item.objects.counted().filter(known, retired=False), keys)
    return {}


def _imported(items: QuerySet[Item], keys: list[str]) -> dict[str, Item]:
    """Each by its own key, or by a variant's."""
    ids = {key: item.id for key, item in by_key(keys, [""]).items()}
    known = items.in_bulk(ids.values())
    return {key: known[pk] for key, pk in ids.items() if pk in known}


def object_ids(label: str, keys: list[str]) -> dict[str, str]:
    """The primary key behind each key. What is no product's key may be a primary key itself."""
    if not (host := registry.catalogs.get(label)):
        return {key: key for key in keys}
    ids = {key: key.removeprefix(BY_PK) for key in keys}
    stable = [key for key in keys if host.key and ids[key] == key]
    for key, item in by_key(stable, [label], current().has_other_keys).items():
        # A retired product's key names nothing, and not whoever has it as a primary key.
        ids[key] = "" if item.retired else item.object_id
    return {key: object_id for key, object_id in ids.items() if object_id}


def refs(label: str, keys: list[str]) -> dict[str, str]:
    return {key: make_ref(label, pk) for key, pk in object_ids(label, keys).items()}


def selection(filters: list[tuple[str, str]]) -> QuerySet[Item]:
    """The items that meet every comparison, and have any of each attribute's values."""
    items, private = Item.objects.filter(retired=False).order_by("key"), current().private
    groups: dict[object, list[tuple[str, str]]] = defaultdict(list)
    for name, value in filters:
        if fold(name) in private or not Attribute.objects.filter(name__iexact=name).exists():
            raise exceptions.ValidationError(
                {"filter": _("No public attribute is named “%s”.") % name}
            )
        if why := mismatch(name, value):
            raise exceptions.ValidationError({"filter": why})
        compares = condition(value).is_inequality
        groups[fold(name), compares and value].append((name, value))
    for own in groups.values():
        items = items.filter(pk__in=reduce(or_, starmap(matching, own)).values("item"))
    return items


def people(field: str, keys: set[str]) -> dict[str, Any]:
    """The people that these keys name, given as `user`, `account` or `customer`."""
    if field == "user":
        return {key: key for key in keys}
    if not (table := registry.customers() if field == "customer" else Users()):
        return {}
    model = table.model
    pks = {}
    for key in keys:
        try:
            pks[key] = model._meta.pk.to_python(key)
            model._meta.pk.run_validators(pks[key])  # too large a number fails in the query
        except ValidationError:
            pks.pop(key, None)
    users: dict[Any, Any] = {}
    for chunk in db.chunks(pks.values()):
        users |= model._default_manager.in_bulk(chunk)
    return {key: users[pk] for key, pk in pks.items() if pk in users}
