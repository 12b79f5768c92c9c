"""EASE, from Steck (2019), "Embarrassingly Shallow Autoencoders for Sparse Data"."""

from typing import Any, Literal

import numpy as np
import scipy.sparse as sp
from scipy.linalg.lapack import spotrf, spotri

from recframework import sdk

BLOCK = 512  # rows of the dense matrix that are handled at once
HEAD_SHARE = 0.99  # of sales: the products behind the rest would treble the work


class Ease(sdk.ItemToItem):
    """Learns what each product says about each other, beyond what the rest already say."""

    name = "ease"
    reason = sdk.gettext_noop("Often chosen together")
    because = sdk.gettext_noop("Often chosen with {item}")
    goals = {sdk.Goal.PERSONAL, sdk.Goal.BOUGHT_TOGETHER}
    behavioural = True
    variants = {"smooth": {"ridge": 30, "half_life": 120}}

    class Params(sdk.Params):
        within: Literal["customers", "orders"] = sdk.Field(
            "customers", description="Learn from all that one customer chose, or from single orders"
        )
        ridge: float = sdk.Field(5, gt=0, description="Higher is smoother and favours best sellers")
        half_life: float = sdk.Field(
            60, gt=0, description="Days after which history counts half as much"
        )
        length_damping: float = sdk.Field(
            0.5, ge=0, le=1, description="How much less a long order or history counts"
        )
        links: int = sdk.Field(400, ge=1, le=5000, description="Weights kept for each product")
        memory: int = sdk.Field(
            100, ge=1, description="Megabytes for the best sellers; simple pairs cover the rest"
        )

    def __init__(self, **params: Any) -> None:
        super().__init__(**params)
        if self.params.within == "orders":
            self.because = sdk.gettext_noop("Often bought with {item}")
            self.learns_from = ("purchase", "rating")

    def fit(self, data: sdk.Dataset) -> sdk.State:
        history = data.orders if self.params.within == "orders" else data.people
        rows = history.aged(2 * self.params.half_life).liked  # each side carries half the age
        lengths = np.maximum(np.diff(rows.indptr), 1)
        rows = sdk.scaled(rows, rows=lengths ** (-self.params.length_damping / 2))
        sold, shape = rows.multiply(rows).sum(axis=0), (len(data.items),) * 2
        selling = int(np.count_nonzero(sold))
        order = np.argsort(-sold, kind="stable")
        needed = max(np.searchsorted(np.cumsum(sold[order]), HEAD_SHARE * sold.sum()) + 1, BLOCK)
        room = min(int((self.params.memory * 1e6 / 4) ** 0.5), selling, needed)
        if room < 2:
            return {"links": sdk.sparse(0, [], [], shape)}
        head = np.sort(order[:room])
        ridge = self.params.ridge * sold[sold > 0].mean()
        found = self._solve(rows[:, head], ridge).tocoo()
        links = sdk.sparse(found.data, head[found.row], head[found.col], shape)
        if room < selling:
            links += _tail(rows, sold + ridge, head, links, data.links_per_item // 2)
        return {"links": links}

    def _solve(self, rows: sdk.Matrix, ridge: float) -> sdk.Matrix:
        """The closed form, in one dense matrix that is inverted in place."""
        size = rows.shape[1]
        gram = sdk.dense_product(rows.T.tocsr(), rows)
        gram[np.diag_indices(size)] += ridge
        factor, _ = spotrf(gram.T, overwrite_a=True)
        half, failed = spotri(factor, overwrite_c=True)  # one triangle; the other is 0
        if failed:
            raise ValueError("The ridge is too small for this history")
        diagonal, blocks = half.diagonal().copy(), []
        for start in range(0, size, BLOCK):
            weights = (half[start : start + BLOCK] + half.T[start : start + BLOCK]) / -diagonal
            np.fill_diagonal(weights[:, start:], 0)
            kept = sdk.keep_top(np.abs(weights), self.params.links).sorted_indices()
            kept.data = weights[kept.tocoo().coords]
            blocks.append(kept)
        return sp.vstack(blocks, format="csr")


def _tail(
    rows: sdk.Matrix, damped: np.ndarray, head: np.ndarray, links: sdk.Matrix, top: int
) -> sdk.Matrix:
    """For pairs beyond the best sellers: EASE's first approximation, scaled to match it."""
    first = sdk.product(sdk.scaled(rows, columns=1 / damped).T.tocsr(), rows, top)
    in_head = np.isin(np.arange(len(damped)), head)
    first = sdk.without_diagonal(first)
    known = sdk.scaled(first, in_head, in_head)
    match = links.multiply(known).sum() / max(known.multiply(known).sum(), 1e-30)
    return (first - known) * np.float32(match)


@sdk.hookimpl
def recommenders() -> list[type[sdk.Recommender]]:
    return [Ease]
