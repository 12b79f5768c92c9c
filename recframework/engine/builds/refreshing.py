"""A refresh: the last full build's plan and weights, for the rows that later changes touch."""

import numpy as np
from django.utils import timezone

from recframework.core.goals import Owner
from recframework.engine import benches
from recframework.engine.data.event_log import EventLog
from recframework.engine.data.features import with_current_items
from recframework.engine.data.read_events import read_snapshot
from recframework.engine.data.snapshot import Snapshot
from recframework.engine.jobs.runs import check_open
from recframework.engine.plan import targets_of_run
from recframework.engine.scoring.questions import BLOCK
from recframework.ingest import catching_up
from recframework.models import Item, Run
from recframework.sdk import Items, keep_top

NEIGHBOURS = 30  # of a new or edited product, whose rows may gain or lose it


def sync(run: Run) -> None:
    full = _last_full()
    later = Run.objects.filter(kind=Run.Kind.REFRESH, status=Run.Status.DONE, pk__gt=full.pk)
    catching_up.catch_up_catalogs()
    tallies = catching_up.catch_up_sources((later.first() or full).plan.get("tallies", {}))
    served = {
        name: target.to_json()
        for name, target in targets_of_run(full).items()
        if target.goal.is_served and str(target) not in full.report["failed"]
    }
    run.plan = full.plan | {
        "full": full.pk,
        "targets": served,
        "tallies": tallies,
        "activity": catching_up.activity(),
        "since": full.plan["read_at"],
        "read_at": timezone.now().isoformat(),
    }
    run.save(update_fields=["plan"])


def read(run: Run) -> None:
    full = Run.objects.get(pk=run.plan["full"])
    then = benches.bench_of(full).snapshot
    current = with_current_items(then, full.pk, run.plan["extractors"])
    log = EventLog.read(EventLog.load(full.pk))
    now = read_snapshot(current.data.items, current.shelf, log)
    check_open(run)
    now.save(run.pk)
    benches.keep(benches.key_of(run), benches.workbench(run, now, then))
    run.report = now.sizes()
    run.save(update_fields=["report"])


def touched(run: Run, then: Snapshot, now: Snapshot) -> dict[Owner, np.ndarray]:
    """Masks of the items and of the people whose rows are made again."""
    size, known = len(now.data.items), len(then.data.items)
    items = (_by_item(then, size) != _by_item(now, size)).any(axis=0)

    visitors = np.union1d(then.visitors, now.visitors)
    before, after = (_by_visitor(each, visitors) for each in (then, now))
    changed = (before != after).any(axis=0) & (visitors > 0)
    # What someone takes back no longer pairs with anything else of theirs.
    withdrawn = np.isin(then.visitors, visitors[changed & (after[0] < before[0])])
    items[then.data.events.item[withdrawn[then.data.events.person]]] = True

    edited = Item.objects.filter(changed_at__gte=run.plan["since"]).values_list("pk", flat=True)
    described = np.union1d(
        np.flatnonzero(np.isin(now.shelf.ids, [*edited])), np.arange(known, size)
    )
    items[described] = True
    items[_neighbours(now.data.items, described)] = True
    items[_neighbours(then.data.items, described[described < known])] = True
    return {Owner.ITEM: items, Owner.PERSON: np.isin(now.visitors, visitors[changed])}


def _last_full() -> Run:
    if not (full := benches.newest_fitted()):
        raise LookupError("A refresh needs a full build before it.")
    return full


def _by_item(snapshot: Snapshot, size: int) -> np.ndarray:
    """Figures that differ if an item's events do."""
    events = snapshot.data.events
    summed = (None, snapshot.visitors[events.person], np.round(events.weight * 1000))
    return np.array([np.bincount(events.item, each, size) for each in summed])


def _by_visitor(snapshot: Snapshot, visitors: np.ndarray) -> np.ndarray:
    """The same for each of these visitors, beginning with their number of events."""
    place = visitors.searchsorted(snapshot.visitors)
    counts = np.bincount(place[snapshot.data.events.person], minlength=len(visitors))
    return np.array([counts, np.bincount(place, snapshot.last_events, len(visitors))])


def _neighbours(items: Items, numbers: np.ndarray) -> np.ndarray:
    others = items.vectors.T.tocsr()
    blocks = (numbers[start : start + BLOCK] for start in range(0, len(numbers), BLOCK))
    found = (keep_top(items.vectors[block] @ others, NEIGHBOURS + 1).indices for block in blocks)
    return np.concatenate([np.zeros(0, int), *found])
