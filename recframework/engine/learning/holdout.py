"""History cut into a past and what came next."""

from dataclasses import dataclass, replace

import numpy as np

from recframework.engine.data.snapshot import Snapshot
from recframework.sdk import Events, Matrix, sparse

HELD_DAYS = 28
HELD_SHARE = 0.2  # at most; also the share that is held back at random from undated history
LONGEST_SILENCE = 7  # days without any event that count towards that
MOST_EVENTS = 1_000_000  # to learn from
LIKED = 0.5  # the weight from which an event is a right answer: four stars, but not a view


@dataclass(frozen=True)
class HistorySplit:
    """Ages run back from the cut, so those of later events are negative."""

    past: Snapshot
    since: Events  # all that came after the cut
    future: Events  # of those, the stretch that is held back
    days: float  # its length; 0 when history has no dates and was split at random

    def chosen(self, events: Events) -> Matrix:
        """All people by items: what each chose among these. A site with only views counts those."""
        strong = (self.past.data.events.weight >= LIKED).any()
        liked = events[events.weight >= LIKED if strong else events.weight > 0]
        shape = (len(self.past.visitors), len(self.past.data.items))
        return sparse(1, liked.person, liked.item, shape).sign()

    def without_the_unchosen(self) -> "HistorySplit":
        """What nobody had chosen even by the end may not have been on sale."""
        item_table = self.past.item_table
        chosen = np.isin(
            np.arange(len(item_table.ids)), np.r_[self.past.data.events.item, self.future.item]
        )
        return replace(
            self,
            past=replace(
                self.past, item_table=replace(item_table, offered=item_table.offered & chosen)
            ),
        )


def sampled(snapshot: Snapshot) -> Snapshot:
    """A large shop's blends are learned from some of its people, each with their whole history."""
    if (size := len(events := snapshot.data.events)) <= MOST_EVENTS:
        return snapshot
    chosen = np.random.default_rng(0).random(len(snapshot.visitors)) < MOST_EVENTS / size
    return snapshot.with_events(events[chosen[events.person]])


def hold_back(snapshot: Snapshot, step: int = 0) -> HistorySplit:
    """Hold back the newest stretch of history. Each `step` moves the stretch into the past."""
    events = snapshot.data.events
    if not snapshot.data.dated or np.mean(events.age == events.age.max()) > 1 - HELD_SHARE:
        # Whole orders go one way or the other, unless a person's history is all one basket.
        person, basket = events.person.astype(np.int64), events.basket
        ordered = len(np.unique(basket)) > 1.2 * len(np.unique(person))
        _, unit = np.unique(basket if ordered else person << 32 | events.item, return_inverse=True)
        held = (np.random.default_rng(step).random(len(events)) < HELD_SHARE)[unit]
        future = replace(events[held], age=np.zeros(held.sum(), np.float32))
        return HistorySplit(snapshot.with_events(events[~held]), future, future, 0)
    silence = _silence(events.age)
    busy = events.age - silence
    days = min(HELD_DAYS, np.quantile(busy, HELD_SHARE, method="lower"))
    days = float(busy[busy >= max(days, 1e-6)].min(initial=busy.max()))
    end = np.ceil(step * days * 0.75) if days >= 1 else step * days * 0.75
    later, held = busy < end + days, busy >= end
    cut = np.float32(end + days) + silence[~later].min(initial=silence.max())
    events = replace(events, age=events.age - cut)
    return HistorySplit(
        snapshot.with_events(events[~later]), events[later], events[later & held], days
    )


def _silence(ages: np.ndarray) -> np.ndarray:
    """For each event, the days since then that do not count, as when an old export is followed by
    a few new views. A stretch that is held back must not be spent on those."""
    distinct, which = np.unique(ages, return_inverse=True)
    return (np.diff(distinct, prepend=0) - LONGEST_SILENCE).clip(0).cumsum().astype("f")[which]
