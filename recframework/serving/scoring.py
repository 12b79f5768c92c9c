"""The one function that scores a question from its stored rows. Learning replays history
through it, so a blend is fitted to just what it will be given."""

from dataclasses import dataclass, field

import numpy as np

from recframework.core.blend import shares
from recframework.core.goals import Situation, Source
from recframework.core.rows import Row
from recframework.core.signals import PROFILE, Inputs
from recframework.core.table import ScopeTable
from recframework.serving.lists import ShopRow
from recframework.serving.taste import Taste

ITEM, PERSON, SHOP = Source.ITEM, Source.PERSON, Source.SHOP


@dataclass(slots=True)
class Recalled:
    """A row that speaks for a question."""

    row: Row
    source: Source
    weights: np.ndarray  # under each fade
    query: str = ""  # if it is a search term's


@dataclass(slots=True)
class Evidence:
    situation: Situation
    table: ScopeTable
    rows: list[Recalled] = field(default_factory=list)
    shop: ShopRow | None = None
    taste: Taste | None = None


@dataclass(slots=True)
class Scored:
    positions: np.ndarray  # of the candidates in the table, ascending
    shares: np.ndarray  # signals by candidates, each as a share of its best
    scale: float  # the best score of any signal
    columns: np.ndarray  # the candidate that each link of the rows leads to, row after row

    def scores(self, inputs: Inputs) -> np.ndarray:
        return inputs.blend.apply(inputs.names, self.shares)


def gather(evidence: Evidence, inputs: Inputs, also: np.ndarray) -> Scored:
    """Each signal's score for all that the rows link to, and for the positions in `also`."""
    linked = [each.row.items for each in evidence.rows]
    found = np.concatenate([evidence.table.find(np.concatenate(linked)), also]) if linked else also
    positions, columns = np.unique(found, return_inverse=True)
    total = np.zeros((len(positions), len(inputs.names)), np.float32)
    matches, live, start = None, inputs.places[ITEM], 0
    for each in evidence.rows:
        own, scores = columns[start : start + len(each.row)], each.row.scores()
        start += len(own)
        if each.source == PERSON:
            total[own, inputs.places[PERSON]] = scores[:, inputs.columns[PERSON]]
        elif not each.query:
            total[own, live] += scores[:, inputs.columns[ITEM]] * each.weights[inputs.fades]
        else:
            matches = np.zeros_like(total[:, live]) if matches is None else matches
            matches[own] += scores * each.weights[inputs.fades]
    if evidence.shop:
        total[:, inputs.places[SHOP]] = evidence.shop.scores[positions][:, inputs.columns[SHOP]]
    if evidence.taste and PROFILE in inputs.names:
        total[:, -1] = evidence.taste.fit(positions)
    total[positions == 0] = 0  # what the table lacks
    share = shares(np.ascontiguousarray(total.T))
    if matches is not None:
        # No plugin has scored a search's matches, so they speak through every item signal, as
        # much as the searches weigh among the events.
        part = _searches_part(evidence.rows)[inputs.fades, None]
        share[live] += part * (shares(matches.T) - share[live])
    return Scored(positions, share, float(total.max(initial=0)), columns[:start])


def _searches_part(rows: list[Recalled]) -> np.ndarray:
    searches = sum({each.query: each.weights for each in reversed(rows) if each.query}.values())
    others = sum(each.weights for each in rows if each.source == ITEM and not each.query)
    return searches / np.maximum(searches + others, 1e-30)
