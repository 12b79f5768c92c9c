"""`recs.rank`: the caller's own products, all of them, in one person's order."""

from collections.abc import Iterable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from asgiref.sync import sync_to_async
from django.db.models import Model, QuerySet

from recframework import db
from recframework.core.keys import make_ref, split_ref
from recframework.hosts import identity, registry
from recframework.hosts.catalog import Catalog
from recframework.hosts.failsoft import failsoft
from recframework.hosts.products import item_ref, through_keys
from recframework.hosts.reach import viewer
from recframework.models.placements import Filler
from recframework.serving import arguments, arms
from recframework.serving.candidates import in_order
from recframework.serving.config import Config, Slot, current
from recframework.serving.question import Candidates, Pick, Question, Ranking, Store
from recframework.serving.ranking import SELECTION, eligible
from recframework.serving.recall import Recall
from recframework.serving.results import Result, Results
from recframework.serving.rules import Rules
from recframework.serving.store import DatabaseStore, objects_of

MAX_ITEMS = 50_000
FUSION = 10  # places: the smaller, the more the very top of either order counts


def rank(
    items: Iterable[Any],
    *,
    user: Any = None,
    request: Any = None,
    keep_order: float = 0,
    n: int | None = None,
    offset: int = 0,
    placement: str = "for-you",
    scope: Any = None,
) -> Results:
    """Every given product, best first. `keep_order` is how much their own order still counts,
    from 0 to 1. A mistake in the call raises; any other failure leaves them in their order."""
    arguments.check_number("n", 0 if n is None else n, MAX_ITEMS)
    arguments.check_number("offset", offset, MAX_ITEMS)
    if not isinstance(keep_order, int | float) or not 0 <= keep_order <= 1:
        raise ValueError(f"keep_order must be a number from 0 to 1, not {keep_order!r}.")
    identity.identify(user)
    given = Given(items, paged=n is not None)
    page = slice(offset, None if n is None else offset + n)

    places: Sequence[int] = range(len(given.refs))[page]
    picks, named, heading, arm = [_unranked(given.refs[at]) for at in places], {}, "", ""
    table = None
    with failsoft(f"ranking products by {placement!r}", but=arguments.MISTAKES):
        config = current()
        slot = arms.slot_for(config, arguments.slot_of(config, placement), user, request)
        arm = slot.arm
        if slot.filled_by == Filler.STRATEGY and places:
            person = (
                arguments.person_of(user, request, slot.goal) if slot.goal.is_personal else None
            )
            if scope is None:
                first = SimpleNamespace(ref=given.refs[0])
                scope = arguments.find_scope(config, [first], request, None, person)
            question = Question(person=person, scope=str(getattr(scope, "pk", scope)))
            store = DatabaseStore(
                request, question.scope, config, viewer(request if user is None else user)
            )
            order, candidates = sort(config, slot, question, store, given.refs, keep_order)
            found = [candidates.pick(at) for at in range(len(order))[page]]
            anchors = db.chunks({pick.anchor for pick in found} - {""})
            named = {ref: obj for chunk in anchors for ref, obj in store.visible(chunk).items()}
            places, picks, heading = order[page], found, slot.placement.heading
            table = config.table(store, question.scope)
    pairs = zip(picks, given.objects(places), strict=True)
    results = (Result(p, obj, named.get(p.anchor), table) for p, obj in pairs if obj is not None)
    return Results(placement, heading, results, arm)


arank = sync_to_async(rank)


def sort(
    config: Config,
    slot: Slot,
    question: Question,
    store: Store,
    refs: list[str],
    keep_order: float = 0,
) -> tuple[list[int], Candidates]:
    """The places of `refs` in their new order, and the same as candidates. What a list would
    leave out comes last."""
    order, scored = np.arange(len(refs)), Candidates(refs, lambda at: _unranked(refs[at]))
    if slot.primary and (recall := Recall(config, [slot.primary], question, store)).table:
        order, scored = in_order(slot.primary, recall, refs)
    # Reciprocal rank fusion, since the caller's order has no scores to compare with ours.
    merit = (1 - keep_order) / (FUSION + np.arange(len(refs))) + keep_order / (FUSION + order)
    fused = np.argsort(-merit, kind="stable").tolist()
    ranked, out = [scored.refs[at] for at in fused], Ranking()
    rules = Rules(slot.rules, question, store, out)
    distinct = list(dict.fromkeys(ranked))  # variants share a ref, and stay together
    wanted = eligible(distinct, question, slot.placement, set(), out)
    allowed = rules.apply(distinct, wanted, at_once=len(refs))
    turns = {distinct[at]: turn for turn, at in enumerate(allowed)}
    fused.sort(key=lambda at: turns.get(scored.refs[at], len(refs)))

    def pick(at: int) -> Pick:
        found = scored.pick(fused[at])
        found.ref = scored.refs[fused[at]]  # the table may lack it
        found.rules = tuple(rules.moved.get(found.ref, ()))
        return found

    return order[fused].tolist(), Candidates([scored.refs[at] for at in fused], pick)


class Given:
    """The caller's products, each once. Of a QuerySet, only the page that is wanted is fetched."""

    def __init__(self, items: Any, paged: bool) -> None:
        self.queryset, catalog = None, paged and _plain_catalog(items)
        if catalog:
            self.queryset = items = items if items.ordered else items.order_by("pk")
            self.items = list(dict.fromkeys(items.values_list("pk", flat=True)[: MAX_ITEMS + 1]))
        else:
            self.items = [
                i if isinstance(i, Model) else getattr(i, "object", i)
                for i in arguments.many("items", items)
            ]
        if len(self.items) > MAX_ITEMS:
            raise ValueError(f"rank takes at most {MAX_ITEMS:,} products.")
        if catalog:
            self.refs = [make_ref(catalog.label, pk) for pk in self.items]
        else:
            self.items = list(dict.fromkeys(_as_objects(self.items)))
            self.refs = list(map(item_ref, self.items))

    def objects(self, places: Sequence[int]) -> list[Any]:
        wanted = [self.items[at] for at in places]
        if self.queryset is None:
            return wanted
        rows = (self.queryset.filter(pk__in=chunk) for chunk in db.chunks(wanted))
        found = {obj.pk: obj for chunk in rows for obj in chunk}
        return [found.get(pk) for pk in wanted]


def _plain_catalog(items: Any) -> Catalog | None:
    """The Catalog of a QuerySet of products that gives the same objects when it is narrowed."""
    if not isinstance(items, QuerySet) or registry.catalog_of_variant(items.model):
        return None
    return registry.catalog_of(items.model) if db.can_narrow(items) else None


def _as_objects(items: list[Any]) -> list[Model]:
    """With each key replaced by its product. A key that no product has is left out."""
    refs = {at: item_ref(i) for at, i in enumerate(items) if not isinstance(i, Model)}
    found: dict[int, Any] = {}
    if refs:
        with failsoft("finding the products to rank"):
            named = through_keys(list(refs.values()))
            # For the list as a whole, since one product's SKU may be another's primary key.
            if not (known := objects_of(named)) and len(registry.catalogs) == 1:
                [label] = registry.catalogs
                known = objects_of(named := [make_ref(label, split_ref(ref)[1]) for ref in named])
            found = dict(zip(refs, map(known.get, named), strict=True))
    objects = (found.get(at) if at in refs else item for at, item in enumerate(items))
    return [obj for obj in objects if obj is not None]


def _unranked(ref: str) -> Pick:
    return Pick(ref, 0.0, SELECTION, "", "")
