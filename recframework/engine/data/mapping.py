"""Temporary files that the processes of one machine map, so that they hold the bytes only once."""

import mmap
import os
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path


def mapped(name: str, pieces: Callable[[], Iterable[bytes | memoryview]]) -> mmap.mmap | None:
    """Whoever is first writes the file. None where the machine has no room for it."""
    with suppress(OSError):
        path = Path(tempfile.gettempdir(), _prefix() + name)
        with suppress(FileNotFoundError), path.open("rb") as file:
            if os.fstat(file.fileno()).st_uid == os.getuid():  # the folder is everyone's
                return _map(file.fileno())
        with tempfile.NamedTemporaryFile(prefix=_prefix()) as file:
            file.writelines(pieces())
            file.flush()
            with suppress(OSError):  # another process was quicker
                os.link(file.name, path)
            return _map(file.fileno())
    return None


def clear() -> None:
    """What a process has mapped stays whole, and others write the file again if they need it."""
    with suppress(OSError):
        for path in Path(tempfile.gettempdir()).glob(_prefix() + "?" * 32):
            path.unlink(missing_ok=True)


def _map(descriptor: int) -> mmap.mmap:
    return mmap.mmap(descriptor, 0, access=mmap.ACCESS_COPY)  # a write stays private


def _prefix() -> str:
    return f"recframework-{os.getuid()}-"
