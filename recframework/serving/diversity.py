"""Against the sameness of content-based lists."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from recframework.models import Placement
from recframework.serving.question import Pick, Ranking

# A family of near-duplicates gets at most so many places, in any run of so many.
MILD = (2, 3)
STRONG = (1, 4)
LOOK_AHEAD = 200  # past this many near-duplicates in waiting, the list has nothing else to offer


def spread(picks: Iterator[Pick], level: str, bought: set[int]) -> Iterator[Pick]:
    """Hold near-duplicates back until their turn. Who bought one of a family needs fewer."""
    shown: list[int] = []
    strong = level == Placement.Diversity.STRONG

    def has_room(family: int) -> bool:
        most, run = STRONG if strong or family in bought else MILD
        return not family or shown[-(run - 1) :].count(family) < most

    waiting: list[Pick] = []
    for pick in picks:
        if has_room(pick.family):  # none that waits has, or it would have gone
            shown.append(pick.family)
            yield pick
        else:
            waiting.append(pick)
        while waiting and (
            ready := next((p for p in waiting if has_room(p.family)), None)
            or (waiting[0] if len(waiting) > LOOK_AHEAD else None)
        ):
            waiting.remove(ready)
            shown.append(ready.family)
            yield ready
    yield from waiting


def capped(
    picks: Iterator[Pick], values_of: Callable[[str], Iterable[object]], most: int, out: Ranking
) -> Iterator[Pick]:
    """At most `most` picks with any one value of an attribute."""
    used: Counter[object] = Counter()
    for pick in picks:
        values = set(values_of(pick.ref))
        if all(used[value] < most for value in values):
            used.update(values)
            yield pick
        else:
            out.left_out[pick.ref] = ("limit", "")
