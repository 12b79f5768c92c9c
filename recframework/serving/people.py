"""What a list needs to know of the people it is for, read for one or for many at once."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import timedelta
from typing import Any

import orjson
from django.db import connections
from django.db.models import Q
from django.utils import timezone

from recframework import db
from recframework.core import kinds
from recframework.core.goals import Goal
from recframework.core.keys import make_ref
from recframework.db import placeholders
from recframework.models import Exposure, Import, Interaction, Item, Placement, Visitor
from recframework.serving.question import PastEvent, PersonHistory

EVENTS = 24  # of a person, the latest that are read
OWN_EVENTS = 300  # the same, for a list of what they viewed or bought
MOST_JOINED = 10_000  # ids that are taken from one text, since MariaDB cuts it at a megabyte
VISIT, DAY = timedelta(hours=1), timedelta(days=1)
UNDATED = 365  # days before a person's first dated event, at which their others are put

People = dict[int, PersonHistory]
Items = dict[int, tuple[str, str, bool]]  # by id: the ref, the scope, and whether it has no other

# As `Interaction.reports.personal()`.
_COUNTED = f"""(e.load_id IS NULL
    OR e.load_id NOT IN (SELECT id FROM {Import._meta.db_table} WHERE NOT complete))
    AND (e.same_as IS NULL OR EXISTS (SELECT 1 FROM {Interaction._meta.db_table} s
        WHERE s.digest = e.same_as AND COALESCE(s.visitor_id, 0) <> e.visitor_id))"""
_OWN = f"""
    SELECT e.id, e.kind, e.item_id, e.value, e.query, e.at, e.visitor_id, {{}} AS dated,
        e.at >= %(lately)s AS lately
    FROM {Visitor._meta.db_table} v JOIN {Interaction._meta.db_table} e ON e.visitor_id = v.id
    WHERE v.digest = %(who)s AND NOT v.opted_out AND %(only)s IN ('', e.kind) AND {_COUNTED}
        AND {{}} ORDER BY e.at DESC, e.id DESC LIMIT %(most)s
"""
# As in a build, an event with no date counts as the oldest. So does one dated in the future.
# Each part follows the index, so a long history costs no more than a short one.
_DATED = _OWN.format(1, "e.at <= %(horizon)s")
_ANY = f"""(SELECT * FROM ({_DATED}) dated
    UNION ALL SELECT * FROM ({_OWN.format(0, "e.at > %(horizon)s")}) future
    UNION ALL SELECT * FROM ({_OWN.format(0, "e.at IS NULL")}) undated) e"""
_NEWEST = "ORDER BY e.dated DESC, e.at DESC, e.id DESC LIMIT %(most)s"
_ITEMS = f"{Item._meta.db_table} i"
_ITEM = "i.id, i.catalog, i.object_id, i.scope, i.other_scopes IS NULL"
_LATEST = f"SELECT * FROM {_ANY} {_NEWEST}"
_WITH_ITEMS = f"SELECT e.*, {_ITEM} FROM {_ANY} LEFT JOIN {_ITEMS} ON i.id = e.item_id {_NEWEST}"
_SETTLED = f"""
    SELECT {{}} FROM {Interaction._meta.db_table} e {{}}
    WHERE e.kind IN ({placeholders(kinds.settled(repeats=False))}) AND {_COUNTED}
        AND e.visitor_id IN ({{}})
