"""Item features from categories and numbers."""

import numpy as np
import scipy.sparse as sp

from recframework import sdk


class Attributes(sdk.Extractor):
    """Categories and numbers as features. A rare value says more than a common one."""

    name = "attributes"

    class Params(sdk.Params):
        bands: int = sdk.Field(8, ge=2, le=50, description="How many bands a number is cut into")
        number_weight: float = sdk.Field(
            0.25, ge=0, description="What a number weighs beside the categories"
        )

    def fit(self, items: sdk.Items, previous: sdk.State) -> sdk.State:
        names, labels, rarity = [], [], []
        for name in sorted(items.categories):
            matrix, values = items.one_hot(name)
            names += [name] * len(values)
            labels += values
            # A value that every item has weighs nothing.
            rarity += list(np.log(len(items) / matrix.sum(axis=0)) * items.weights.get(name, 1))
        kept = np.array(rarity) > 0
        numbers = [name for name, values in sorted(items.numbers.items()) if _varies(values)]
        cuts = np.linspace(0, 1, self.params.bands)
        return {
            "names": np.array(names, str)[kept],
            "labels": np.array(labels, str)[kept],
            "rarity": np.array(rarity)[kept],
            "numbers": np.array(numbers, str),
            "centres": np.array([np.nanquantile(items.numbers[name], cuts) for name in numbers]),
        }

    def transform(self, items: sdk.Items, state: sdk.State) -> sdk.Matrix:
        known = zip(state["names"].tolist(), map(sdk.fold, state["labels"].tolist()), strict=True)
        column = {pair: number for number, pair in enumerate(known)}
        categories = sdk.sparse(0, [], [], (len(items), len(column)))
        for name in items.categories:
            matrix, values = items.one_hot(name)
            to = np.array([column.get((name, sdk.fold(value)), -1) for value in values], int)
            found = np.flatnonzero(to >= 0)
            shape = (len(values), len(column))
            categories += matrix @ sdk.sparse(state["rarity"][to[found]], found, to[found], shape)
        blocks = [sdk.unit_rows(categories)]
        # Numbers share their weight, so that ten measurements do not drown one category.
        share = self.params.number_weight / max(len(state["numbers"]), 1) ** 0.5
        for name, centres in zip(state["numbers"], state["centres"], strict=True):
            blocks.append(_bands(items.number(name), centres) * share * items.weights.get(name, 1))
        return sp.hstack(blocks, format="csr")

    def features(self, state: sdk.State) -> list[sdk.Feature]:
        bands = np.repeat(state["numbers"], self.params.bands).tolist()
        values = map(sdk.Feature, state["names"].tolist(), state["labels"].tolist())
        return [*values, *(sdk.Feature(name, "") for name in bands)]


def _varies(values: np.ndarray) -> bool:
    return len(np.unique(values[~np.isnan(values)])) > 1


def _bands(values: np.ndarray, centres: np.ndarray) -> sdk.Matrix:
    """Each number shared between its two nearest bands, so that close numbers are alike."""
    known = np.flatnonzero(~np.isnan(values))
    place = np.interp(values[known], centres, np.arange(len(centres)))
    lower = np.minimum(place.astype(int), len(centres) - 2)
    weights = np.sqrt(np.r_[1 - (place - lower), place - lower])
    shape = (len(values), len(centres))
    return sdk.sparse(weights, np.r_[known, known], np.r_[lower, lower + 1], shape)


@sdk.hookimpl
def extractors() -> list[type[sdk.Extractor]]:
    return [Attributes]
