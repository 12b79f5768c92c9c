"""Item vectors from the enabled extractors, and the families of near-duplicates."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from django.db.models import Count, Max

from recframework.core.keys import digest
from recframework.engine import plugins
from recframework.engine.data import blobs
from recframework.engine.data.event_log import EventLog
from recframework.engine.data.read_events import read_snapshot
from recframework.engine.data.read_items import read_items
from recframework.engine.data.snapshot import Catalogue, Snapshot
from recframework.hosts.failsoft import logger
from recframework.models import Item
from recframework.sdk import Extractor, Items, State
from recframework.sdk.vectors import extracted, joined, vectorise

NEAR_DUPLICATE = 0.7  # cosine with the first of a family
SAME = 0.9  # cosine with any other member


def state_name(spec: dict[str, Any]) -> str:
    return f"extractor:{digest(spec['plugin'], sorted(spec['params'].items()))}"


def take_snapshot(extractors: list[dict[str, Any]], previous_run: int | None) -> Snapshot:
    return read_snapshot(read_catalogue(extractors, previous_run)[0], EventLog.read())


def read_catalogue(
    extractors: list[dict[str, Any]],
    previous_run: int | None,
    keep: Callable[[str, State], None] = lambda name, state: None,
) -> tuple[Catalogue, dict[str, str]]:
    """Read the items and fit the extractors. Returns the errors of those that were left out."""
    items, item_table = read_items()
    blocks, errors = [], {}
    for spec in extractors:
        try:
            extractor = _extractor(spec)
            previous = blobs.load(previous_run, state_name(spec)) if previous_run else None
            state = blobs.as_arrays(extractor.fit(items, previous or {}))
            blocks.append(extracted(items, extractor, state, spec["weight"]))
        except Exception as error:
            logger.exception("The extractor %s failed", spec["name"])
            errors[spec["name"]] = f"{type(error).__name__}: {error}"
        else:
            keep(state_name(spec), state)
    items = joined(items, blocks)
    return Catalogue(items, replace(item_table, families=families(items))), errors


def current_catalogue(then: Catalogue, run_id: int, extractors: list[dict[str, Any]]) -> Catalogue:
    """The catalogue as it is now, numbered as a build's and seen through the features it chose."""
    items, item_table = read_items(first=then.item_table.ids.tolist())
    states = ((spec, blobs.load(run_id, state_name(spec))) for spec in extractors)
    fitted = [
        (_extractor(spec), state, spec["weight"]) for spec, state in states if state is not None
    ]
    item_table.families[: len(then.item_table.ids)] = then.item_table.families
    return Catalogue(vectorise(items, fitted), item_table)


def has_changed(then: Catalogue, read_at: str) -> bool:
    now = Item.objects.counted().aggregate(size=Count("pk"), last=Max("changed_at"))
    return now["size"] != len(then.items) or bool(
        now["last"] and now["last"].isoformat() >= read_at
    )


def families(items: Items) -> np.ndarray:
    """A number above 0 for each set of near-duplicates, such as one mug in six colours."""
    near, leaders = items.neighbours, [-1] * len(items)
    near = near.multiply(near >= NEAR_DUPLICATE).tocsr()
    others, cosines, starts = near.indices.tolist(), near.data.tolist(), near.indptr.tolist()
    for item in range(len(items)):
        if leaders[item] < 0:
            span = slice(starts[item], starts[item + 1])
            pairs = zip(others[span], cosines[span], strict=True)
            kin = (
                leaders[o]
                for o, cos in pairs
                if leaders[o] == o or (leaders[o] >= 0 and cos >= SAME)
            )
            leaders[item] = min(kin, default=item)
            for other in others[span] if leaders[item] == item else ():
                if leaders[other] < 0:
                    leaders[other] = item
    sizes = Counter(leaders)
    return np.array([leader + 1 if sizes[leader] > 1 else 0 for leader in leaders], int)


def feature_report(items: Items, examples: int = 30) -> list[dict[str, Any]]:
    """For staff: each attribute's features, its share of all weight, and its commonest features."""
    weight = items.vectors.power(2).sum(axis=0)
    spread = np.bincount(items.vectors.indices, minlength=len(items.features))
    columns: dict[str, list[int]] = {}
    for column in np.argsort(-weight, kind="stable").tolist():
        columns.setdefault(items.features[column].attribute, []).append(column)
    return [
        {
            "attribute": attribute,
            "features": len(own),
            "share": float(weight[own].sum() / max(weight.sum(), 1e-9)),
            "top": [
                [items.features[column].label, int(spread[column])]
                for column in own
                if items.features[column].label
            ][:examples],
        }
        for attribute, own in columns.items()
    ]


def _extractor(spec: dict[str, Any]) -> Extractor:
    if spec["plugin"] not in plugins.extractors():
        raise LookupError(plugins.why_missing(spec["plugin"], "extractor"))
    return plugins.extractors()[spec["plugin"]](**spec["params"])
