"""Item vectors from extractors."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from recframework.sdk.items import Feature, Items
from recframework.sdk.matrices import unit_rows
from recframework.sdk.plugin import Extractor, State


def vectorise(items: Items, fitted: Iterable[tuple[Extractor, State, float]]) -> Items:
    """The items with `vectors` and `features`, from fitted extractors and their weights."""
    blocks = [sp.csr_array((len(items), 0), dtype=np.float32)]
    features: list[Feature] = []
    for extractor, state, weight in fitted:
        block = sp.csr_array(extractor.transform(items, state), dtype=np.float32)
        named = extractor.features(state)
        if block.shape != (len(items), len(named)):
            expected = f"{len(items)} items by {len(named)} features"
            raise ValueError(f"{extractor.name}: transform gave {block.shape}, not {expected}")
        if not np.isfinite(block.data).all():
            raise ValueError(f"{extractor.name}: transform gave NaN or infinity")
        blocks.append(block * np.float32(weight))
        features += named
    vectors = unit_rows(sp.hstack(blocks, format="csr"))
    vectors.eliminate_zeros()
    return replace(items, vectors=vectors, features=features)
