"""We are a guest in someone's shop: our failures are logged and shown to staff, never raised."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from django.db import connections, router, transaction
from django.utils import timezone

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
def failsoft(doing: str) -> Iterator[None]:
    """Swallow and report any error. `doing` completes "Failed while …" and names no person."""
    try:
        with savepoints():
            yield
    except Exception as error:
        logger.exception("Failed while %s", doing)
        report(doing, error)


def report(doing: str, error: BaseException) -> None:
    """Show a failure in the admin; rarely enough that a broken page cannot flood the database."""
    now = time.monotonic()
    if now < _reported.get(doing, 0):
        return
    _reported[doing] = now + SECONDS_BETWEEN_REPORTS
    message = f"{type(error).__name__}: {error}".encode(errors="replace").decode()
    details = {"doing": doing, "message": message.replace("\x00", "")[:1000], "at": timezone.now()}
    # The database may be what failed; the log already has the error.
    with suppress(Exception), transaction.atomic(router.db_for_write(Problem)):
        Problem.objects.update_or_create(digest=digest(doing), defaults=details)
