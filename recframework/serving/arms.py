"""Which arm of an experiment a person gets. Their entry is all that serving ever writes."""

from bisect import bisect
from dataclasses import replace
from functools import partial
from typing import Any

from django.utils import timezone

from recframework import db
from recframework.core.keys import digest
from recframework.db import bulk, placeholders
from recframework.hosts import identity
from recframework.hosts.caching import is_in_template_cache, keep_out_of_caches
from recframework.hosts.failsoft import later
from recframework.hosts.following import followed
from recframework.hosts.identity import IMPORTED, Person
from recframework.models import Participant, Visitor
from recframework.models.placements import Filler
from recframework.serving.arguments import may_have_imported_people
from recframework.serving.config import Config, Slot, Split

OPTED_OUT = 0  # stands where an experiment's id would


def slot_for(config: Config, slot: Slot, user: Any, request: Any) -> Slot:
    """The placement as one caller gets it."""
    if not config.widgets:
        return replace(slot, filled_by=Filler.NOTHING)
    if not config.splits_of(slot.placement.name) or is_in_template_cache():
        return slot
    # Whoever this is: even today's strategy must not be stored for the people of other arms.
    keep_out_of_caches(request, user)
    person = _participant(user, request)
    return enter(config, slot, [person])[person] if person else slot


def enter(config: Config, slot: Slot, people: list[Person]) -> dict[Person, Slot]:
    """The placement as each of these gets it. Those who are new to an experiment enter it."""
    slots = dict.fromkeys(people, slot)
    if not (people and (splits := config.splits_of(slot.placement.name))):
        return slots
    known, now, entries = _known(splits, people), bulk.adapted(timezone.now()), []
    for person in slots:
        for split in () if (OPTED_OUT, who := person.digest) in known else splits:
            if (arm := known.get((split.id, who))) is None:
                arm = bisect(split.ends[:-1], digest(split.name, who) / 2**64 + 0.5)
                entries.append((split.id, who, *person, arm, now))
            if changes := split.arms[arm]:
                slots[person] = replace(slot, **changes)
                break
    if any(entry[2] == IMPORTED for entry in entries) and not may_have_imported_people():
        return dict.fromkeys(people, slot)  # a primary key in place of a user, which is a mistake
    if entries:
        columns = "experiment_id person_id kind key arm at"
        later("entering an experiment", partial(bulk.insert, Participant, columns, entries))
    return slots


def _participant(user: Any, request: Any) -> Person | None:
    """A request speaks for its own visitor only: a back end that asks for others may be a bot."""
    request = user if identity.is_request(user) else request
    named = identity.identify(user)
    if request is not None and (not named or named == identity.identify(request)):
        return followed(request)
    return named if named and named.key else None


def _known(splits: list[Split], people: list[Person]) -> dict[tuple[int, int], int]:
    """By experiment and person, the arm that they entered, perhaps before they logged in."""
    ids, digests = [split.id for split in splits], [person.digest for person in people]
    sql = f"""
        SELECT experiment_id, person_id, arm FROM {Participant._meta.db_table}
        WHERE experiment_id IN ({placeholders(ids)}) AND person_id IN ({placeholders(digests)})
        UNION ALL SELECT {OPTED_OUT}, digest, 0 FROM {Visitor._meta.db_table}
        WHERE opted_out AND digest IN ({placeholders(digests)})
    """
    rows = db.select(sql, [*ids, *digests, *digests])
    return {(int(split), who): int(arm) for split, who, arm in rows}  # MariaDB unites as decimals
