"""Snapshots and plugins' state, kept in the database as named arrays. Nothing is pickled."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import scipy.sparse as sp

from recframework import db
from recframework.core.lists import FORMAT
from recframework.engine.data import mapping, packing
from recframework.models import Blob
from recframework.sdk import State

PIECE_BYTES = 4_000_000  # within MariaDB's default packet size, even when escaped
SCRATCH = "scratch"  # begins the names of those that only pass from one stage to the next
_SPARSE_PARTS = ("data", "indices", "indptr", "shape")


def as_arrays(state: Any) -> State:
    """State as it will be after storing, so that a plugin behaves alike in place and on workers."""
    if not isinstance(state, dict):
        raise ValueError(f"fit returned a {type(state).__name__}; return a dict of arrays")
    arrays = {n: sp.csr_array(v) if sp.issparse(v) else np.asarray(v) for n, v in state.items()}
    for name, value in arrays.items():
        if not isinstance(name, str) or value.dtype.hasobject:
            raise ValueError(f"fit returned Python objects as {name!r}; return plain arrays")
        if not isinstance(value, np.ndarray):
            value.sum_duplicates()  # sorted once, and not by each lookup
    return arrays


def save(run_id: int, name: str, state: State) -> None:
    flat: dict[str, np.ndarray] = {}
    for key, value in as_arrays(state).items():
        if sp.issparse(value):
            flat |= {f"{part}:{key}": np.asarray(getattr(value, part)) for part in _SPARSE_PARTS}
        else:
            flat[f"array:{key}"] = value
    Blob.objects.filter(run_id=run_id, name=f"{FORMAT}:{name}").delete()
    pieces = enumerate(_in_pieces(packing.packed(flat)))
    # Readers begin at piece 0. It is written last, so what a killed task left is never read.
    for number, data in chain(pieces, [next(pieces)]):
        where = {"run_id": run_id, "name": f"{FORMAT}:{name}", "piece": number}
        with db.atomic():
            Blob.objects.filter(**where).delete()
            Blob.objects.create(**where, data=data)


def load(run_id: int, name: str, mapped: bool = False) -> State | None:
    """A large one that is `mapped` shares its memory with the other processes of this machine."""
    stored = Blob.objects.filter(run_id=run_id, name=f"{FORMAT}:{name}")
    if (first := stored.filter(piece=0).values_list("data", flat=True).first()) is None:
        return None
    token, size = packing.identify(first)

    def pieces() -> Iterator[bytes | memoryview]:
        yield first
        for number in range(1, -(-size // PIECE_BYTES)):
            yield stored.values_list("data", flat=True).get(piece=number)

    whole: Any = mapped and size > PIECE_BYTES and mapping.mapped(token, pieces)
    if not whole:
        whole = bytearray()
        try:
            for piece in pieces():
                whole += piece
        except Blob.DoesNotExist:  # it was deleted meanwhile
            return None
    state, flat = State(), packing.unpacked(whole)
    for kind, _, key in (label.partition(":") for label in flat):
        if kind == "array":
            state[key] = flat[f"array:{key}"]
        elif kind == "shape":
            *arrays, shape = (flat[f"{part}:{key}"] for part in _SPARSE_PARTS)
            state[key] = sp.csr_array(tuple(arrays), shape=tuple(shape))
    return state


def delete_all(run_id: int, start: str) -> None:
    Blob.objects.filter(run_id=run_id, name__startswith=f"{FORMAT}:{start}").delete()


def _in_pieces(parts: Iterable[bytes | memoryview]) -> Iterator[bytes]:
    held = bytearray()
    for part in parts:
        for start in range(0, len(part), PIECE_BYTES):
            held += part[start : start + PIECE_BYTES]
            if len(held) >= PIECE_BYTES:
                yield bytes(held[:PIECE_BYTES])
                del held[:PIECE_BYTES]
    if held:
        yield bytes(held)
