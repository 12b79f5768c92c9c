"""Named arrays as one run of bytes, from which they can be used in place."""

import math
import secrets
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson
from numpy.lib.format import descr_to_dtype, dtype_to_descr

_HEAD = struct.Struct("<16sQQ")  # a random name, the size of the whole, and that of the index
_ALIGNED = 64


def packed(arrays: dict[str, np.ndarray]) -> Iterator[bytes | memoryview]:
    """The head, an index in JSON, and each array, with no copy of the whole."""
    index = orjson.dumps([[name, dtype_to_descr(a.dtype), a.shape] for name, a in arrays.items()])
    sizes = [_HEAD.size + len(index), *(array.nbytes for array in arrays.values())]
    yield _HEAD.pack(secrets.token_bytes(16), sum(map(_padded, sizes)), len(index)) + index
    yield bytes(-sizes[0] % _ALIGNED)
    for array in (array for array in arrays.values() if array.nbytes):
        yield array.ravel().view(np.uint8).data
        yield bytes(-array.nbytes % _ALIGNED)


def identify(start: bytes | memoryview) -> tuple[str, int]:
    """From its first bytes: a name that nothing else has, and its size."""
    token, size, _ = _HEAD.unpack_from(start)
    return token.hex(), size


def unpacked(whole: Any) -> dict[str, np.ndarray]:
    arrays, end = {}, _HEAD.size + _HEAD.unpack_from(whole)[2]
    for name, described, shape in orjson.loads(whole[_HEAD.size : end]):
        start, dtype = _padded(end), descr_to_dtype(described)
        arrays[name] = np.ndarray(shape, dtype, whole, start)
        end = start + math.prod(shape) * dtype.itemsize
    return arrays


def _padded(size: int) -> int:
    return size + -size % _ALIGNED
