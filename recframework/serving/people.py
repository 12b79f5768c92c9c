"""What a list needs to know of the people it is for, read for one or for many at once."""

from collections import Counter, defaultdict
from collections.abc import Collection
from datetime import timedelta

from django.db import connections, router
from django.db.models import Q
from django.utils import timezone

from recframework import db
from recframework.core import kinds
from recframework.core.goals import Goal
from recframework.core.keys import make_ref
from recframework.db import marks
from recframework.models import Exposure, Import, Interaction, Item, Placement, Visitor
from recframework.serving.question import Event, Person

EVENTS = 24  # of a person, the latest that are read
OWN_EVENTS = 300  # the same, for a list of what they viewed or bought
VISIT, DAY = timedelta(hours=1), timedelta(days=1)
UNDATED = 365  # days before a person's first dated event, at which their others are put

# As `Interaction.reports.personal()`.
_COUNTED = f"""(e.load_id IS NULL
    OR e.load_id NOT IN (SELECT id FROM {Import._meta.db_table} WHERE NOT complete))
    AND (e.same_as IS NULL OR EXISTS (SELECT 1 FROM {Interaction._meta.db_table} s
        WHERE s.digest = e.same_as AND COALESCE(s.visitor_id, 0) <> e.visitor_id))"""
# As in a build, an event with no date counts as the oldest. So does one dated in the future.
_LATEST = f"""
    SELECT e.id, e.kind, e.item_id, i.catalog, i.object_id, e.value, e.query, e.at, e.dated,
        e.visitor_id, CASE WHEN i.other_scopes IS NULL THEN i.scope END, e.at >= %s
    FROM (
        SELECT e.id, e.kind, e.item_id, e.value, e.query, e.at, e.visitor_id,
            CASE WHEN e.at <= %s THEN 1 ELSE 0 END AS dated
        FROM {Visitor._meta.db_table} v JOIN {Interaction._meta.db_table} e ON e.visitor_id = v.id
        WHERE v.digest = %s AND NOT v.opted_out AND %s IN ('', e.kind) AND {_COUNTED}
        ORDER BY dated DESC, e.at DESC, e.id DESC LIMIT %s
    ) e LEFT JOIN {Item._meta.db_table} i ON i.id = e.item_id
    ORDER BY e.dated DESC, e.at DESC, e.id DESC
"""
_SETTLED = f"""
    SELECT e.kind, i.catalog, i.object_id
    FROM {Interaction._meta.db_table} e JOIN {Item._meta.db_table} i ON i.id = e.item_id
    WHERE e.visitor_id = %s AND e.kind IN ({marks(kinds.settled(False))}) AND {_COUNTED}
"""


def read_for(goal: Goal, visitor_digest: int | None) -> Person | None:
    """As much of a person as a list for this goal needs."""
    if own := goal.traits.own:
        return read_person(visitor_digest, OWN_EVENTS, own)
    return read_person(visitor_digest) if goal.is_personal else None


def read_person(visitor_digest: int | None, most: int = EVENTS, only: str = "") -> Person | None:
    """What a person did lately, or `only` that of one kind, and all that they own or refused.
    None if we know nothing."""
    if visitor_digest is None:
        return None
    adapt = connections[router.db_for_read(Interaction)].ops.adapt_datetimefield_value
    now = timezone.now()
    given = [adapt(now - VISIT), adapt(now + DAY), visitor_digest, only, most]
    if not (rows := db.select(Interaction, _LATEST, given)):
        return None
    events, latest = [], rows[0][7]
    oldest = next(((latest - row[7]) / DAY + UNDATED for row in reversed(rows) if row[8]), 0.0)
    for pk, kind, number, catalog, object_id, value, query, at, dated, _, _, lately in rows:
        age = (latest - at) / DAY if dated else oldest
        ref = make_ref(catalog, object_id) if number else ""
        events.append(Event(pk, kind, number or 0, ref, age, value, query, dated and lately))
    settled = [(event.kind, event.ref) for event in events]
    if len(rows) == most or only:
        found = db.select(Interaction, _SETTLED, [rows[0][9], *kinds.settled(repeats=False)])
        settled = [(kind, make_ref(catalog, key)) for kind, catalog, key in found]
    return Person(
        id=rows[0][9],
        events=events,
        owned={ref for kind, ref in settled if kind in kinds.OWNED},
        refused={ref for kind, ref in settled if kind in kinds.REFUSED},
        scope=next((row[10] for row in rows if row[10] is not None), None),
    )


def read_resting(placement: Placement, digests: Collection[int]) -> dict[int, set[str]]:
    """For each of these people, what they were lately sent, or saw here often and ignored."""
    resting: dict[int, set[str]] = defaultdict(set)
    if not (placement.rest_days and digests):
        return resting
    rows = Exposure.objects.filter(
        Q(sent=True) | Q(placement=placement.name),
        visitor__digest__in=digests,
        visitor__opted_out=False,
        at__gt=timezone.now() - timedelta(days=placement.rest_days),
    )
    found = Counter(rows.values_list("visitor__digest", "item__catalog", "item__object_id", "sent"))
    for (person, catalog, object_id, sent), times in found.items():
        if sent or 0 < placement.rest_after <= times:
            resting[person].add(make_ref(catalog, object_id))
    return resting
