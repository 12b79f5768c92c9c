"""Snapshots and plugins' state, kept in the database as named arrays. Nothing is pickled."""

import io
from typing import Any

import numpy as np
import scipy.sparse as sp

from recframework import db
from recframework.core.lists import FORMAT
from recframework.models import Blob
from recframework.sdk import State

PIECE_BYTES = 4_000_000  # within MariaDB's default packet size, even when escaped
_SPARSE_PARTS = ("data", "indices", "indptr", "shape")


def as_arrays(state: Any) -> State:
    """State as it will be after storing, so that a plugin behaves alike in place and on workers."""
    if not isinstance(state, dict):
        raise ValueError(f"fit returned a {type(state).__name__}; return a dict of arrays")
    arrays = {n: sp.csr_array(v) if sp.issparse(v) else np.asarray(v) for n, v in state.items()}
    for name, value in arrays.items():
        if not isinstance(name, str) or value.dtype.hasobject:
            raise ValueError(f"fit returned Python objects as {name!r}; return plain arrays")
    return arrays


def save(run_id: int, name: str, state: State) -> None:
    flat: dict[str, Any] = {}
    for key, value in as_arrays(state).items():
        if sp.issparse(value):
            flat |= {f"{part}:{key}": getattr(value, part) for part in _SPARSE_PARTS}
        else:
            flat[f"array:{key}"] = value
    buffer = io.BytesIO()
    np.savez(buffer, **flat)
    data = buffer.getbuffer()
    # Piece 0 goes first and comes last: without it, what a killed task left is not read.
    Blob.objects.filter(run_id=run_id, name=f"{FORMAT}:{name}").delete()
    for start in reversed(range(0, len(data), PIECE_BYTES)):
        where = {"run_id": run_id, "name": f"{FORMAT}:{name}", "piece": start // PIECE_BYTES}
        with db.atomic():
            Blob.objects.filter(**where).delete()
            Blob.objects.create(**where, data=bytes(data[start : start + PIECE_BYTES]))


def load(run_id: int, name: str) -> State | None:
    pieces = Blob.objects.filter(run_id=run_id, name=f"{FORMAT}:{name}").values_list("data")
    buffer, number = io.BytesIO(), 0
    while piece := pieces.filter(piece=number).first():
        buffer.write(piece[0])
        number += 1
    if not number:
        return None
    buffer.seek(0)
    state: State = {}
    with np.load(buffer, allow_pickle=False) as flat:
        for kind, _, key in (label.partition(":") for label in flat):
            if kind == "array":
                state[key] = flat[f"array:{key}"]
            elif kind == "shape":
                *arrays, shape = (flat[f"{part}:{key}"] for part in _SPARSE_PARTS)
                state[key] = sp.csr_array(tuple(arrays), shape=tuple(shape))
    return state
