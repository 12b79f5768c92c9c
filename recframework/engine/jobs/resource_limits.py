"""How much time a task may take, and how it uses its process."""

import gc
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from recframework.conf import setting

GRACE = 30.0  # seconds past the time limit, after which a process that ignored it is killed


class Overdue(BaseException):
    """Not an Exception, so that nothing on its way takes it for one plugin's failure."""


def time_limit() -> float:
    return setting("TIME_LIMIT") or 1e7  # 0 stands for no limit


def overdue() -> str:
    return f"It took longer than TIME_LIMIT, {time_limit():g} s."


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


def one_core() -> Any:
    """BLAS threads that spin on a busy machine starve the shop, and us."""
    return _thread_pools(len(sys.modules)).limit(limits=1)


@contextmanager
def rare_collections() -> Iterator[None]:
    """A task makes millions of tuples and no cycles; looking for those takes a fifth of a build."""
    usual = gc.get_threshold()
    gc.set_threshold(1_000_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> Any:
    """Finding them takes longer than a small task, so look again only after an import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
