"""People and products by the names that staff know them under."""

from collections.abc import Iterable, Iterator

from django.db.models import (
    Case,
    CharField,
    Exists,
    Model,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
    TextField,
    Value,
    When,
)
from django.db.models.functions import Concat

from recframework.core.keys import digest, storable
from recframework.core.words import unaccented
from recframework.hosts import identity
from recframework.hosts.handles import tables
from recframework.hosts.people import People
from recframework.models import Attribute, Item, Visitor

ACCOUNTS_FOUND = 200
BRANDS = Attribute.objects.filter(Q(name__iexact="brand") | Q(name__iexact="vendor"))


def labelled(items: QuerySet[Item]) -> QuerySet[Item]:
    """For pickers, where a title alone may fit many products."""
    brand = Subquery(BRANDS.filter(item=OuterRef("pk")).values("value")[:1])
    then = Case(When(Exists(BRANDS.filter(item=OuterRef("pk"))), Value(", ")), default=Value(""))
    label = Concat("title", Value(" ("), brand, then, "key", Value(")"), output_field=TextField())
    return items.annotate(picker_label=label)


def search_items(items: QuerySet[Item], term: str) -> QuerySet[Item]:
    if not (term := storable(term).strip()):
        return items
    words = term.split()[:10]
    each = (Q(keywords__contains=unaccented(word)) | Q(title__icontains=word) for word in words)
    return items.filter(Q(*each) | Q(key__icontains=term))


def name_of(obj: Model) -> str:
    """A user or a customer."""
    return obj.get_username() if hasattr(obj, "get_username") else str(obj)


def name_people(visitors: Iterable[Visitor]) -> dict[int, str]:
    """By Visitor id: a user's or a customer's name, or else the kind and the key."""
    visitors = list(visitors)
    known = {
        digest(table.kind, obj.pk): name_of(obj)
        for table in tables()
        for obj in table.rows().filter(pk__in=[v.key for v in visitors if v.kind == table.kind])
    }
    return {visitor.pk: known.get(visitor.digest) or str(visitor) for visitor in visitors}


def search_people(visitors: QuerySet[Visitor], term: str) -> QuerySet[Visitor]:
    """By part of a name or an email, by a whole key, or by a guest's whole email."""
    if not (term := storable(term).strip()):
        return visitors
    digests = [person.digest for table in tables() for person in _matching(table, term)]
    digests += [identity.guest(term).digest, *(digest(kind.value, term) for kind in Visitor.Kind)]
    return visitors.filter(digest__in=digests)


def _matching(table: People, term: str) -> Iterator[identity.Person]:
    texts = (field.name for field in table.model._meta.fields if isinstance(field, CharField))
    username = getattr(table.model, "USERNAME_FIELD", None)
    matches = Q(pk__in=[])
    for name in {table.email, *(name for name in texts if "name" in name or name == username)} - {
        None
    }:
        matches |= Q(**{f"{name}__icontains": term})
    rows = table.rows().filter(matches).values_list("pk", *table.login_column)
    return (identity.of_row(table, *row) for row in rows[:ACCOUNTS_FOUND])
