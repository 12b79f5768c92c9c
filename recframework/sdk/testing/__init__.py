"""Test a plugin with no database: tiny shops, questions in one line, and a conformance check."""

from recframework.sdk.testing.asking import Result, audience, recommend, scores
from recframework.sdk.testing.conformance import NonConformant, check
from recframework.sdk.testing.shops import Shop, history, sample_shop, shop

__all__ = [
    "NonConformant",
    "Result",
    "Shop",
    "audience",
    "check",
    "history",
    "recommend",
    "sample_shop",
    "scores",
    "shop",
]
