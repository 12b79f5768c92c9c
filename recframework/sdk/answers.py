"""The one check of what a recommender returns, for builds and for the test kit."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from recframework.core.keys import clean_text
from recframework.sdk.dataset import Ask
from recframework.sdk.matrices import Scores
from recframework.sdk.plugin import Reason

MAX_REASON_LENGTH = 500


def checked(scores: Any, ask: Ask) -> Scores:
    """The scores as float32, questions by candidates or one dense row for all; or a ValueError."""
    shape = (len(ask), len(ask.candidates))
    if not (sp.issparse(scores) or isinstance(scores, np.ndarray)):
        kind = type(scores).__name__
        raise ValueError(f"score returned a {kind}; return a NumPy array or a sparse matrix")
    if scores.dtype.kind not in "biuf":
        raise ValueError(f"score returned values of type {scores.dtype}; return numbers")
    one_row = not sp.issparse(scores) and scores.shape in (shape[1:], (1, shape[1]))
    if not one_row and scores.shape != shape:
        raise ValueError(
            f"score returned shape {scores.shape}; return {shape}: "
            "a row for each question and a column for each of ask.candidates"
        )
    if sp.issparse(scores):
        if scores.format == "coo" and scores.tocsr().nnz < scores.nnz:
            raise ValueError("score returned duplicates: several values for one candidate")
        scores = sp.csr_array(scores, dtype=np.float32)
        if scores.nnz and not 0 <= scores.indices.min() <= scores.indices.max() < shape[1]:
            raise ValueError("score returned unknown columns; number them as ask.candidates")
        values = scores.data
    else:
        values = scores = np.atleast_2d(np.asarray(scores, np.float32))
    if not np.isfinite(values).all():
        raise ValueError("score returned NaN or infinity; return 0 where there is no opinion")
    return scores


def checked_reasons(reasons: Any, results: int, items: int) -> Sequence[Reason]:
    """One `Reason` for each result, naming only known items; or a ValueError."""
    reasons = list(reasons)
    if len(reasons) != results:
        raise ValueError(f"explain returned {len(reasons)} reasons for {results} results")
    if set(map(type, reasons)) - {Reason}:
        raise ValueError("explain must return an sdk.Reason for each result")
    if reasons:
        texts, named, words = zip(*reasons, strict=True)
        if not -1 <= min(named) <= max(named) < items:
            raise ValueError("explain named an unknown item; give an item's number, or -1")
        try:
            for text in set(texts):
                clean_text(text, MAX_REASON_LENGTH)
            clean_text("".join(map("".join, set(words))))
        except ValueError as error:
            raise ValueError(f"explain returned a reason that {error}") from None
    return reasons
