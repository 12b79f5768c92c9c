"""The names under which stored rows are found."""

from collections.abc import Iterable
from functools import lru_cache

from recframework.core.goals import Goal
from recframework.core.keys import digest

FORMAT = 5  # of rows, snapshots and state; what was stored under another is built again
EVENT_LOG = "log"  # the name under which a build keeps the events that it read
CATALOGUE = "catalogue"  # the manifest's entry for each scope's table, and the search terms' rows


@lru_cache(10_000)
def item_subject(ref: str, scope: str) -> int:
    return digest("item", ref, scope)


def person_subject(visitor_id: int, scope: str) -> int:
    return digest("person", visitor_id, scope)


def term_subject(term: str, scope: str) -> int:
    return digest("term", term, scope)


def scope_subject(scope: str, piece: int = 0) -> int:
    """What covers a whole scope is stored in pieces, since a database limits a row's size."""
    return digest("scope", scope, piece)


def purpose(goal: str, repeats: bool = False, catalogs: Iterable[str] = ()) -> str:
    """What lists are for: the goal, whether they hold what the person already has, and which
    catalogues they draw on."""
    name = f"{goal}+repeats" if repeats and goal == Goal.PERSONAL else str(goal)
    return f"{name}@{digest(*sorted(catalogs)) % 16**8:x}" if catalogs else name


def entry_name(
    strategy_id: int, goal: str, repeats: bool = False, catalogs: Iterable[str] = ()
) -> str:
    """Where a manifest keeps one strategy's lists for one purpose."""
    return f"{strategy_id}:{purpose(goal, repeats, catalogs)}"
