"""What goes with what, between kinds of product: cameras with tripods, tents with stoves."""

import numpy as np

from recframework import sdk

KINDS = 600  # the words and attribute values that the most orders have
SMALLEST_KIND = 3  # products; fewer would show what one shopper bought
LARGEST_ORDER = 20  # a larger one is a restock
LATEST_ORDERS = 100_000  # are plenty to tell which kinds go together
PARTNERS, MEMBERS = 12, 100  # kinds kept for each kind, and products kept of each


class GoesWith(sdk.Recommender):
    """Kinds of product that are bought together, for when single products have too few orders."""

    name = "goes-with"
    reason = sdk.gettext_noop("Completes the set")
    goals = {sdk.Goal.BOUGHT_TOGETHER}
    behavioural = indirect = True

    class Params(sdk.Params):
        certainty: float = sdk.Field(
            3, ge=0, description="How many standard errors above chance two kinds must be"
        )

    def fit(self, data: sdk.Dataset) -> sdk.State:
        orders, shopper = _orders(data)
        has = sdk.scaled((data.items.vectors > 0).astype(np.float32), columns=~data.items.numeric)
        sales = orders.sum(axis=0)
        spread = sales @ has * (has.sum(axis=0) >= SMALLEST_KIND)
        kinds = np.argsort(-spread, kind="stable")[: min(KINDS, np.count_nonzero(spread))]
        has = has[:, kinds]

        sizes = np.diff(orders.indptr)
        pairs = _pairs(orders, has, 1 / (sizes - 1))
        members = sales @ has
        expected = np.outer(members, members) / max(sales.sum(), 1)
        surplus = pairs - expected
        # Here all of one shopper's orders add 2 at most, so more than that takes several shoppers.
        shares = _pairs(orders, has, 2 / (sizes * (sizes - 1) * np.bincount(shopper)[shopper]))
        sure = (surplus > self.params.certainty * np.sqrt(expected + 1)) & (
            shares > 2 * (data.min_shoppers - 1) + 1e-3
        )
        chance = (sure * surplus / members[:, None].clip(1)).astype(np.float32)
        # A kind's best sellers lead, but only just: the kinds must decide.
        leading = sdk.scaled(has, rows=1 + 0.1 * np.log1p(sales) / np.log1p(sales.max(initial=1)))
        return {
            "kinds": has,
            "partners": sdk.keep_top(chance, PARTNERS) if len(kinds) else has[:0],
            "members": sdk.keep_top(leading.T.tocsr(), MEMBERS),
        }

    def score(self, data: sdk.Dataset, state: sdk.State, ask: sdk.Ask) -> sdk.Scores:
        wanted = ask.history.liked @ state["kinds"] @ state["partners"]
        return ask.product(wanted, state["members"], dense=True)

    def explain(
        self, data: sdk.Dataset, state: sdk.State, ask: sdk.Ask, rows: np.ndarray, items: np.ndarray
    ) -> list[sdk.Reason]:
        def strength(these: np.ndarray, those: np.ndarray) -> np.ndarray:
            wanted = state["kinds"][these] @ state["partners"]
            return wanted.multiply(state["kinds"][those]).sum(axis=1)

        anchors = ask.strongest(rows, items, strength).tolist()
        because = sdk.ItemToItem.because
        return [sdk.Reason(because if anchor >= 0 else self.reason, anchor) for anchor in anchors]


def _orders(data: sdk.Dataset) -> tuple[sdk.Matrix, np.ndarray]:
    """The orders of several products, and whose each is."""
    sold = data.events[data.events.of("purchase")]
    _, first, row = np.unique(sold.basket, return_index=True, return_inverse=True)
    orders = sdk.sparse(1, row, sold.item, (len(first), len(data.items))).sign()
    sizes, who = np.diff(orders.indptr), data.shoppers_of(sold)[first]
    kept = np.flatnonzero((sizes > 1) & (sizes <= LARGEST_ORDER))
    kept = np.sort(kept[np.argsort(sold.age[first][kept], kind="stable")[:LATEST_ORDERS]])
    return orders[kept], who[kept]


def _pairs(orders: sdk.Matrix, has: sdk.Matrix, weights: np.ndarray) -> np.ndarray:
    """Kinds by kinds: two different products of one order, counted with the order's weight."""
    inside = orders @ has
    itself = sdk.dense_product(sdk.scaled(has, rows=weights @ orders).T, has)
    return sdk.dense_product(sdk.scaled(inside, rows=weights).T, inside) - itself
