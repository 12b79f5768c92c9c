"""`recs.recommend_many`: lists for many people, and the record of what a mailing sent."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from django.db.models import QuerySet

from recframework import db
from recframework.core.links import is_absolute
from recframework.hosts import identity
from recframework.hosts.failsoft import failsoft, later
from recframework.hosts.identity import Person
from recframework.hosts.reach import viewer
from recframework.ingest.events import visitor_ids
from recframework.models import Visitor
from recframework.models.placements import Filler
from recframework.sales import counting, tokens
from recframework.serving import arguments, arms
from recframework.serving.batches import Batches, Job
from recframework.serving.config import current
from recframework.serving.people import read_people, read_resting
from recframework.serving.recommend import Call
from recframework.serving.results import Results

BATCH = 200  # people


def recommend_many(
    placement: str,
    users: Iterable[Any],
    *,
    base_url: str = "",
    sending: bool = False,
    **question: Any,
) -> Iterator[tuple[Any, Results]]:
    """Each of `users`, with what `recommend` would give them for the same arguments.

    `base_url` makes links and images absolute. With `sending`, each list that you take counts as
    sent, and a click on a result's `link` is credited.
    """
    call = Call(placement, **question)
    if base_url and not is_absolute(base_url):
        raise ValueError(f"base_url must be like https://shop.example, not {base_url!r}.")
    if isinstance(users, str) or not isinstance(users, Iterable):
        raise TypeError(f"users takes a list or a QuerySet, not one {type(users).__name__}.")
    return _lists(call, users, base_url, sending)


def _lists(call: Call, users: Iterable[Any], base_url: str, sending: bool) -> Iterator[Any]:
    batches = Batches()
    for batch in _in_batches(users):
        people = list(map(identity.identify, batch))
        lists, readers, sent = [Results(call.placement) for _ in batch], {}, []
        with failsoft(f"making lists of {call.placement!r}", but=arguments.MISTAKES):
            lists = _ranked(call, batches, batch, people)
            if sending and current().tracking:
                readers = _readers([p for p, own in zip(people, lists, strict=True) if p and own])
        try:
            for user, person, results in zip(batch, people, lists, strict=True):
                reader = readers.get(person.digest) if person else None
                for result in results:
                    result.base_url = base_url
                    if reader:
                        names = (call.placement, result.strategy, result.ref)
                        result.mail_token = tokens.issue(*names, reader)
                        sent.append((reader, result.strategy, result.ref))
                yield user, results
        finally:
            if sent:
                later("recording a mailing", partial(counting.count_sent, call.placement, sent))


def _ranked(
    call: Call, batches: Batches, users: list[Any], people: list[Person | None]
) -> list[Results]:
    config = current()
    usual = arguments.slot_of(config, call.placement)
    if not config.widgets:
        return [Results(call.placement) for _ in users]
    entered = arms.enter(config, usual, [person for person in people if person and person.key])
    slots = [entered.get(person, usual) if person else usual for person in people]
    digests = {person.digest for person in people if person}
    read = read_people(usual.goal, digests, batches.items)
    rested = read_resting(usual.placement, digests) if usual.placement.rest_days else None
    jobs: dict[int, Job] = {}
    for at, (user, slot) in enumerate(zip(users, slots, strict=True)):
        if slot.filled_by == Filler.STRATEGY:
            # One person's failure, such as having no storefront, must not cost the others theirs.
            with failsoft(f"making lists of {call.placement!r}", but=arguments.MISTAKES):
                question = call.question(config, slot, user, None, read, rested)
                jobs[at] = Job(slot, question, viewer(user), call.length(slot))
    rankings = dict(zip(jobs, batches.rank(config, list(jobs.values())), strict=True))
    return [
        call.results(slot, jobs[at].question, rankings[at])
        if at in jobs
        else Results(call.placement, arm=slot.arm)
        for at, slot in enumerate(slots)
    ]


def _readers(people: list[Person]) -> dict[int, int]:
    """By digest, the Visitors of those who have not opted out."""
    ids = visitor_ids({person.digest: person for person in people})
    willing = Visitor.objects.filter(pk__in=ids.values(), opted_out=False)
    return dict(willing.values_list("digest", "pk"))


def _in_batches(users: Iterable[Any]) -> Iterator[list[Any]]:
    """Of a QuerySet only the keys are held, and no cursor stays open while mail is sent."""
    if not (isinstance(users, QuerySet) and db.can_narrow(users)):
        yield from db.chunks(users, BATCH)
        return
    for keys in db.chunks(users.values_list("pk", flat=True), BATCH):
        found = {user.pk: user for user in users.filter(pk__in=keys)}
        yield [found[key] for key in keys if key in found]
