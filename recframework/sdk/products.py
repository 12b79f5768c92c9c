"""Products of sparse matrices. One that comes out nearly full is several times quicker dense."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import scipy.sparse as sp
from sparse_dot_topn import sp_matmul_topn

from recframework.sdk.matrices import Matrix, Scores, gather, spans
from recframework.sdk.ranks import among_best, as_matrix, best

DENSE_CELLS = 2**20  # at once, in a product of which only a part is kept
DENSE_FROM = 0.2  # terms for each cell
FEW_TERMS = 8  # for each value that is kept: up to here, it is quicker to work out all of them


def dense_product(left: Matrix, right: Matrix) -> np.ndarray:
    """`left @ right` as an array."""
    # Not at the top: system checks load the SDK, and this import takes a second.
    from sklearn.utils.extmath import safe_sparse_dot

    return safe_sparse_dot(_plain(left), _plain(right), dense_output=True)


def multiplied(left: Matrix, right: Matrix) -> Scores:
    """`left @ right` in full: dense if much of it is filled, else sparse."""
    if _terms_by_cell(left, right) > DENSE_FROM:
        return dense_product(left, right)
    return Matrix(_plain(left) @ _plain(right))


def thinned(left: Matrix, right: Matrix, thin: Callable[[Scores], Scores]) -> Matrix:
    """What `thin` leaves of `left @ right`, which it is given a few rows at a time."""
    left, right = _plain(left), _plain(right)
    step = max(1, DENSE_CELLS // max(right.shape[1], 1))
    if _terms_by_cell(left, right) < DENSE_FROM / 4:  # then its terms bound a block, not its cells
        edges = _edges(_terms(left, right))
    else:
        edges = [*range(0, left.shape[0] or 1, step), left.shape[0]]
    blocks = (thin(multiplied(left[start:end], right)) for start, end in pairwise(edges))
    return sp.vstack([_sparse(block) for block in blocks], format="csr")


def product(left: Matrix, right: Matrix, top: int) -> Matrix:
    """`left @ right`, keeping only the `top` highest positive values of each row."""
    if not (left.nnz and right.nnz):
        return sp.csr_array((left.shape[0], right.shape[1]), dtype=np.float32)
    if _terms_by_cell(left, right) > 1:
        return thinned(left, right, lambda block: keep_top(block, top))
    left, right = _plain(left), _plain(right)
    terms = _terms(left, right)
    if terms[-1] > FEW_TERMS * top * left.shape[0]:
        return sp.csr_array(sp_matmul_topn(left, right, top_n=top, threshold=0.0))
    # That library pays for all `top` places in each row, however few it fills.
    blocks = [keep_top(Matrix(left[a:b] @ right), top) for a, b in pairwise(_edges(terms))]
    return sp.vstack(blocks, format="csr") if len(blocks) > 1 else blocks[0]


def keep_top(matrix: Scores, top: int) -> Matrix:
    """Only the `top` highest positive values of each row."""
    if isinstance(matrix, np.ndarray):
        columns = best(matrix, len(matrix), top)
        return as_matrix(columns, gather(matrix, columns), matrix.shape[1])
    matrix = matrix.tocsr()
    kept, lengths = matrix.data > 0, np.diff(matrix.indptr)
    # Rows of about one length are padded together, so that a long one does not widen the rest.
    classes = np.ceil(np.log2(lengths.clip(1) / max(top, 0.5)))
    for each in np.unique(classes[classes > 0]):
        rows = np.flatnonzero(classes == each)
        which = spans(matrix.indptr[rows], lengths[rows])
        kept[which] &= among_best(matrix.data[which], matrix.indices[which], lengths[rows], top)
    starts = np.r_[0, np.cumsum(kept, dtype=np.int32)][matrix.indptr].astype(np.int32)
    arrays = matrix.data[kept].astype("f", copy=False), matrix.indices[kept].astype("i", copy=False)
    return Matrix((*arrays, starts), matrix.shape)


def _terms(left: Matrix, right: Matrix) -> np.ndarray:
    """How many multiplications the rows before each row of the product take."""
    return np.r_[0, np.diff(right.indptr)[left.indices].cumsum(dtype=np.int64)][left.indptr]


def _edges(terms: np.ndarray) -> list[int]:
    """Of blocks of rows with about `DENSE_CELLS` terms each."""
    inner = terms.searchsorted(range(DENSE_CELLS, terms[-1], DENSE_CELLS))
    return [0, *np.unique(inner[inner < len(terms) - 1]).tolist(), len(terms) - 1]


def _terms_by_cell(left: Matrix, right: Matrix) -> float:
    starts, rows = right.tocsr().indptr, left.tocsr().indices
    terms = (starts[rows + 1] - starts[rows]).sum(dtype=float)
    return terms / max(left.shape[0] * right.shape[1], 1)


def _sparse(scores: Scores) -> Matrix:
    """SciPy's own conversion takes four times as long."""
    if not isinstance(scores, np.ndarray):
        return Matrix(scores)
    cells, (rows, width) = np.flatnonzero(scores != 0), scores.shape
    starts = cells.searchsorted(np.arange(rows + 1) * width).astype(np.int32)
    return Matrix((scores.take(cells), cells.astype(np.int32) % width, starts), scores.shape)


def _plain(matrix: Matrix) -> sp.csr_matrix:
    """The one type that both libraries take; arrays that already fit are not copied."""
    matrix = matrix.tocsr()
    indices, indptr = (a.astype(np.int32, copy=False) for a in (matrix.indices, matrix.indptr))
    return sp.csr_matrix((matrix.data.astype("f", copy=False), indices, indptr), matrix.shape)
