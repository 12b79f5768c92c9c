"""What people did, as arrays."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from recframework.core.kinds import VERDICTS
from recframework.sdk.matrices import Matrix, fading, scaled, spans


@dataclass(frozen=True)
class Events:
    """One entry for each event in each array. A search appears as the items that it matches.

    Attributes:
        person: Who did it. An anonymous browser is a person, and so is an unidentified order.
        item: The item's number.
        kind: A position in `kinds`; `of` is the easy way to use it.
        weight: How much it says about taste: 1 for a purchase, negative for a dislike.
        value: The stars of a rating, else NaN.
        age: Days before the newest event in the data; all 0 when history has no dates.
        basket: The order or the visit that it belongs to.
        kinds: The names of the kinds.
    """

    person: np.ndarray
    item: np.ndarray
    kind: np.ndarray
    weight: np.ndarray
    value: np.ndarray
    age: np.ndarray
    basket: np.ndarray
    kinds: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.item)

    def __getitem__(self, which: Any) -> "Events":
        """The events that a mask, a slice or an array of positions picks."""
        if isinstance(which, np.ndarray) and which.dtype == bool:
            which = np.flatnonzero(which)  # once, and not for each array
        arrays = self.person, self.item, self.kind, self.weight, self.value, self.age, self.basket
        return Events(*(array[which] for array in arrays), self.kinds)  # type: ignore[call-arg]

    def of(self, *kinds: str) -> np.ndarray:
        """A mask of the events of these kinds."""
        found = np.zeros(len(self), bool)
        for number, kind in enumerate(self.kinds):
            if kind in kinds:
                found |= self.kind == number
        return found

    def arrays(self) -> dict[str, np.ndarray]:
        """The arrays by name."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "kinds"}


