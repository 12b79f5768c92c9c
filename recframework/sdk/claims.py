"""A reason is a claim. Each wording names the evidence that it needs, and a weaker wording for
when that is lacking. The engine checks them for every plugin, whichever of them it uses."""

from typing import NamedTuple

import numpy as np

from recframework.core.reasons import NO_CLAIM, gettext_noop
from recframework.sdk import evidence
from recframework.sdk.dataset import Dataset
from recframework.sdk.evidence import LATELY_DAYS, Evidence


class Claim(NamedTuple):
    needs: Evidence | None
    otherwise: str


CLAIMS: dict[str, Claim] = {}


def claim(text: str, needs: Evidence | None = None, otherwise: str = NO_CLAIM) -> str:
    """Declare what a wording needs, and return it. `needs(data, named, items)` says for which
    results it is true; `named` is the item that each reason names, or -1. The others get the
    wording `otherwise`, as does a reason with `{words}` of which none may be quoted."""
    CLAIMS[text] = Claim(needs, otherwise)
    return text


def truest(text: str, data: Dataset, named: np.ndarray, items: np.ndarray) -> np.ndarray:
    """For each result, this wording or the first weaker one that is true."""
    texts, left = np.full(len(items), text, object), np.arange(len(items))
    for _ in CLAIMS:
        needs, text = CLAIMS.get(text, (None, text))
        if not (needs and len(left)):
            return texts
        left = left[~np.asarray(needs(data, named[left], items[left]), bool)]
        texts[left] = text
    raise ValueError(f"the weaker wordings of {text!r} lead back to it")


CHOSEN_BY = claim(
    gettext_noop("Chosen by shoppers who also chose {item}"), evidence.chosen_by_both(often=False)
)
BOUGHT_WITH = claim(
    gettext_noop("Also bought with {item}"), evidence.in_one("purchase", often=False), CHOSEN_BY
)
VIEWED_WITH = claim(
    gettext_noop("Also viewed with {item}"), evidence.in_one("view", often=False), CHOSEN_BY
)
POPULAR = claim(gettext_noop("Popular in this shop"), evidence.among_the_most_chosen(0.3))

# The wordings of the built-in recommenders, which any other may use too.
for text in ("Often bought with {item}", "Often bought together"):
    claim(text, evidence.in_one("purchase", often=True), BOUGHT_WITH)
for text in ("Often viewed with {item}", "Often viewed together"):
    claim(text, evidence.in_one("view", often=True), VIEWED_WITH)
for text in ("Often chosen with {item}", "Often chosen together"):
    claim(text, evidence.chosen_by_both(often=True), CHOSEN_BY)
for text in ("Often chosen after {item}", "Often chosen next"):
    claim(text, evidence.in_sequence(after=True), CHOSEN_BY)
claim("Often chosen before {item}", evidence.in_sequence(after=False), CHOSEN_BY)
for text in ("Bought with products like {item}", "Bought with similar products"):
    claim(text, evidence.bought_with_a_look_alike)
claim("A best seller", evidence.among_the_most_chosen(0.1, "purchase"), POPULAR)
claim("Trending now", evidence.among_the_most_chosen(0.2, days=LATELY_DAYS), POPULAR)
claim("Highly rated", evidence.is_highly_rated, POPULAR)
claim("New in the shop", evidence.is_new)
