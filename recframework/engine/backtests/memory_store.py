"""The store that backtests rank through. It makes a block of lists when one of them is read."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from recframework.core.goals import Goal
from recframework.core.lists import RankedList, item_subject, person_subject, shop_subject
from recframework.core.words import fold
from recframework.engine.plan import Target
from recframework.engine.scoring import lists
from recframework.engine.scoring.questions import BLOCK
from recframework.engine.scoring.workbench import Workbench
from recframework.serving.question import Key, Values


class MemoryStore(Mapping[Key, RankedList]):
    """The lists of one scope, for these people and items alone. A set is a place in `targets`."""

    def __init__(
        self,
        bench: Workbench,
        targets: list[Target],
        scope: str,
        people: Iterable[int],
        items: Iterable[int],
    ) -> None:
        self.bench, self.targets, self.scope = bench, targets, scope
        snapshot, keys = bench.snapshot, bench.snapshot.data.items.keys
        self.numbers = {key: number for number, key in enumerate(keys)}
        self.offered = {keys[number] for number in snapshot.candidates(scope)}
        self.of_people = _blocks({person_subject(snapshot.visitors[p], scope): p for p in people})
        self.of_items = _blocks({item_subject(keys[item], scope): item for item in items})
        self.made: dict[Key, RankedList] = {}

    def __getitem__(self, key: Key) -> RankedList:
        if key not in self.made:
            list_set, subject = key
            target = self.targets[list_set]
            blocks = {
                Goal.PERSONAL: self.of_people,
                Goal.POPULAR: {shop_subject(self.scope): np.zeros(1, int)},
            }.get(target.goal, self.of_items)
            for made in lists.make_lists(self.bench, target, self.scope, blocks[subject]):
                self.made[list_set, made.subject] = made.ranked
        return self.made[key]

    def __iter__(self) -> Iterator[Key]:
        return iter(self.made)

    def __len__(self) -> int:
        return len(self.made)

    def forget(self, list_set: int) -> None:
        self.made = {key: ranked for key, ranked in self.made.items() if key[0] != list_set}

    def lists(self, keys: Collection[Key]) -> Mapping[Key, RankedList]:
        return self

    def attributes(self, refs: list[str], names: set[str]) -> Mapping[str, Values]:
        items, wanted = self.bench.snapshot.data.items, set(map(fold, names))
        found: dict[str, Any] = {ref: {} for ref in refs if ref in self.numbers}
        for name in (name for name in items.categories if fold(name) in wanted):
            for ref, own in found.items():
                values = items.categories[name][self.numbers[ref]]
                own.setdefault(fold(name), []).extend((fold(value), None) for value in values)
        for name in (name for name in items.numbers if fold(name) in wanted):
            for ref, own in found.items():
                if not np.isnan(number := float(items.numbers[name][self.numbers[ref]])):
                    own.setdefault(fold(name), []).append((f"{number:.15g}", number))
        return found

    def visible(self, refs: list[str]) -> Mapping[str, Any]:
        return {ref: self.numbers[ref] for ref in refs if ref in self.offered}


def _blocks(numbers: dict[int, int]) -> dict[int, np.ndarray]:
    """For each subject, the numbers whose lists are made along with its own."""
    everyone = np.array(list(numbers.values()), int)
    blocks = np.split(everyone, range(BLOCK, len(everyone), BLOCK))
    return {subject: blocks[at // BLOCK] for at, subject in enumerate(numbers)}