@dataclass(frozen=True)
class History:
    """Rows of events: people, orders, or the questions of an `Ask`.

    Attributes:
        events: Sorted by row; here `events.person` is the row.
        shape: Rows by items.
        fade: What remains of each event's weight.
    """

    events: Events
    shape: tuple[int, int]
    fade: np.ndarray

    @classmethod
    def of(cls, events: Events, rows: np.ndarray, shape: tuple[int, int]) -> "History":
        """Put each event in the given row, oldest first."""
        # A row's events nearly always come oldest first, and then one quick sort is enough.
        order: Any = np.argsort(rows, kind="stable") if (np.diff(rows) < 0).any() else slice(None)
        if ((np.diff(rows[order]) == 0) & (np.diff(events.age[order]) > 0)).any():
            order = np.lexsort((-events.age, rows))
        ordered = replace(events, person=rows.astype(np.int32, copy=False))[order]
        return cls(ordered, shape, np.ones(len(rows), np.float32))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> "History":
        """The rows at these positions, numbered from 0 again."""
        rows = np.arange(len(self))[rows] if isinstance(rows, slice) else np.asarray(rows, int)
        lengths = self._starts[rows + 1] - self._starts[rows]
        which = spans(self._starts[rows], lengths)
        renumbered = np.repeat(np.arange(len(rows), dtype=np.int32), lengths)
        events = replace(self.events[which], person=renumbered)
        return History(events, (len(rows), self.shape[1]), self.fade[which])

    def where(self, mask: np.ndarray) -> "History":
        """The same rows with only the events that the mask picks."""
        return self if mask.all() else History(self.events[mask], self.shape, self.fade[mask])

    @cached_property
    def weights(self) -> Matrix:
        """Rows by items, from -1 (disliked) to 1. Repeats add up, to no more than the strongest
        kind; the latest rating or dislike overrules the rest."""
        fade = np.empty(len(self._strengths), np.float32)
        fade[self._cells[0]] = self.fade
        matrix = self._by_cell(self._strengths * fade)
        matrix.eliminate_zeros()
        return matrix

    @cached_property
    def liked(self) -> Matrix:
        """`weights` without what counts against."""
        return self.weights.maximum(0) if (self.weights.data < 0).any() else self.weights

    @cached_property
    def touched(self) -> Matrix:
        """1 for each item that a row did anything with."""
        return self._by_cell(np.ones(len(self._cells[2])))

    @cached_property
    def ratings(self) -> Matrix:
        """The latest stars that each row gave each item."""
        rated = self.where(self.events.of("rating") & ~np.isnan(self.events.value))
        cell, _, items = rated._cells
        stars = np.zeros(len(items))
        stars[cell] = rated.events.value
        return rated._by_cell(stars)

    @cached_property
    def idle(self) -> np.ndarray:
        """Days since each row's latest event; 0 for an empty row."""
        idle = np.zeros(len(self), np.float32)
        idle[self.events.person] = self.events.age
        return idle

    @cached_property
    def steps(self) -> np.ndarray:
        """For each event, how many later moments its row has: 0 for the latest order."""
        events = self.events
        moment = np.cumsum(np.diff(events.age, prepend=events.age[:1]) != 0)
        return moment[self._starts[events.person + 1] - 1] - moment

    def shares(self) -> Matrix:
        """`liked`, with each row summing to 1: a product with it is a weighted average."""
        total = self.liked.sum(axis=1)
        return scaled(self.liked, rows=1 / np.where(total > 0, total, 1))

    def faded(self, days: float = np.inf, steps: float = np.inf) -> "History":
        """Halve an event's weight for every `days`, and every `steps`, before its row's latest."""
        halvings = (self.events.age - self.idle[self.events.person]) / days
        return self.weighed(
            fading(halvings + self.steps / steps if steps < np.inf else halvings, 1)
        )

    def aged(self, days: float) -> "History":
        """Halve an event's weight for every `days` before the newest event in the data."""
        return self.weighed(fading(self.events.age, days))

    def unjudged(self) -> "History":
        """Every rating that does not count against as full interest: the person did choose it."""
        events = self.events
        weight = np.where(events.of("rating") & (events.weight >= 0), np.float32(1), events.weight)
        return replace(self, events=replace(self.events, weight=weight))

    def firsts(self) -> "History":
        """Only each row's first event with each item."""
        return self.where(self._is_first)

    def weighed(self, factors: np.ndarray | float) -> "History":
        """Multiply each event's weight; for an item, the factor of its latest event holds."""
        faded = replace(self, fade=(self.fade * factors).astype(np.float32))
        vars(faded).update(_cells=self._cells, _strengths=self._strengths)  # which are costly
        return faded

    def _by_cell(self, values: np.ndarray) -> Matrix:
        _, starts, items = self._cells
        return Matrix((values.astype("f", copy=False), items.copy(), starts.copy()), self.shape)

    @cached_property
    def _is_first(self) -> np.ndarray:
        (cell, _, items), places = self._cells, np.arange(len(self.events))
        first = np.empty(len(items), np.intp)
        first[cell[::-1]] = places[::-1]
        return first[cell] == places

    @cached_property
    def _strengths(self) -> np.ndarray:
        """Each cell's weight before any fading."""
        events, (cell, _, items) = self.events, self._cells
        limit = max(1, events.weight.max(initial=0))
        total = np.bincount(cell, events.weight, len(items)).clip(-limit, limit)
        verdict = events.of(*VERDICTS)
        total[cell[verdict]] = events.weight[verdict]  # oldest first, so the latest stays
        return total.astype(np.float32)

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.searchsorted(self.events.person, np.arange(len(self) + 1))

    @cached_property
    def _cells(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The cell of each event, the first cell of each row, and the item of each cell."""
        width = max(self.shape[1], 1)
        codes = self.events.person.astype(np.int64) * width + self.events.item
        order = codes.argsort(kind="stable")  # quick, since the rows are in order already
        codes, is_first, cell = codes[order], np.ones(len(order), bool), np.empty(len(order), "i")
        is_first[1:] = codes[1:] != codes[:-1]
        cell[order], cells = is_first.cumsum(dtype="i") - 1, codes[is_first]
        starts = cells.searchsorted(np.arange(len(self) + 1) * width)
        return cell, starts.astype("i"), (cells % width).astype("i")
