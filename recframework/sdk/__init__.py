"""All that a plugin touches. Imports no Django."""

from pydantic import Field

from recframework.core.blend import Blend, curves
from recframework.core.goals import Goal
from recframework.core.reasons import gettext_noop
from recframework.core.words import fold, meaningful_words, readable, words
from recframework.sdk.claims import claim
from recframework.sdk.dataset import Ask, Dataset
from recframework.sdk.history import Events, History
from recframework.sdk.hooks import hookimpl
from recframework.sdk.items import Feature, Items
from recframework.sdk.matrices import (
    Matrix,
    Scores,
    fading,
    scaled,
    spans,
    sparse,
    unit_rows,
    without_diagonal,
)
from recframework.sdk.plugin import (
    VERSION,
    Combiner,
    Examples,
    Extractor,
    ItemToItem,
    Node,
    NumberName,
    Params,
    Reason,
    Recommender,
    State,
)
from recframework.sdk.products import dense_product, keep_top, product
from recframework.sdk.ranks import best

__all__ = [
    "VERSION",
    "Ask",
    "Blend",
    "Combiner",
    "Dataset",
    "Events",
    "Examples",
    "Extractor",
    "Feature",
    "Field",
    "Goal",
    "History",
    "ItemToItem",
    "Items",
    "Matrix",
    "Node",
    "NumberName",
    "Params",
    "Reason",
    "Recommender",
    "Scores",
    "State",
    "best",
    "claim",
    "curves",
    "dense_product",
    "fading",
    "fold",
    "gettext_noop",
    "hookimpl",
    "keep_top",
    "meaningful_words",
    "product",
    "readable",
    "scaled",
    "spans",
    "sparse",
    "unit_rows",
    "without_diagonal",
    "words",
]
