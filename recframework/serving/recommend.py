"""`recs.recommend`: the caller's arguments become a question, and its ranking becomes results."""

from collections.abc import Iterable
from typing import Any

from asgiref.sync import sync_to_async
from django.db.models import QuerySet

from recframework.core.keys import make_ref
from recframework.failsoft import failsoft
from recframework.hosts import identity
from recframework.models.placements import MAX_LENGTH, Filler
from recframework.serving import arguments, arms
from recframework.serving.arguments import check_number, label_of, many
from recframework.serving.config import current
from recframework.serving.question import Question
from recframework.serving.ranking import rank
from recframework.serving.results import Results
from recframework.serving.store import DatabaseStore

MAX_OFFSET = 1000
CART_ITEMS = 100  # of a larger cart, the last so many speak for it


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
    asked = [*many("items", items), *([] if item is None else [item])]
    objects = {identity.item_ref(each): each for each in asked}
    refs = list(objects)
    excluded = list(map(identity.item_ref, many("exclude", exclude)))
    check_number("n", 1 if n is None else n, MAX_LENGTH)
    check_number("offset", offset, MAX_OFFSET)
    label = None if within is None else label_of(within)
    identity.identify(user)

    with failsoft(f"showing {placement!r}", but=arguments.MISTAKES):
        config = current()
        slot = arms.slot_for(config, arguments.slot_of(config, placement), user, request)
        if slot.filled_by == Filler.STRATEGY:
            refs, excluded = map(identity.through_stable_keys, (refs, excluded))
            person = None
            if slot.goal.is_personal:
                person = arguments.person_of(user, request, slot.goal)
            elif (user is not None or (items is not None and request)) and (
                own := arguments.person_of(user, request)
            ):
                excluded += own.refused  # a cart is one person's, unlike a product's page
            if scope is None:
                scope = arguments.find_scope(config, asked, request, within, person)
            store = DatabaseStore(request, str(getattr(scope, "pk", scope)), config)
            displaced = store.displaced(objects)
            question = Question(
                items=[ref for ref in refs[-CART_ITEMS:] if ref not in displaced],
                person=person,
                scope=store.scope,
                exclude={*excluded, *refs},
                within=None if within is None else _refs(within, label),
            )
            length = offset + (slot.placement.length if n is None else n)
            ranking = rank(config, slot, question, store, length)
            return Results.of(ranking, placement, slot.placement.heading, offset, slot.arm)
        return Results(placement, arm=slot.arm)
    return Results(placement)


arecommend = sync_to_async(recommend)


def _refs(within: QuerySet[Any], label: str | None) -> dict[str, None]:
    if label is None:
        return dict.fromkeys(make_ref(*row) for row in within.values_list("catalog", "object_id"))
    return dict.fromkeys(make_ref(label, pk) for pk in within.values_list("pk", flat=True))
