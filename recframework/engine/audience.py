"""`recs.audience`: who should hear about an item. It is worked out when it is asked for."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from recframework import db
from recframework.core import kinds
from recframework.core.goals import Goal
from recframework.core.reasons import quoted
from recframework.engine import benches
from recframework.engine.plan import Target
from recframework.engine.scoring import questions
from recframework.engine.scoring.blending import Blended
from recframework.hosts import identity
from recframework.hosts.reach import reachable
from recframework.ingest.catalogs import synced_ids
from recframework.models import Interaction, Placement, Strategy
from recframework.sdk.matrices import gather
from recframework.sdk.ranks import best
from recframework.serving.config import current
from recframework.serving.results import title_of, word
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
    ref = identity.item_ref(item)
    if not (placement := Placement.objects.filter(goal=Goal.AUDIENCE).order_by("pk").first()):
        raise LookupError("No placement has the goal 'audience'. Add one in the admin.")
    if isinstance(strategy, str):
        strategy = Strategy.objects.get(name=strategy)
    if not m or not (item_id := synced_ids({ref}).get(ref)):
        return []
    bench = benches.current_bench()
    snapshot, keys = bench.snapshot, bench.snapshot.data.items.keys
    if not (candidates := np.flatnonzero(snapshot.shelf.ids == item_id)).size:
        return []  # its import is not complete
    scope = str(snapshot.shelf.scopes[candidates[0]])
    scorer = bench.scorer(Target.of(strategy or placement.strategy, placement))
    everyone = snapshot.data.remember(
        ("people", scope), lambda: questions.people_in(snapshot, scope)
    )
    block = questions.audience_block(snapshot, everyone, candidates, scope)
    settled = Interaction.reports.personal().filter(
        item=item_id, kind__in=kinds.settled(repeats=False)
    )
    since_the_build = set(settled.values_list("visitor", flat=True))

    wanted = 2 * m
    while True:  # deeper, while too few of the best may be written to
        if isinstance(scorer, Blended):
            scorer.deepened(wanted)
        answer = scorer.answer(block)
        columns = best(answer.scores, 1, wanted, block.excluded)
        visitors = snapshot.visitors[everyone[columns[0]]].tolist()
        people = reachable([visitor for visitor in visitors if visitor not in since_the_build])
        if len(people) >= m or len(visitors) < wanted:
            break
        wanted *= 5
    places = [place for place, visitor in enumerate(visitors) if visitor in people][:m]
    reasons = answer.explain(np.zeros(len(places), int), columns[0, places])
    scores = gather(answer.scores, columns)[0, places].tolist()
    titles = _titles([keys[anchor] for anchor in set(reasons.anchors) - {-1}], scope)
    config = current()
    members = []
    for at, place in enumerate(places):
        (source, text, wordless, plain), anchor, words = (
            reasons.wordings[at],
            reasons.anchors[at],
            config.quotable(reasons.words[at], snapshot.data.items.private),
        )
        title = titles.get(keys[anchor]) if anchor >= 0 else ""
        text = plain if title is None else text if words else wordless
        members.append(
            Member(
                *people[visitors[place]], scores[at], word(text, title or "", quoted(words)), source
            )
        )
    return members


def _titles(refs: list[str], scope: str) -> dict[str, str]:
    """A reason may end up in a mail to that person, so it names only visible products."""
    store = DatabaseStore(None, scope)
    shown = (store.visible(chunk) for chunk in db.chunks(refs))
    return {ref: title_of(ref, obj) for objects in shown for ref, obj in objects.items()}
