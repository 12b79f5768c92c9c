"""Sparse arithmetic that stays within a memory budget, whatever the size of the shop."""

from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

Matrix: TypeAlias = sp.csr_array
Scores: TypeAlias = np.ndarray | sp.csr_array

GATHER_DENSE = 40  # cells that can be laid out in the time that it takes to search for one
LAID_OUT = 2**19  # cells at once, which stay in the processor's cache


def sparse(values: Any, rows: Any, columns: Any, shape: tuple[int, int]) -> Matrix:
    """A matrix from the cells that it holds. Values given for the same cell add up."""
    cells = (np.asarray(rows, np.int32), np.asarray(columns, np.int32))
    return sp.csr_array((np.broadcast_to(values, len(cells[0])).astype("f"), cells), shape)


def scaled(matrix: Matrix, rows: Any = None, columns: Any = None) -> Matrix:
    """A copy with each row and each column multiplied by its own factor."""
    values = matrix.data.astype(np.float32)
    if rows is not None:
        values *= np.repeat(np.asarray(rows, np.float32), np.diff(matrix.indptr))
    if columns is not None:
        values *= np.asarray(columns, np.float32)[matrix.indices]
    return sp.csr_array((values, matrix.indices.copy(), matrix.indptr.copy()), matrix.shape)


def unit_rows(matrix: Matrix) -> Matrix:
    """A copy whose rows have length 1, so that products are cosines. Empty rows stay empty."""
    length = np.sqrt(matrix.multiply(matrix).sum(axis=1))
    return scaled(matrix, rows=1 / np.where(length > 0, length, 1))


def without_diagonal(links: Matrix) -> Matrix:
    """A copy of items by items in which no item links to itself."""
    links = links.copy()
    links.data *= links.indices != row_numbers(links)
    links.eliminate_zeros()
    return links


def at_least(counts: Scores, least: int) -> Scores:
    """`counts >= least`, for which SciPy would first sort a sparse matrix. It uses `counts` up."""
    if isinstance(counts, np.ndarray):
        return counts >= least
    enough = Matrix((counts.data >= least, counts.indices, counts.indptr), counts.shape)
    enough.eliminate_zeros()
    return enough


def fading(age: Any, half_life: float) -> np.ndarray:
    """What remains after `age`. It never reaches 0, so very old history still has an order."""
    return np.exp(np.minimum(age / half_life, 30, dtype=np.float32) * np.float32(-np.log(2)))


def gather(scores: Scores, columns: np.ndarray) -> np.ndarray:
    """Each row's values at that row of `columns`; 0 where a column is -1."""
    if isinstance(scores, np.ndarray):
        starts = np.arange(len(scores))[:, None] * scores.shape[1]  # one row may stand for all
        return scores.take(starts + columns) * (columns >= 0)
    # A few rows at a time are laid out, and wiped again: that is quicker than searching them.
    width, found = scores.shape[1] + 1, np.empty(columns.shape, scores.dtype)
    step = max(1, min(LAID_OUT // width, len(columns)))
    laid_out, starts = np.zeros(step * width, scores.dtype), np.arange(step)[:, None] * width + 1
    stored = row_numbers(scores) % step * np.intp(width) + scores.indices + 1
    for first in range(0, len(columns), step):
        some = columns[first : first + step]
        own = slice(*scores.indptr[[first, first + len(some)]])
        laid_out[stored[own]] = scores.data[own]
        found[first : first + step] = laid_out.take(starts[: len(some)] + some)
        laid_out[stored[own]] = 0
    return found


def cells(matrix: Matrix, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`matrix[rows, columns]`. SciPy searches by halves only if asked for much of a sorted one."""
    if not len(rows):
        return np.zeros(0, matrix.dtype)
    used = np.bincount(rows) > 0
    part, rows = matrix[np.flatnonzero(used)], (np.cumsum(used) - 1)[rows]
    if np.prod(part.shape) < GATHER_DENSE * len(rows):
        return part.toarray().take(rows * part.shape[1] + columns)
    part.sum_duplicates()
    return part[rows, columns]


def padded(matrix: Matrix, values: np.ndarray, fill: int) -> np.ndarray:
    """A value for each stored cell, laid out in dense rows as wide as the longest."""
    lengths = np.diff(matrix.indptr)
    out = np.full((len(lengths), lengths.max(initial=0)), fill, values.dtype)
    out[np.arange(out.shape[1]) < lengths[:, None]] = values
    return out


def row_numbers(matrix: Matrix) -> np.ndarray:
    """The row of each stored value."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def spans(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Many ranges joined: `start` up to `start + length`, for each in turn."""
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())
