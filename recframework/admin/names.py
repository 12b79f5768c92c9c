"""People by the names that staff know them under."""

from collections.abc import Iterable

from django.contrib.auth import get_user_model
from django.db.models import Q, QuerySet

from recframework.core.keys import digest, storable
from recframework.hosts import identity
from recframework.models import Visitor

ACCOUNTS_FOUND = 200


def name_people(visitors: Iterable[Visitor]) -> dict[int, str]:
    """By Visitor id: an account's user name, or else the kind and the key. One query."""
    visitors = list(visitors)
    keys = [visitor.key for visitor in visitors if visitor.kind == Visitor.Kind.USER]
    users = get_user_model()._base_manager.filter(pk__in=keys)
    known = {digest(identity.USER, user.pk): user.get_username() for user in users}
    return {visitor.pk: known.get(visitor.digest) or str(visitor) for visitor in visitors}


def search_people(visitors: QuerySet[Visitor], term: str) -> QuerySet[Visitor]:
    """By part of a user's name or email, by a whole key, or by a guest's whole email."""
    if not (term := storable(term).strip()):
        return visitors
    model = get_user_model()
    fields = {model.USERNAME_FIELD, model.get_email_field_name(), "first_name", "last_name"}
    fields &= {field.name for field in model._meta.concrete_fields if not field.is_relation}
    matches = Q(pk__in=[])
    for name in fields:
        matches |= Q(**{f"{name}__icontains": term})
    users = model._base_manager.filter(matches).values_list("pk", flat=True)[:ACCOUNTS_FOUND]
    digests = [digest(identity.USER, pk) for pk in users]
    digests += [identity.guest(term).digest, *(digest(kind.value, term) for kind in Visitor.Kind)]
    return visitors.filter(digest__in=digests)
