"""What `recs.recommend` and `recs.rank` make of their arguments."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.db.models import Model, QuerySet

from recframework.core.goals import Goal
from recframework.core.keys import digest, split_ref
from recframework.hosts import identity, registry
from recframework.hosts.caching import keep_out_of_caches
from recframework.hosts.products import item_ref, through_keys
from recframework.models import Item, Visitor
from recframework.serving.config import Config, Slot
from recframework.serving.people import read_person
from recframework.serving.question import PersonHistory


class UnknownPlacement(LookupError):
    pass


class UnknownPerson(ValueError):
    pass


MISTAKES = (UnknownPlacement, UnknownPerson)  # the caller's, so they are not caught with ours


def slot_of(config: Config, placement: str) -> Slot:
    if (slot := config.placements.get(placement)) and slot.goal.is_served:
        return slot
    if placement in config.removed and not slot:  # by staff, so no mistake of the programmer's
        raise LookupError(
            f"The placement {placement!r} was deleted, but the site still asks for it."
        )
    known = (name for name, slot in config.placements.items() if slot.goal.is_served)
    raise UnknownPlacement(f"No placement is named {placement!r}. Known: {', '.join(known)}.")


def person_of(
    user: Any, request: Any, goal: Goal, read: Mapping[int, PersonHistory] | None = None
) -> PersonHistory | None:
    """The history of whoever a list is for, unless it has been `read` with others' already."""
    who = request if user is None else user
    known = identity.person_digest(who)
    person = (read_person(known, goal) if read is None else read.get(known)) if known else None
    # The list of someone who refuses to be followed must not be served to those who do not.
    if person or (identity.is_request(who) and not identity.may_follow(who)):
        keep_out_of_caches(request, user)
    elif isinstance(user, identity.Key) and user != "" and not may_have_imported_people():
        raise UnknownPerson(
            f"user={user!r} is taken as an imported person's key, and this site has no imported "
            "people. Pass the user or the customer itself."
        )
    elif goal.is_personal:
        keep_out_of_caches(request)  # or `cache_page` would show everyone a stranger's list
    return person


def may_have_imported_people() -> bool:
    """A site with no models of its own has no others, even before its first event."""
    return not registry.catalogs or Visitor.objects.filter(kind=identity.IMPORTED).exists()


def find_scope(
    config: Config,
    items: list[Any],
    request: Any = None,
    within: QuerySet[Any] | None = None,
    person: PersonHistory | None = None,
) -> Any:
    """The item's only scope, else the request's, else the only one in sight, else the person's."""
    scoped = [catalog for catalog in registry.catalogs.values() if catalog.scope]
    if not scoped:
        return config.scopes[0]
    among = _scopes_of(items[-1]) if items else []
    if len(among) == 1:
        return among[0]
    for catalog in scoped:
        if request is not None and (scope := catalog.scope_for(request)) is not None:
            return scope if not among or str(getattr(scope, "pk", scope)) in among else among[0]
    own = person.scope if person else None
    if among:
        return own if own in among else among[0]
    if len(config.scopes) == 1 and own in (None, *config.scopes):
        return config.scopes[0]
    for catalog in scoped:
        shown = catalog.visible(catalog.objects(), request)
        if within is not None and registry.catalog_of(within.model) is catalog:
            shown = shown.filter(pk__in=within.values("pk"))
        if isinstance(catalog.scope, str) and not catalog.method(catalog.scope):
            in_sight = list(shown.order_by().values_list(catalog.scope, flat=True).distinct()[:2])
            if len(in_sight) == 1:
                return "" if in_sight[0] is None else in_sight[0]
    if own is not None:
        return own
    if items:  # an unknown item is no mistake of the programmer's, but belongs to no scope
        return ""
    raise LookupError("Several scopes are visible. Pass scope=, or define Catalog.scope_for.")


def _scopes_of(item: Any) -> list[str]:
    obj = item if isinstance(item, Model) else getattr(item, "object", item)
    [ref] = through_keys([item_ref(obj)])
    label, object_id = split_ref(ref)
    if not (catalog := registry.catalogs.get(label)):
        stored = Item.objects.filter(ref_digest=digest(ref)).first()
        return stored.scopes if stored else []
    if not isinstance(obj, catalog.model) or str(obj.pk) != object_id:  # a variant, or a key
        obj = catalog.objects().filter(pk=object_id).first()
    return catalog.scopes_of(obj) if obj and (catalog.scope or not catalog.members) else []


def many(name: str, values: Iterable[Any] | None) -> list[Any]:
    if isinstance(values, str | Model):
        raise TypeError(f"{name} takes a list, not one {type(values).__name__}.")
    return [] if values is None else list(values)


def check_number(name: str, value: Any, limit: int) -> None:
    if not isinstance(value, int) or not 0 <= value <= limit:
        raise ValueError(f"{name} must be a whole number from 0 to {limit}, not {value!r}.")


def label_of(within: Any) -> str | None:
    """The catalogue that a QuerySet is of; None for one of Items."""
    if not isinstance(within, QuerySet):
        raise TypeError(f"within takes a QuerySet, not {type(within).__name__}.")
    if within.model is Item:
        return None
    if not (catalog := registry.catalog_of(within.model)):
        raise TypeError(
            f"within is a QuerySet of {within.model._meta.label}, which has no Catalog of its own."
        )
    return catalog.label
