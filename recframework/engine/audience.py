"""`recs.audience`: who should hear about an item. It is worked out when it is asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from recframework import db
from recframework.core import kinds
from recframework.core.goals import Goal
from recframework.core.keys import split_ref
from recframework.engine import snapshot_cache
from recframework.engine.plan import Target
from recframework.engine.scoring import questions
from recframework.engine.scoring.blending import Blended
from recframework.hosts import registry
from recframework.hosts.products import item_ref
from recframework.hosts.reach import reachable
from recframework.ingest.catalogs import synced_ids
from recframework.models import Interaction, Placement, Strategy
from recframework.sdk.matrices import gather
from recframework.sdk.ranks import best
from recframework.serving.config import current
from recframework.serving.question import Pick
from recframework.serving.results import Result
from recframework.serving.store import DatabaseStore

MAX_AUDIENCE = 100_000


@dataclass(frozen=True)
class Member:
    key: str
    user: Any  # the customer, where the site has `People`; None for an imported person
    score: float
    reason: str
    strategy: str


def audience(item: Any, m: int = 100, *, strategy: Strategy | str | None = None) -> list[Member]:
    """The top `m` people who do not have the item yet. `strategy` replaces the placement's."""
    if not isinstance(m, int) or not 0 <= m <= MAX_AUDIENCE:
        raise ValueError(f"m must be a whole number from 0 to {MAX_AUDIENCE:,}, not {m!r}.")
    ref = item_ref(item)
    if not (placement := Placement.objects.filter(goal=Goal.AUDIENCE).order_by("pk").first()):
        raise LookupError("No placement has the goal 'audience'. Add one in the admin.")
    if isinstance(strategy, str):
        strategy = Strategy.objects.get(name=strategy)
    if not m or not (item_id := synced_ids({ref}).get(ref)):
        return []
    scorers = snapshot_cache.current_scorers()
    snapshot, keys = scorers.snapshot, scorers.snapshot.data.items.keys
    if not (candidates := np.flatnonzero(snapshot.item_table.ids == item_id)).size:
        return []  # its import is not complete
    scopes = snapshot.item_table.scopes[snapshot.item_table.scoped == candidates[0]].tolist()
    scorer = scorers.scorer(Target.of(strategy or placement.strategy, placement))
    everyone = snapshot.data.remember(
        ("people", *scopes), lambda: questions.people_in(snapshot, *scopes)
    )
    block = questions.audience_block(snapshot, everyone, candidates, *scopes)
    settled = Interaction.reports.personal().filter(
        item=item_id, kind__in=kinds.settled(repeats=False)
    )
    since_the_build = set(settled.values_list("visitor", flat=True))

    wanted, may_buy = 2 * m, _on_sale(keys[candidates[0]])
    while True:  # deeper, while too few of the best may be written to
        if isinstance(scorer, Blended):
            scorer.deepened(wanted)
        answer = scorer.answer(block)
        columns = best(answer.scores, 1, wanted, block.excluded)
        visitors = snapshot.visitors[everyone[columns[0]]].tolist()
        people = reachable([visitor for visitor in visitors if visitor not in since_the_build])
        people = {at: found for at, found in people.items() if may_buy(found[1])}
        if len(people) >= m or len(visitors) < wanted:
            break
        wanted *= 5
    places = [place for place, visitor in enumerate(visitors) if visitor in people][:m]
    reasons = answer.explain(np.zeros(len(places), int), columns[0, places])
    scores = gather(answer.scores, columns)[0, places].tolist()
    named = _visible([keys[anchor] for anchor in set(reasons.anchors) - {-1}], scopes)
    config, members = current(), []
    for at, place in enumerate(places):
        source, text, wordless, plain = reasons.wordings[at]
        anchor = keys[reasons.anchors[at]] if reasons.anchors[at] >= 0 else ""
        words = config.quotable(reasons.words[at], snapshot.data.items.private)
        pick = Pick(ref, scores[at], source, text, plain, anchor, words, wordless=wordless)
        reason = Result(pick, None, named.get(anchor)).reason
        members.append(Member(*people[visitors[place]], scores[at], reason, source))
    return members


def _on_sale(ref: str) -> Callable[[Any], bool]:
    """Whether a person could buy it. Not by `visible`: audiences are wanted before a launch."""
    label, object_id = split_ref(ref)
    if not ((catalog := registry.catalogs.get(label)) and catalog.is_personal):
        return lambda person: True
    item, known = catalog.objects().filter(pk=object_id), dict[str, bool]()

    def may_buy(person: Any) -> bool:
        theirs = catalog.visible_to(item, person)
        if (sql := db.sql_of(theirs)) not in known:
            known[sql] = theirs.exists()
        return known[sql]

    return may_buy


def _visible(refs: list[str], scopes: list[str]) -> dict[str, Any]:
    """A reason may end up in a mail to that person, so it names only visible products."""
    stores = (DatabaseStore(None, scope) for scope in scopes)
    shown = (store.visible(chunk) for store in stores for chunk in db.chunks(refs))
    return {ref: obj for objects in shown for ref, obj in objects.items()}
