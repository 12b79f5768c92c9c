"""A refresh: the last full build's plan and weights, for the rows that later changes touch."""

from itertools import compress
from typing import NamedTuple

import numpy as np
from django.utils import timezone

from recframework.core.goals import Owner
from recframework.engine import snapshot_cache
from recframework.engine.builds.syncing import last_tallies
from recframework.engine.data.event_log import EventLog
from recframework.engine.data.features import current_catalogue, has_changed
from recframework.engine.data.read_events import read_snapshot
from recframework.engine.data.search import term_index
from recframework.engine.data.snapshot import Catalogue, Snapshot
from recframework.engine.plan import Plan
from recframework.engine.reports import BuildReport
from recframework.engine.scoring.questions import BLOCK
from recframework.engine.stages import check_open
from recframework.ingest import catching_up
from recframework.models import Item, Run
from recframework.sdk import Events, Items, keep_top

NEIGHBOURS = 30  # of a new or edited product, whose rows may gain or lose it


def sync(run: Run) -> None:
    if not (full := snapshot_cache.newest_fitted()):
        raise LookupError("A refresh needs a full build before it.")
    catching_up.catch_up_catalogs()
    plan, failed = Plan.of(full), BuildReport.from_json(full.report).failed
    plan.tallies = catching_up.catch_up_sources(last_tallies())
    plan.targets = [
        each for each in plan.targets if each.goal.is_served and str(each) not in failed
    ]
    plan.full, plan.since, plan.activity = full.pk, plan.read_at, catching_up.activity()
    plan.read_at = timezone.now().isoformat()
    plan.save(run)


def read(run: Run) -> None:
    plan = Plan.of(run)
    assert plan.full
    catalogue = Catalogue.load(plan.full, mapped=True)
    if has_changed(catalogue, plan.since):
        catalogue = current_catalogue(catalogue, plan.full, plan.extractors)
        catalogue.save(run.pk)
    earlier = EventLog.load(plan.full)
    now = read_snapshot(catalogue, earlier.brought_up_to_date() if earlier else EventLog.read())
    check_open(run)
    now.save(run.pk)
    run.report = BuildReport(**now.sizes()).to_json()
    run.save(update_fields=["report"])


class Touched(NamedTuple):
    """What has changed since the full build."""

    added: Events
    items: np.ndarray  # a mask of those whose rows are made again whatever was added
    people: np.ndarray  # and of the people

    @classmethod
    def of(cls, run: Run, then: Snapshot, now: Snapshot) -> "Touched":
        before, items = then.data.events, np.zeros(len(now.data.items), bool)
        old, new = _identities(then), _identities(now)
        added = now.data.events[_missing(new, old)]
        # What someone takes back no longer pairs with anything else of theirs.
        withdrawn = np.unique(before.person[_missing(old, new)])
        items[before.item[np.isin(before.person, withdrawn)]] = True
        visitors = np.r_[now.visitors[added.person], then.visitors[withdrawn]]

        described = _described(run, then, now)
        items[described] = True
        items[_neighbours(now.data.items, described)] = True
        items[_neighbours(then.data.items, described[described < len(then.data.items)])] = True
        return cls(added, items, np.isin(now.visitors, visitors))

    def among(self, numbers: np.ndarray, owner: Owner, kinds: tuple[str, ...]) -> np.ndarray:
        """Those whose rows are made again. Where only some `kinds` of event make a pair, the
        others touch no item: most of what a shop sees in a quarter of an hour is views."""
        if owner == Owner.PERSON:
            return numbers[self.people[numbers]]
        added = self.added[self.added.of(*kinds)] if kinds else self.added
        return numbers[self.items[numbers] | np.isin(numbers, added.item)]


def touched_terms(run: Run, then: Snapshot, now: Snapshot) -> set[str]:
    """The search terms that a new or edited product has, or had."""
    described, found = _described(run, then, now), set[str]()
    for items in (then.data.items, now.data.items) if len(described) else ():
        terms, index = term_index(items)
        found.update(compress(terms, index[:, described[described < len(items)]].sum(axis=1)))
    return found


def _identities(snapshot: Snapshot) -> np.ndarray:
    """A number for each event, which changes if it passes to another person, as at a login."""
    return snapshot.event_ids << 32 ^ snapshot.visitors[snapshot.data.events.person]


def _missing(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """A mask of the few `values` that the `others` lack. `np.isin` takes ten times as long."""

    def among(these: np.ndarray, ascending: np.ndarray) -> np.ndarray:
        return np.r_[ascending, -1][ascending.searchsorted(these)] == these

    ascending = np.sort(values)
    return among(values, ascending[~among(ascending, np.sort(others))])


def _described(run: Run, then: Snapshot, now: Snapshot) -> np.ndarray:
    """The items that were added or edited."""
    edited = Item.objects.filter(changed_at__gte=Plan.of(run).since).values_list("pk", flat=True)
    added = np.arange(len(then.data.items), len(now.data.items))
    return np.union1d(np.flatnonzero(np.isin(now.item_table.ids, list(edited))), added)


def _neighbours(items: Items, numbers: np.ndarray) -> np.ndarray:
    others = items.vectors.T.tocsr()
    blocks = (numbers[start : start + BLOCK] for start in range(0, len(numbers), BLOCK))
    found = (keep_top(items.vectors[block] @ others, NEIGHBOURS + 1).indices for block in blocks)
    return np.concatenate([np.zeros(0, int), *found])