"""


def read_person(who: int, goal: Goal = Goal.PERSONAL, most: int = EVENTS) -> PersonHistory | None:
    """As much of someone as a list for this goal needs; None if we know nothing of them."""
    if not (rows := _latest(goal, {who: _WITH_ITEMS}, most).get(who)):
        return None
    person = _person(rows, _by_id(row[-5:] for row in rows))
    if len(rows) == most or goal.traits.own:
        _finish(person)
    return person


def read_people(goal: Goal, digests: Collection[int], items: Items) -> People:
    """The same for many. They have mostly the same `items`, which are therefore kept."""
    undated = _with_undated(digests)
    latest = _latest(goal, {who: _LATEST if who in undated else _DATED for who in digests})
    _add_items(items, {row[2] for rows in latest.values() for row in rows})
    people = {who: _person(rows, items) for who, rows in latest.items()}
    longer = (who for who, rows in latest.items() if len(rows) == EVENTS or goal.traits.own)
    if unfinished := {people[who].id: people[who] for who in longer}:
        _finish_all(unfinished, items)
    return people


def _latest(goal: Goal, queries: dict[int, str], most: int = EVENTS) -> dict[int, Any]:
    """By digest, the events of those who have any."""
    found, only = {}, goal.traits.own or ""
    connection, now, most = connections[db.alias()], timezone.now(), OWN_EVENTS if only else most
    lately, horizon = map(connection.ops.adapt_datetimefield_value, (now - VISIT, now + DAY))
    given = {"lately": lately, "horizon": horizon, "only": only, "most": most}
    with connection.cursor() as cursor:
        for who, sql in queries.items():
            cursor.execute(sql, given | {"who": who})
            if rows := cursor.fetchall():
                found[who] = rows
    return found


def _with_undated(digests: Collection[int]) -> set[int]:
    """Few have an event with no true date. For the rest a third of the query will do."""
    events = Interaction.reports.filter(visitor__digest__in=digests).order_by()
    undated, future = (
        events.filter(when).values_list("visitor__digest", flat=True)
        for when in (Q(at=None), Q(at__gt=timezone.now() + DAY))
    )
    return set(undated.union(future))


def _add_items(items: Items, ids: set[Any]) -> None:
    for chunk in db.chunks(ids.difference(items, [None])):
        items |= _by_id(
            db.select(f"SELECT {_ITEM} FROM {_ITEMS} WHERE id IN ({placeholders(chunk)})", chunk)
        )


def _by_id(rows: Iterable[Any]) -> Items:
    return {pk: (make_ref(label, key), scope, sole) for pk, label, key, scope, sole in rows if pk}


def _person(rows: list[Any], items: Items) -> PersonHistory:
    events, latest = [], rows[0][5]
    oldest = next(((latest - row[5]) / DAY + UNDATED for row in reversed(rows) if row[7]), 0.0)
    for pk, kind, number, value, query, at, _, dated, lately, *_ in rows:
        age = (latest - at) / DAY if dated else oldest
        ref = items[number][0] if number in items else ""
        events.append(PastEvent(pk, kind, number or 0, ref, age, value, query, dated and lately))
    own = [items[event.number] for event in events if event.ref]
    return PersonHistory(
        id=rows[0][6],
        events=events,
        owned={event.ref for event in events if event.kind in kinds.OWNED},
        refused={event.ref for event in events if event.kind in kinds.REFUSED},
        scope=next((scope for _, scope, sole in own if sole), own[0][1] if own else None),
    )


def _finish(person: PersonHistory) -> None:
    """Add all that they own or refused."""
    joined = f"JOIN {_ITEMS} ON i.id = e.item_id"
    sql = _SETTLED.format("e.kind, i.catalog, i.object_id", joined, "%s")
    for kind, catalog, key in db.select(sql, [*kinds.settled(repeats=False), person.id]):
        (person.refused if kind in kinds.REFUSED else person.owned).add(make_ref(catalog, key))


def _finish_all(people: People, items: Items) -> None:
    """One text of ids for each person is fetched in half the time of a row for each id."""
    both = (kinds.OWNED, kinds.REFUSED)
    texts = (
        db.joined(f"CASE WHEN e.kind IN ({placeholders(own)}) THEN e.item_id END") for own in both
    )
    columns = f"e.visitor_id, COUNT(e.item_id), {', '.join(texts)}"
    sql = f"{_SETTLED.format(columns, '', placeholders(people))} GROUP BY e.visitor_id"
    given = [*kinds.OWNED, *kinds.REFUSED, *kinds.settled(repeats=False), *people]
    settled = []
    for visitor, count, *joined in db.select(sql, given):
        person = people[visitor]
        if count > MOST_JOINED:
            _finish(person)
        else:
            pairs = zip((person.owned, person.refused), joined, strict=True)
            settled += [(refs, set(orjson.loads(f"[{text}]"))) for refs, text in pairs if text]
    _add_items(items, set[int]().union(*(ids for _, ids in settled)))
    for refs, ids in settled:
        refs.update([items[pk][0] for pk in ids if pk in items])


def read_resting(placement: Placement, digests: Collection[int]) -> dict[int, set[str]]:
    """What each was lately sent, or saw here often and ignored."""
    rows = Exposure.objects.filter(
        Q(sent=True) | Q(placement=placement.name),
        visitor__digest__in=digests,
        visitor__opted_out=False,
        at__gt=timezone.now() - timedelta(days=placement.rest_days),
    )
    # Today's sightings wait for tomorrow, or a list would shift while someone pages through it.
    today, days, resting = timezone.now().date(), defaultdict(set), defaultdict(set)
    columns = ("visitor__digest", "item__catalog", "item__object_id", "sent", "at")
    for who, catalog, object_id, sent, at in rows.values_list(*columns):
        days[who, ref := make_ref(catalog, object_id)].add(at.date())
        if sent or 0 < placement.rest_after <= len(days[who, ref] - {today}):
            resting[who].add(ref)
    return resting
