"""The store that history is replayed through. It makes a block of rows when one of them is read."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from recframework.core.goals import Owner
from recframework.core.keys import digest
from recframework.core.lists import CATALOGUE, item_subject, person_subject, scope_subject
from recframework.core.manifest import Entry, Manifest
from recframework.core.words import fold
from recframework.engine.data.snapshot import Snapshot
from recframework.engine.learning.cases import Case
from recframework.engine.scoring import catalogue, rows
from recframework.engine.scoring.questions import BLOCK
from recframework.engine.scoring.recipes import Recipe
from recframework.serving.lists import Lists
from recframework.serving.question import Key, Values
from recframework.serving.rules import has

TABLES = -1  # the set that holds the table


class MemoryStore(Mapping[Key, bytes]):
    """The rows of one scope that these cases need, without reasons."""

    def __init__(self, snapshot: Snapshot, scope: str, cases: list[Case]) -> None:
        self.snapshot, self.scope, keys = snapshot, scope, snapshot.data.items.keys
        self.numbers = {key: number for number, key in enumerate(keys)}
        self.offered = {keys[number] for number in snapshot.candidates(scope)}
        people = (case.person for case in cases if case.person is not None)
        self.blocks = {
            Owner.PERSON: _blocks({person_subject(snapshot.visitors[p], scope): p for p in people}),
            Owner.ITEM: _blocks({item_subject(keys[i], scope): i for c in cases for i in c.items}),
            Owner.SHOP: _blocks({scope_subject(scope): 0}),
        }
        self.recipes: dict[int, Recipe] = {}
        table = rows.in_pieces(scope, catalogue.table_of(snapshot, scope).encode(), 0)
        self.made = {(TABLES, piece.subject): piece.data for piece in table}
        self.people: dict[Key, bytes] = {}  # only the latest block: theirs are the longest rows

    def __getitem__(self, key: Key) -> bytes:
        list_set, subject = key
        if key not in self.made and key not in self.people:
            recipe = self.recipes[list_set]
            owner = next((s for s in Owner if subject in self.blocks[s] and recipe.used(s)), None)
            if owner:
                made = rows.make_rows(recipe, owner, self.scope, self.blocks[owner][subject], False)
                found = {(list_set, row.subject): row.data for row in made}
                if owner == Owner.PERSON:
                    self.people = {k: v for k, v in self.people.items() if k[0] != list_set} | found
                else:
                    self.made |= found
        return self.people.get(key) or self.made[key]

    def __iter__(self) -> Iterator[Key]:
        return iter(self.made | self.people)

    def __len__(self) -> int:
        return len(self.made) + len(self.people)

    def put(self, list_set: int, recipe: Recipe, heading: str = "") -> Lists:
        """Let a set hold this recipe's rows from now on."""
        self.recipes[list_set], self.people = recipe, {}
        self.made = {key: data for key, data in self.made.items() if key[0] != list_set}
        return Lists(recipe.target.spec.name, heading, recipe.goal, rows.entry(recipe, list_set))

    def rows(self, keys: Iterable[Key], private: Iterable[Key] = ()) -> Mapping[Key, bytes]:
        return self

    def having(self, name: str, value: str) -> list[str]:
        found = self.attributes(list(self.numbers), {name})
        return [ref for ref, own in found.items() if has(own, name, value)]

    def attributes(self, refs: list[str], names: set[str]) -> Mapping[str, Values]:
        items, wanted = self.snapshot.data.items, set(map(fold, names))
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


def manifest(snapshot: Snapshot) -> Manifest:
    """What serving must know to read from these stores."""
    return Manifest({CATALOGUE: Entry([TABLES])}, snapshot.scopes, float(snapshot.top_rating))


def by_scope(snapshot: Snapshot, cases: list[Case]) -> Iterator[tuple[MemoryStore, list[int]]]:
    """A store for each scope that is asked about, with the places of its cases."""
    for scope in dict.fromkeys(case.question.scope for case in cases):
        own = [at for at, case in enumerate(cases) if case.question.scope == scope]
        # Shuffled, but with one person's cases together, so that their row is made once.
        own.sort(key=lambda at: digest(cases[at].unit))
        yield MemoryStore(snapshot, scope, [cases[at] for at in own]), own


def _blocks(numbers: dict[int, int]) -> dict[int, np.ndarray]:
    """For each subject, the numbers whose rows are made along with its own."""
    everyone = np.array(list(numbers.values()), int)
    blocks = np.split(everyone, range(BLOCK, len(everyone), BLOCK))
    return {subject: blocks[at // BLOCK] for at, subject in enumerate(numbers)}
