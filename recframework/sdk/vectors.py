"""Item vectors from extractors."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from recframework.sdk.items import Feature, Items
from recframework.sdk.matrices import Matrix, unit_rows
from recframework.sdk.plugin import Extractor, State

Block = tuple[Matrix, list[Feature]]


def vectorise(items: Items, fitted: Iterable[tuple[Extractor, State, float]]) -> Items:
    """The items with `vectors` and `features`, from fitted extractors and their weights."""
    return joined(items, [extracted(items, *each) for each in fitted])


def extracted(items: Items, extractor: Extractor, state: State, weight: float) -> Block:
    block = sp.csr_array(extractor.transform(items, state), dtype=np.float32)
    named = extractor.features(state)
    if block.shape != (len(items), len(named)):
        expected = f"{len(items)} items by {len(named)} features"
        raise ValueError(f"{extractor.name}: transform gave {block.shape}, not {expected}")
    if not np.isfinite(block.data).all():
        raise ValueError(f"{extractor.name}: transform gave NaN or infinity")
    return block * np.float32(weight), named


def joined(items: Items, blocks: list[Block]) -> Items:
    nothing = sp.csr_array((len(items), 0), dtype=np.float32)
    vectors = unit_rows(sp.hstack([nothing, *(block for block, _ in blocks)], format="csr"))
    vectors.eliminate_zeros()
    return replace(items, vectors=vectors, features=[f for _, named in blocks for f in named])
