"""What a list needs to know of the people it is for, read for one or for many at once."""

from collections import defaultdict
from collections.abc import Collection
from datetime import timedelta
from typing import Any

from django.db import connections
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
        e.visitor_id, i.scope, e.at >= %s, i.other_scopes IS NULL
    FROM (
        SELECT e.id, e.kind, e.item_id, e.value, e.query, e.at, e.visitor_id,
            CASE WHEN e.at <= %s THEN 1 ELSE 0 END AS dated
        FROM {Visitor._meta.db_table} v JOIN {Interaction._meta.db_table} e ON e.visitor_id = v.id
        WHERE v.digest = %s AND NOT v.opted_out AND %s IN ('', e.kind) AND {_COUNTED}
        ORDER BY dated DESC, e.at DESC, e.id DESC LIMIT %s
    ) e LEFT JOIN {Item._meta.db_table} i ON i.id = e.item_id
    ORDER BY e.dated DESC, e.at DESC, e.id DESC
"""
_SETTLED = f"""e.kind IN ({marks(kinds.settled(False))}) AND {_COUNTED}"""
_EVENTS, _ITEMS = f"{Interaction._meta.db_table} e", f"{Item._meta.db_table} i"


def read_for(goal: Goal, digests: Collection[int]) -> dict[int, Person]:
    """As much of these people as a list for this goal needs."""
    if own := goal.traits.own:
        return read_people(digests, OWN_EVENTS, own)
    return read_people(digests)


def read_people(digests: Collection[int], most: int = EVENTS, only: str = "") -> dict[int, Person]:
    """What each did lately, or `only` that of one kind, and all that they own or refused. Those of
    whom we know nothing are absent."""
    people, unfinished = {}, {}
    connection, now = connections[db.alias()], timezone.now()
    times = list(map(connection.ops.adapt_datetimefield_value, (now - VISIT, now + DAY)))
    with connection.cursor() as cursor:
        for who in digests:
            cursor.execute(_LATEST, [*times, who, only, most])
            if rows := cursor.fetchall():
                person = people[who] = _person(rows)
                if len(rows) == most or only:
                    unfinished[person.id] = person
    for visitor, kind, ref in _settled(list(unfinished)) if unfinished else ():
        person = unfinished[visitor]
        (person.refused if kind in kinds.REFUSED else person.owned).add(ref)
    return people


def _person(rows: list[Any]) -> Person:
    events, latest = [], rows[0][7]
    oldest = next(((latest - row[7]) / DAY + UNDATED for row in reversed(rows) if row[8]), 0.0)
    for pk, kind, number, catalog, object_id, value, query, at, dated, _, _, lately, _ in rows:
        age = (latest - at) / DAY if dated else oldest
        ref = make_ref(catalog, object_id) if number else ""
        events.append(Event(pk, kind, number or 0, ref, age, value, query, dated and lately))
    scoped = (row for only_one in (True, False) for row in rows if row[2] and row[12] == only_one)
    return Person(
        id=rows[0][9],
        events=events,
        owned={event.ref for event in events if event.kind in kinds.OWNED},
        refused={event.ref for event in events if event.kind in kinds.REFUSED},
        scope=next((row[10] for row in scoped), None),
    )


def _settled(visitors: list[int]) -> list[tuple[int, str, str]]:
    """Each one's purchases, ratings and refusals. Many people's are mostly of the same items."""
    where = f"e.visitor_id IN ({marks(visitors)}) AND {_SETTLED}"
    given = [*visitors, *kinds.settled(repeats=False)]
    if len(visitors) == 1:
        joined = f"{_EVENTS} JOIN {_ITEMS} ON i.id = e.item_id WHERE {where}"
        rows = db.select(f"SELECT e.kind, i.catalog, i.object_id FROM {joined}", given)
        return [(visitors[0], kind, make_ref(catalog, key)) for kind, catalog, key in rows]
    rows = db.select(f"SELECT e.visitor_id, e.kind, e.item_id FROM {_EVENTS} WHERE {where}", given)
    refs: dict[int, str] = {}
    for ids in db.chunks({item for *_, item in rows if item}):
        sql = f"SELECT id, catalog, object_id FROM {_ITEMS} WHERE id IN ({marks(ids)})"
        refs |= {pk: make_ref(catalog, key) for pk, catalog, key in db.select(sql, ids)}
    return [(visitor, kind, refs[item]) for visitor, kind, item in rows if item in refs]


def read_resting(placement: Placement, who: int) -> set[str]:
    """What a person was lately sent, or saw here often and ignored."""
    rows = Exposure.objects.filter(
        Q(sent=True) | Q(placement=placement.name),
        visitor__digest=who,
        visitor__opted_out=False,
        at__gt=timezone.now() - timedelta(days=placement.rest_days),
    )
    # Today's sightings wait for tomorrow, or a list would shift while someone pages through it.
    today, days, resting = timezone.now().date(), defaultdict(set), set()
    columns = ("item__catalog", "item__object_id", "sent", "at")
    for catalog, object_id, sent, at in rows.values_list(*columns):
        days[ref := make_ref(catalog, object_id)].add(at.date())
        if sent or 0 < placement.rest_after <= len(days[ref] - {today}):
            resting.add(ref)
    return resting
