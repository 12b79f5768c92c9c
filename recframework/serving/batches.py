"""Many people's lists through the one ranking function, sharing the queries that they can."""

import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from recframework import db
from recframework.core.lists import person_subject
from recframework.hosts import registry
from recframework.serving.config import Config, Slot
from recframework.serving.people import Items
from recframework.serving.question import Key, Question, Ranking
from recframework.serving.ranking import rank
from recframework.serving.store import DatabaseStore, read_rows

KEPT = 20_000  # products and rows
FRESH_FOR = 30  # seconds, after which a product may have sold out
_UNREAD = object()


class Job(NamedTuple):
    slot: Slot
    question: Question
    viewer: Any
    n: int


class KeptRows(Mapping[Key, bytes]):
    """Reads a row when it is first looked up. Most people need only their own."""

    def __init__(self) -> None:
        self.kept: dict[Key, bytes] = {}  # empty where none is stored

    def read(self, keys: list[Key]) -> None:
        self.kept |= dict.fromkeys(keys, b"") | read_rows(keys)

    def __contains__(self, key: Any) -> bool:
        if key not in self.kept:
            self.read([key])
        return bool(self.kept[key])

    def __getitem__(self, key: Key) -> bytes:
        if key not in self:
            raise KeyError(key)
        return self.kept[key]

    def __iter__(self) -> Iterator[Key]:
        return filter(self.kept.get, self.kept)

    def __len__(self) -> int:
        return sum(1 for _ in self)


class SharedStore(DatabaseStore):
    """For all who see the same products. While `guessing`, it takes for visible what it has not
    fetched yet, so that one query can then fetch what a whole batch came to need."""

    def __init__(self, scope: str, config: Config, viewer: Any, rows: KeptRows) -> None:
        super().__init__(None, scope, config, viewer)
        self.stored, self.objects, self.guessing = rows, dict[str, Any](), False

    def rows(self, keys: Iterable[Key], private: Iterable[Key] = ()) -> Mapping[Key, bytes]:
        return self.stored

    def visible(self, refs: list[str]) -> Mapping[str, Any]:
        if not self.guessing:
            for chunk in db.chunks(ref for ref in refs if ref not in self.objects):
                self.objects |= dict.fromkeys(chunk) | dict(super().visible(chunk))
        found = ((ref, self.objects.get(ref, _UNREAD)) for ref in refs)
        return {ref: obj for ref, obj in found if obj is not None}


class Batches:
    """Remembers products and rows from one batch to the next, within limits of size and age."""

    def __init__(self) -> None:
        self.stores: dict[Any, SharedStore] = {}
        self.rows, self.items = KeptRows(), Items()
        self.version, self.since = 0, 0.0

    def rank(self, config: Config, jobs: list[Job]) -> list[Ranking]:
        self._forget_if_due(config)
        own = self._read_own_rows(jobs)
        stores = [self._store(config, job) for job in jobs]

        def ranked(at: int) -> Ranking:
            return rank(config, jobs[at].slot, jobs[at].question, stores[at], jobs[at].n)

        rankings = {}
        for store in dict.fromkeys(stores):
            store.guessing = True
            guesses = {at: ranked(at) for at, each in enumerate(stores) if each is store}
            store.guessing = False
            shown = store.visible(list({ref for each in guesses.values() for ref in each.objects}))
            for at, guess in guesses.items():
                if guess.objects.keys() <= shown.keys():
                    guess.objects = {ref: shown[ref] for ref in guess.objects}
                    rankings[at] = guess
                else:
                    rankings[at] = ranked(at)
        for key in own:
            self.rows.kept.pop(key, None)
        return [rankings[at] for at in range(len(jobs))]

    def _forget_if_due(self, config: Config) -> None:
        size = len(self.rows.kept) + sum(len(store.objects) + 1 for store in self.stores.values())
        if (
            config.version != self.version
            or size > KEPT
            or time.monotonic() > self.since + FRESH_FOR
        ):
            self.stores, self.rows, self.items = {}, KeptRows(), {}
            self.version, self.since = config.version, time.monotonic()

    def _read_own_rows(self, jobs: list[Job]) -> list[Key]:
        keys = [
            (list_set, person_subject(question.person.id, question.scope))
            for slot, question, *_ in jobs
            for lists in slot.sources
            if question.person and lists.goal.is_personal
            for list_set in lists.sets
        ]
        self.rows.read(keys)
        return keys

    def _store(self, config: Config, job: Job) -> SharedStore:
        """People for whom `visible_to` makes the same query share one."""
        personal = (each for each in registry.catalogs.values() if each.is_personal)
        queries = (db.sql_of(each.visible_to(each.objects(), job.viewer)) for each in personal)
        if (key := (job.question.scope, *queries)) not in self.stores:
            self.stores[key] = SharedStore(job.question.scope, config, job.viewer, self.rows)
        return self.stores[key]
