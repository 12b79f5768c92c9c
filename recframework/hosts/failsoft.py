"""We are a guest in someone's shop: our failures are logged and shown to staff, never raised."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.utils import timezone

from recframework import db
from recframework.core.keys import digest
from recframework.models import Problem

logger = logging.getLogger("recframework")

SECONDS_BETWEEN_REPORTS = 60
_reported: dict[str, float] = {}


@contextmanager
def savepoints() -> Iterator[None]:
    """Keep a failed query of ours from spoiling any transaction that the host has open."""
    with ExitStack() as stack:
        for connection in connections.all(initialized_only=True):
            if connection.in_atomic_block:
                stack.enter_context(transaction.atomic(connection.alias))
        yield


@contextmanager
def failsoft(doing: str, but: tuple[type[Exception], ...] = ()) -> Iterator[None]:
    """Swallow and report any error `but` these. `doing` completes "Failed while …" and names no
    person."""
    try:
        with savepoints():
            yield
    except but:
        raise
    except Exception as error:
        logger.exception("Failed while %s", doing)
        report(doing, error)


def later(doing: str, work: Callable[[], object], using: str = DEFAULT_DB_ALIAS) -> None:
    """Write, fail-soft, once the site's transactions on `using` and on our database commit."""
    db.after_commit(lambda: db.after_commit(failsoft(doing)(work)), using)


def report(doing: str, error: BaseException) -> None:
    """Show a failure in the admin; rarely enough that a broken page cannot flood the database."""
    now = time.monotonic()
    if now < _reported.get(doing, 0):
        return
    _reported[doing] = now + SECONDS_BETWEEN_REPORTS
    message = f"{type(error).__name__}: {error}".encode(errors="replace").decode()
    details = {"doing": doing, "message": message.replace("\x00", "")[:1000], "at": timezone.now()}

    def store() -> None:
        # The database may be what failed; the log already has the error.
        with suppress(Exception), db.atomic():
            Problem.objects.update_or_create(digest=digest(doing), defaults=details)

    db.after_commit(store)
