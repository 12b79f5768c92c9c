"""Returning freed memory to the machine."""

import ctypes


def give_back_memory() -> None:
    """glibc keeps what a task freed, which in a large shop is as much again as it still holds."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
