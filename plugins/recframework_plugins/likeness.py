"""How much each word and attribute makes products alike, going by what people choose."""

import numpy as np

from recframework import sdk

LONGEST_HISTORY = 200  # products; someone with more chooses a little of everything
MOST_CHOICES = 200_000  # that are looked at; a larger shop gives a sample of its people
PRIOR = 10  # pairs' worth of belief that a feature is like the rest of its attribute
SOME_PATTERN = 0.25  # the log of a lift; below it, behaviour tells features apart too little
WEAK = 0.25  # of the usual strength: such an attribute alone makes nothing alike
LEAST, MOST = 0.4, 1.4
# What lamps and tents have in common, in English, German, French and Spanish.
FINISHES = {"colour", "color", "size", "farbe", "größe", "couleur", "taille", "talla", "tamaño"}
COLOURS = """black white grey gray red pink yellow green blue navy purple brown beige cream ivory
    teal turquoise violet maroon burgundy charcoal khaki
    schwarz weiss grau rot rosa gelb grün blau lila braun noir blanc gris rouge jaune vert bleu
    marron negro blanco rojo amarillo verde azul small medium large"""


def learned(data: sdk.Dataset) -> sdk.State:
    """A factor for each feature, and whether it is too incidental to make two products alike."""
    items = data.items
    names, attribute = np.unique([f.attribute for f in items.features], return_inverse=True)
    strength, pairs = _strengths(data)
    pooled = np.bincount(attribute, strength * pairs, len(names))
    counted = np.bincount(attribute, pairs, len(names))
    usual = (pooled / (counted + PRIOR)).max(initial=0)
    factors, weak = (
        np.ones(len(attribute)),
        np.isin(list(map(sdk.fold, names)), [*map(sdk.fold, FINISHES)]),
    )
    if usual >= SOME_PATTERN:
        of_attribute = (pooled + PRIOR * usual) / (counted + PRIOR)
        own = (strength * pairs + PRIOR * of_attribute[attribute]) / (pairs + PRIOR)
        factors = np.sqrt(own / usual).clip(LEAST, MOST)
        weak = np.where(counted > 10 * PRIOR, of_attribute < WEAK * usual, False) | weak
    valued = np.array([items.weights.get(name, 1) > 1 for name in names], bool)  # staff know best
    weak = (weak & ~valued & (names != ""))[attribute]
    labels = np.array([sdk.fold(feature.label) for feature in items.features], str)
    # A title that repeats such a value says no more than the value does.
    repeated = np.isin(labels, [*labels[weak], *COLOURS.split()]) & (names == "")[attribute]
    return {
        "factors": np.where(items.numeric, 1, factors).astype(np.float32),
        "incidental": weak | (repeated & (labels != "")) | items.numeric,
    }


def _strengths(data: sdk.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """How far from chance it is that one person chooses two products with a feature, and from how
    many pairs. Either way counts: people collect teas, and never buy a second camera."""
    chosen = data.people.liked.sign()
    sizes = np.diff(chosen.indptr)
    kept = np.flatnonzero((sizes > 1) & (sizes <= LONGEST_HISTORY))
    kept = kept[:: max(1, -(-int(sizes[kept].sum()) // MOST_CHOICES))]
    having, sizes = chosen[kept] @ (data.items.vectors > 0).astype(np.float32), sizes[kept]
    seen = sdk.scaled(having.multiply(having) - having, rows=1 / (sizes - 1)).sum(axis=0)
    expected = having.sum(axis=0) ** 2 / max(sizes.sum(), 1)
    pairs = (seen + expected) / 2
    lift = np.abs(np.log((seen + 1) / (expected + 1)))
    return (lift - 1 / np.sqrt(pairs + 1)).clip(0, 2), pairs
