"""Who may be written to: the people of an audience, or of an export of personal lists."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Q

from recframework import db
from recframework.hosts import identity, lookups, registry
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
