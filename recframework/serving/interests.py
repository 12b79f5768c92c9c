"""`recs.interests`: what a person's history says that they like, in words that they may see."""

from collections import Counter, defaultdict
from typing import Any, NamedTuple

from recframework.conf import kind_weights
from recframework.core import kinds
from recframework.core.words import fold
from recframework.failsoft import failsoft
from recframework.hosts import identity
from recframework.models import Attribute, Interaction
from recframework.serving.config import current

EVENTS = 200
EVENTS_TO_HALVE = 30


class Interest(NamedTuple):
    attribute: str
    value: str
    share: float  # of all that the person showed a liking for


def interests(who: Any, n: int = 8) -> list[Interest]:
    """A person's strongest attribute values. Recent events count more; dislikes count against."""
    digest = identity.person_digest(who)
    with failsoft("reading a person's interests"):
        config = current()
        liking = _liking(digest, config.top_rating) if digest is not None else {}
        values = Attribute.objects.filter(item__in=liking, kind=Attribute.Kind.CATEGORY)
        spelling: dict[tuple[str, str], str] = {}
        strength: Counter[tuple[str, str]] = Counter()
        for item, name, value in sorted(set(values.values_list("item", "name", "value"))):
            if fold(name) not in config.private:
                strength[name, spelling.setdefault((name, fold(value)), value)] += liking[item]
        total = sum(weight for weight in liking.values() if weight > 0)
        return [Interest(*pair, min(s / total, 1)) for pair, s in strength.most_common(n) if s > 0]
    return []


def _liking(digest: int, top_rating: float) -> dict[int, Any]:
    events = Interaction.objects.counted().filter(visitor__digest=digest, visitor__opted_out=False)
    newest = events.exclude(item=None).order_by("-pk").values_list("item", "kind", "value")
    liking: dict[int, float] = defaultdict(float)
    weights = kind_weights()
    for step, (item, kind, value) in reversed(list(enumerate(newest[:EVENTS]))):
        weight = weights.get(kind, 0) * 0.5 ** (step / EVENTS_TO_HALVE)
        if kind == "rating" and value is not None:
            weight *= kinds.liking(value, top_rating)
        liking[item] = weight + (0 if kind in kinds.VERDICTS else liking[item])
    return liking
