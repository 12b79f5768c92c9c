"""From a block of scores to ranked columns. Rows are padded with -1."""

import numpy as np
import scipy.sparse as sp

from recframework.sdk.matrices import Matrix, Scores, padded

_COLUMN = np.int64(2**32 - 1)


def best(scores: Scores, rows: int, top: int, excluded: Matrix | None = None) -> np.ndarray:
    """Each row's `top` columns with a positive score, best first; ties go to the lower column."""
    if scores.shape[0] != rows:  # one row for all
        spare = 0 if excluded is None else np.diff(excluded.indptr).max(initial=0)
        [columns] = best(scores, 1, top + spare)
        scores = as_matrix(np.tile(columns, (rows, 1)), scores[0, columns], scores.shape[1])
    # A positive float orders as its bits do, so one integer holds the score and the tie-break.
    if not isinstance(scores, np.ndarray):
        if excluded is not None and excluded.nnz:
            scores = scores - scores.multiply(excluded)
        keys = padded(scores, _keys(scores.data, scores.indices), 0)
    else:
        keys = _keys(scores, np.arange(scores.shape[1]))
        if excluded is not None:
            keys[excluded.nonzero()] = 0
    if keys.shape[1] > top:
        keys.partition(-top, axis=1)
        keys = keys[:, -top:]
    keys = np.sort(keys, axis=1)[:, ::-1]
    columns = np.where(keys > _COLUMN, _COLUMN - (keys & _COLUMN), -1).astype(np.int32)
    return columns[:, : (columns >= 0).sum(axis=1).max(initial=0)]


def among_best(
    values: np.ndarray, columns: np.ndarray, lengths: np.ndarray, top: int
) -> np.ndarray:
    """A mask of the `top` best of each row, whose cells lie end to end."""
    keys, rows = _keys(values, columns), np.zeros((len(lengths), lengths.max()), np.int64)
    rows[np.arange(rows.shape[1]) < lengths[:, None]] = keys
    rows.partition(-top - 1, axis=1)
    return keys > rows[:, -top - 1].repeat(lengths)


def union(lists: list[np.ndarray]) -> np.ndarray:
    """Each row's distinct columns, ascending."""
    end = np.iinfo(np.int32).max
    columns = np.sort(np.hstack(lists), axis=1)
    columns[(columns < 0) | (np.diff(columns, axis=1, prepend=-1) == 0)] = end
    columns.sort(axis=1)
    columns = columns[:, : (columns < end).sum(axis=1).max(initial=0)]
    return np.where(columns < end, columns, -1)


def as_matrix(columns: np.ndarray, values: np.ndarray | float, width: int) -> Matrix:
    """The opposite of `gather`."""
    valid = columns >= 0
    starts = np.r_[0, np.cumsum(valid.sum(axis=1))].astype(np.int32)
    data = np.broadcast_to(values, columns.shape)[valid].astype(np.float32)
    return sp.csr_array((data, columns[valid], starts), (len(columns), width))


def _keys(scores: np.ndarray, columns: np.ndarray) -> np.ndarray:
    keys = np.left_shift(np.ascontiguousarray(scores, "f").view(np.int32), 32, dtype=np.int64)
    keys |= _COLUMN - columns
    return keys
