"""How a task uses its process."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController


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
def _thread_pools(modules: int) -> ThreadpoolController:
    """Finding them takes longer than a small task, so look again only after an import."""
    return ThreadpoolController()
