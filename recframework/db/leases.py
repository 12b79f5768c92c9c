"""How a build or an import shows that it is alive: by renewing its row's `heartbeat_at`."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any, TypeVar

from django.db import Error, connections
from django.db.models import Q, QuerySet
from django.utils import timezone

from recframework import db

Rows = TypeVar("Rows", bound=QuerySet[Any])


def renew(rows: QuerySet[Any], **also: Any) -> bool:
    """Whether there was still a row to renew. In a transaction this locks it."""
    return bool(rows.update(heartbeat_at=timezone.now(), **also))


def lapsed(rows: Rows, seconds: float) -> Rows:
    """Those that nobody has renewed for so long, or that nobody holds."""
    since = timezone.now() - timedelta(seconds=seconds)
    return rows.filter(Q(heartbeat_at=None) | Q(heartbeat_at__lt=since))


@contextmanager
def renewing(beat: Callable[[], Any], every: float, limit: float) -> Iterator[None]:
    """Call `beat` from a thread, because a plugin may compute for minutes. It stops after `limit`
    seconds, so that work which nothing can interrupt is given up all the same."""
    ended, deadline = threading.Event(), time.monotonic() + limit

    def keep_beating() -> None:
        last = False
        while not last and not ended.wait(every):
            last = time.monotonic() > deadline
            with suppress(Error):  # the next beat may get through
                beat()
            connections.close_all()  # those of this thread

    # Inside a transaction, nobody else could see the row.
    if not connections[db.alias()].in_atomic_block:
        threading.Thread(target=keep_beating, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
