"""How others can tell that a run is alive, and what stops one that takes too long."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.db import Error, connections

from recframework import db
from recframework.conf import setting

LEASE = 90.0  # seconds without a heartbeat, after which a run counts as abandoned
GRACE = 30.0  # seconds past the time limit, after which a process that ignored it is killed


class Overdue(BaseException):
    """Not an Exception, so that nothing on its way takes it for one plugin's failure."""


def time_limit() -> float:
    return setting("TIME_LIMIT") or 1e7  # 0 stands for no limit


def overdue() -> str:
    return f"It took longer than TIME_LIMIT, {time_limit():g} s."


@contextmanager
def heartbeat(beat: Callable[[], Any]) -> Iterator[None]:
    """Call `beat` from a thread, because a plugin may compute for minutes. It stops at the time
    limit, so that a task which nothing can interrupt is given up all the same."""
    ended, deadline = threading.Event(), time.monotonic() + time_limit()

    def keep_beating() -> None:
        last = False
        while not last and not ended.wait(LEASE / 6):
            last = time.monotonic() > deadline
            with suppress(Error):  # the next beat may get through
                beat()
            connections.close_all()  # those of this thread

    # Inside a transaction, nobody else could see the run.
    if not connections[db.alias()].in_atomic_block:
        threading.Thread(target=keep_beating, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


@contextmanager
def alarm() -> Iterator[None]:
    """Raise `Overdue` at the time limit. Only a main thread can be interrupted."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def ring(*arguments: Any) -> None:
        raise Overdue

    handler = signal.signal(signal.SIGALRM, ring)
    timer = signal.setitimer(signal.ITIMER_REAL, time_limit())
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler or signal.SIG_DFL)
