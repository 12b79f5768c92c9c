"""From the keys in a request to items and people."""

from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpRequest

from recframework import db
from recframework.core.keys import digest
from recframework.failsoft import failsoft
from recframework.hosts import registry
from recframework.hosts.people import Users
from recframework.models import Item


def visible(catalog: str, keys: list[str], request: HttpRequest) -> dict[str, Any]:
    """The objects that this caller may see. The hidden and the unknown are absent alike."""
    with failsoft("checking which products are visible"):
        if host := registry.catalogs.get(catalog):
            found = host.fetch(keys, request)
            if not host.scope or (scope := host.scope_for(request)) is None:
                return found
            own = str(getattr(scope, "pk", scope))
            return {key: obj for key, obj in found.items() if host.scope_of(obj) == own}
        items = Item.objects.counted().filter(available=True, retired=False)
        return {item.key: item for item in items.filter(digest__in=[digest("", k) for k in keys])}
    return {}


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
