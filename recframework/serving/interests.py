"""`recs.interests`: what a person's history says that they like, in words that they may see."""

from collections import Counter, defaultdict
from typing import Any, NamedTuple

from recframework.core.words import fold
from recframework.hosts import identity
from recframework.hosts.caching import keep_out_of_caches
from recframework.hosts.failsoft import failsoft
from recframework.models import Attribute
from recframework.serving.config import current
from recframework.serving.people import read_person
from recframework.serving.taste import likings

EVENTS = 200
EVENTS_TO_HALVE = 30


class Interest(NamedTuple):
    attribute: str
    value: str
    share: float  # of all that the person showed a liking for


def interests(who: Any, n: int = 8) -> list[Interest]:
    """A person's strongest attribute values. Recent events count more; dislikes count against."""
    if digest := identity.person_digest(who):
        keep_out_of_caches(who)
    with failsoft("reading a person's interests"):
        config = current()
        liking = _liking(digest, config.top_rating)
        values = Attribute.objects.filter(item__in=liking, kind=Attribute.Kind.CATEGORY)
        spelling: dict[tuple[str, str], str] = {}
        strength: Counter[tuple[str, str]] = Counter()
        for item, name, value in sorted(set(values.values_list("item", "name", "value"))):
            if fold(name) not in config.private:
                strength[name, spelling.setdefault((name, fold(value)), value)] += liking[item]
        total = sum(weight for weight in liking.values() if weight > 0)
        return [Interest(*pair, min(s / total, 1)) for pair, s in strength.most_common(n) if s > 0]
    return []


def _liking(digest: int | None, top_rating: float) -> dict[int, Any]:
    liking: dict[int, float] = defaultdict(float)
    if person := digest and read_person(digest, most=EVENTS):
        for step, (event, weight) in enumerate(likings(person, top_rating)):
            if event.number:
                liking[event.number] += weight * 0.5 ** (step / EVENTS_TO_HALVE)
    return liking
