"""The site's own rows for people: those who may be written to, and whoever a list is for."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Q

from recframework import db
from recframework.hosts import identity, lookups, registry
from recframework.hosts.caching import keep_out_of_caches
from recframework.hosts.identity import IMPORTED, USER, Person
from recframework.hosts.people import People, Users
from recframework.models import Visitor


def reachable(visitor_ids: list[int]) -> dict[int, tuple[str, Any]]:
    """The key of each of these who may be in an audience, and their customer or else their user."""
    narrow, table = identity.hook("AUDIENCE_FILTER"), registry.customers() or Users()
    found: dict[int, tuple[str, Any]] = {}
    for chunk in db.chunks(map(int, visitor_ids), db.IN_LIMIT // 2):
        visitors = Visitor.objects.filter(pk__in=chunk, opted_out=False)
        ids = {Person(*person): pk for pk, *person in visitors.values_list("pk", "kind", "key")}
        for person, obj in _rows(table, list(ids), narrow):
            if person in ids:
                found.setdefault(ids[person], (str(obj.pk), obj))
        if not narrow:  # a site that asks for consent has none from people with no account
            found |= {
                pk: (person.key, None) for person, pk in ids.items() if person.kind == IMPORTED
            }
    return found


def is_personal() -> bool:
    return any(catalog.is_personal for catalog in registry.catalogs.values())


def viewer(who: Any) -> Any:
    """Whom `Catalog.visible_to` is given for a request or any person: their customer, or else
    their user. None for a stranger, and where no Catalog asks."""
    if not is_personal():
        return None
    keep_out_of_caches(who)
    table = registry.customers() or Users()
    who = getattr(who, "user", None) if identity.is_request(who) else who
    if isinstance(who, table.model):
        return who
    person = identity.identify(who)
    return next((obj for _, obj in _rows(table, [person], None)), None) if person else None


def _rows(table: People, people: list[Person], narrow: Any) -> Iterator[tuple[Person, Any]]:
    def keys(kind: str) -> list[str]:
        return [person.key for person in people if person.kind == kind]

    rows, wanted = table.model._default_manager.all(), Q(pk__in=keys(table.kind))
    if table.user:
        rows, wanted = (
            rows.select_related(table.user),
            wanted | Q(**{f"{table.user}__pk__in": keys(USER)}),
        )
    rows = rows.filter(wanted).order_by("pk")
    for obj in narrow(rows) if narrow else rows:
        login = next(lookups.follow(obj, table.user.split("__")), None) if table.user else None
        person = identity.identify(obj)
        if person and all(getattr(each, "is_active", True) for each in (obj, login)):
            yield person, obj
