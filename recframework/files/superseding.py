"""Writes a file's events, and finds the stored ones that the file overrules."""

from collections.abc import Iterable
from itertools import compress
from typing import Any

from recframework.db import bulk
from recframework.ingest.events import OF_FILES, Event, EventWriter
from recframework.ingest.imported import digest_of
from recframework.models import Interaction


class FileWriter(EventWriter):
    """`moved` are stored events as they are under a new buyer, which are to be stored anew."""

    def __init__(self, moved: Iterable[Event], **options: Any) -> None:
        super().__init__(**options)
        self._moved = {digest_of(event): event for event in moved}

    def write_page(self, events: list[Event], origin: str) -> list[int] | None:
        return super().write_page(
            [*map(self._completed, events)] if self._moved else events, origin
        )

    def finish(self, withdrawn: Iterable[Event]) -> list[int]:
        """Returns the ids of these events, where they are imported and not in this file too."""
        gone = set(map(digest_of, withdrawn))
        self.write([event for key, event in self._moved.items() if key not in gone])
        stored = bulk.find(Interaction, "id, origin", gone)
        ids = {key: pk for key, (pk, origin) in stored.items() if origin == Interaction.IMPORTED}
        return list(compress(ids.values(), ~self.has_seen(list(ids))))

    def _completed(self, event: Event) -> Event:
        """With what was known of it under its former buyer."""
        if not (former := self._moved.pop(digest_of(event), None)):
            return event
        known = event.details(getattr(former, name) for name in OF_FILES)
        return event._replace(**dict(zip(OF_FILES, known, strict=True)))
