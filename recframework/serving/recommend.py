"""`recs.recommend`: the caller's arguments become a question, and its ranking becomes results."""

from collections.abc import Iterable
from typing import Any

from asgiref.sync import sync_to_async
from django.db.models import Model, QuerySet

from recframework.core.goals import Goal
from recframework.core.keys import digest, make_ref, split_ref
from recframework.failsoft import failsoft
from recframework.hosts import identity, registry
from recframework.models import Item
from recframework.models.placements import MAX_LENGTH
from recframework.serving.config import Config, current
from recframework.serving.question import Person, Question
from recframework.serving.ranking import rank
from recframework.serving.results import Results
from recframework.serving.store import DatabaseStore, read_person

MAX_OFFSET = 1000
CART_ITEMS = 100  # of a larger cart, the last so many speak for it


class UnknownPlacement(LookupError):
    pass


def recommend(
    placement: str,
    *,
    item: Any = None,
    items: Iterable[Any] | None = None,
    user: Any = None,
    request: Any = None,
    within: QuerySet[Any] | None = None,
    exclude: Iterable[Any] | None = None,
    n: int | None = None,
    offset: int = 0,
    scope: Any = None,
) -> Results:
    """Ranked results. A mistake in the call raises; any other failure gives an empty list."""
    asked = [*_many("items", items), *([] if item is None else [item])]
    refs = list(dict.fromkeys(map(identity.item_ref, asked)))
    excluded = list(map(identity.item_ref, _many("exclude", exclude)))
    _check_number("n", 1 if n is None else n, MAX_LENGTH)
    _check_number("offset", offset, MAX_OFFSET)
    label = None if within is None else _label(within)
    identity.identify(user)

    unknown = None
    with failsoft(f"showing {placement!r}"):
        config = current()
        slot = config.placements.get(placement)
        if not slot or slot.goal == Goal.AUDIENCE:
            unknown = [name for name, s in config.placements.items() if s.goal != Goal.AUDIENCE]
        elif config.widgets:
            refs, excluded = map(identity.through_stable_keys, (refs, excluded))
            person = None
            if slot.goal == Goal.PERSONAL:
                person = read_person(identity.person_digest(request if user is None else user))
            if scope is None:
                scope = find_scope(config, asked, request, within, person)
            question = Question(
                items=refs[-CART_ITEMS:],
                person=person,
                scope=str(getattr(scope, "pk", scope)),
                exclude={*excluded, *refs},
                within=None if within is None else _refs(within, label),
            )
            length = offset + (slot.placement.length if n is None else n)
            store = DatabaseStore(request, question.scope, config)
            ranking = rank(config, slot, question, store, length)
            return Results.of(ranking, placement, slot.placement.heading, offset)
    if unknown is not None:
        raise UnknownPlacement(f"No placement is named {placement!r}. Known: {', '.join(unknown)}.")
    return Results(placement)


arecommend = sync_to_async(recommend)


def find_scope(
    config: Config,
    items: list[Any],
    request: Any = None,
    within: QuerySet[Any] | None = None,
    person: Person | None = None,
) -> Any:
    """The item's scope, else the request's, else the only one in sight, else the person's."""
    scoped = [catalog for catalog in registry.catalogs.values() if catalog.scope]
    if not scoped:
        return config.scopes[0]
    if items and (scope := _scope_of(items[-1])) is not None:
        return scope
    for catalog in scoped:
        if request is not None and (scope := catalog.scope_for(request)) is not None:
            return scope
    own = person.scope if person else None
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


def _scope_of(item: Any) -> str | None:
    obj = item if isinstance(item, Model) else getattr(item, "object", item)
    [ref] = identity.through_stable_keys([identity.item_ref(obj)])
    label, object_id = split_ref(ref)
    if not (catalog := registry.catalogs.get(label)):
        return Item.objects.filter(ref_digest=digest(ref)).values_list("scope", flat=True).first()
    if not isinstance(obj, catalog.model) or str(obj.pk) != object_id:  # a variant, or a key
        obj = catalog.objects().filter(pk=object_id).first()
    return catalog.scope_of(obj) if obj else None


def _many(name: str, values: Iterable[Any] | None) -> list[Any]:
    if isinstance(values, str | Model):
        raise TypeError(f"{name} takes a list, not one {type(values).__name__}.")
    return [] if values is None else list(values)


def _check_number(name: str, value: Any, limit: int) -> None:
    if not isinstance(value, int) or not 0 <= value <= limit:
        raise ValueError(f"{name} must be a whole number from 0 to {limit}, not {value!r}.")


def _label(within: Any) -> str | None:
    """The catalogue that a QuerySet is of; None for one of Items."""
    if not isinstance(within, QuerySet):
        raise TypeError(f"within takes a QuerySet, not {type(within).__name__}.")
    if within.model is Item:
        return None
    if not (catalog := registry.catalog_of(within.model)):
        raise TypeError(
            f"within is a QuerySet of {within.model._meta.label}, which has no Catalog."
        )
    return catalog.label


def _refs(within: QuerySet[Any], label: str | None) -> dict[str, None]:
    if label is None:
        return dict.fromkeys(make_ref(*row) for row in within.values_list("catalog", "object_id"))
    return dict.fromkeys(make_ref(label, pk) for pk in within.values_list("pk", flat=True))
