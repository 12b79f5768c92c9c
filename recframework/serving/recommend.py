"""`recs.recommend`: the caller's arguments become a question, and its ranking becomes results."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from asgiref.sync import sync_to_async
from django.db.models import QuerySet

from recframework.core.keys import make_ref
from recframework.hosts import identity
from recframework.hosts.caching import keep_out_of_caches
from recframework.hosts.failsoft import failsoft
from recframework.hosts.products import item_ref, through_keys
from recframework.hosts.reach import viewer
from recframework.models.placements import MAX_LENGTH, Filler
from recframework.serving import arguments, arms
from recframework.serving.arguments import check_number, label_of, many
from recframework.serving.config import Config, Slot, current
from recframework.serving.people import read_resting
from recframework.serving.question import PersonHistory, Question, Ranking
from recframework.serving.ranking import pins_of, rank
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
    call = Call(placement, item, items, within, exclude, n, offset, scope)
    identity.identify(user)
    with failsoft(f"showing {placement!r}", but=arguments.MISTAKES):
        config = current()
        slot = arms.slot_for(config, arguments.slot_of(config, placement), user, request)
        if slot.filled_by != Filler.STRATEGY:
            return Results(placement, arm=slot.arm)
        who = request if user is None else user
        call.arm_of = lambda other: arms.slot_for(config, other, user, request)
        question = call.question(config, slot, user, request)
        store = DatabaseStore(request, question.scope, config, viewer(who))
        ranking = rank(config, slot, question, store, call.length(slot))
        if config.behind(slot.placement) and not offset:
            _on_page(request)[_page_key(slot, question, user)] = [p.ref for p in ranking.picks]
        return call.results(slot, question, ranking)
    return Results(placement)


arecommend = sync_to_async(recommend)


class Call:
    """What is asked, whoever it is for."""

    def __init__(
        self,
        placement: str,
        item: Any = None,
        items: Iterable[Any] | None = None,
        within: QuerySet[Any] | None = None,
        exclude: Iterable[Any] | None = None,
        n: int | None = None,
        offset: int = 0,
        scope: Any = None,
    ) -> None:
        self.asked = [*many("items", items), *([] if item is None else [item])]
        self.objects = {item_ref(each): each for each in self.asked}
        self.excluded = list(map(item_ref, many("exclude", exclude)))
        check_number("n", 1 if n is None else n, MAX_LENGTH)
        check_number("offset", offset, MAX_OFFSET)
        self.within, self.label = within, None if within is None else label_of(within)
        self.placement, self.is_cart, self.n, self.offset = placement, items is not None, n, offset
        self.scope, self._public = scope, dict[str | None, Question]()
        self.arm_of: Callable[[Slot], Slot] = lambda slot: slot  # another placement, as they get it

    def question(
        self,
        config: Config,
        slot: Slot,
        user: Any,
        request: Any,
        read: Mapping[int, PersonHistory] | None = None,
        rested: Mapping[int, set[str]] | None = None,
    ) -> Question:
        """A mailing has `read` a whole batch's histories and what `rested` for them already."""
        person, refused, resting = None, set[str](), set[str]()
        if slot.goal.is_personal:
            person = arguments.person_of(user, request, slot.goal, read)
        elif user is not None or (request and (self.is_cart or _follows_a_person(config, slot))):
            owner = arguments.person_of(user, request, slot.goal, read)
            refused = owner.refused if owner else refused
        if slot.placement.rest_days:
            keep_out_of_caches(request, user)
            if who := identity.person_digest(request if user is None else user):
                found = read_resting(slot.placement, [who]) if rested is None else rested
                resting = found.get(who, resting)
        if (home := person.scope if person else None) not in self._public:
            self._public[home] = self._for_anyone(config, request, person)
        public = self._public[home]
        withheld = dict.fromkeys(resting, ("resting", ""))
        if slot.placement.after or config.behind(slot.placement):
            withheld |= self._elsewhere(config, slot, public, user, request)
        if not (person or refused or withheld):
            return public
        exclude = {*public.exclude, *refused}
        return replace(public, person=person, exclude=exclude, withheld=withheld)

    def length(self, slot: Slot) -> int:
        return self.offset + (slot.placement.length if self.n is None else self.n)

    def results(self, slot: Slot, question: Question, ranking: Ranking) -> Results:
        results = Results.of(ranking, self.placement, slot.placement.heading, self.offset)
        results.arm, results.scope = slot.arm, question.scope
        return results

    def _elsewhere(
        self, config: Config, slot: Slot, public: Question, user: Any, request: Any
    ) -> dict[str, tuple[str, str]]:
        """What the placements above it on the page show, and what those below it pin."""
        store = DatabaseStore(
            request, public.scope, config, viewer(request if user is None else user)
        )
        found: dict[str, tuple[str, str]] = {}
        for other in config.behind(slot.placement):
            if other.filled_by == Filler.STRATEGY:
                pins = pins_of(other, public, store)
                found |= dict.fromkeys(pins, ("pinned below", other.placement.name))
        for other in map(self.arm_of, config.before(slot.placement)):
            shown = _on_page(request).get(_page_key(other, public, user))
            if shown is None and other.filled_by == Filler.STRATEGY:
                call = Call(other.placement.name, items=self.asked, scope=public.scope)
                call.is_cart, call.arm_of = self.is_cart, self.arm_of
                question = call.question(config, other, user, request)
                ranking = rank(config, other, question, store, other.placement.length)
                shown = [pick.ref for pick in ranking.picks]
            found |= dict.fromkeys(shown or (), ("shown above", other.placement.name))
        return found

    def _for_anyone(self, config: Config, request: Any, person: PersonHistory | None) -> Question:
        """Only the scope can depend on the person."""
        refs, excluded = (
            through_keys(list(given), config.has_other_keys)
            for given in (self.objects, self.excluded)
        )
        if (scope := self.scope) is None:
            scope = arguments.find_scope(config, self.asked, request, self.within, person)
        store = DatabaseStore(request, str(getattr(scope, "pk", scope)), config)
        displaced = store.displaced(self.objects)
        return Question(
            items=[ref for ref in refs[-CART_ITEMS:] if ref not in displaced],
            scope=store.scope,
            exclude={*excluded, *refs},
            within=None if self.within is None else _refs(self.within, self.label),
        )


def _follows_a_person(config: Config, slot: Slot) -> bool:
    """Below a personal list, a list for everyone does not bring back what they dismissed."""
    return any(other.goal.is_personal for other in config.before(slot.placement))


def _on_page(request: Any) -> dict[Any, list[str]]:
    """What this request was given so far, so that no list has to be ranked twice."""
    return {} if request is None else vars(request).setdefault("_recs_shown", {})


def _page_key(slot: Slot, question: Question, user: Any) -> Any:
    return slot.placement.name, question.scope, identity.identify(user), *question.items


def _refs(within: QuerySet[Any], label: str | None) -> dict[str, None]:
    if label is None:
        return dict.fromkeys(make_ref(*row) for row in within.values_list("catalog", "object_id"))
    return dict.fromkeys(make_ref(label, pk) for pk in within.values_list("pk", flat=True))
