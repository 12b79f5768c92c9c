"""Tiny datasets, written in a line or two."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import entry_points
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from recframework.core import kinds
from recframework.sdk import hooks
from recframework.sdk.dataset import Dataset
from recframework.sdk.history import Events, History
from recframework.sdk.items import Items
from recframework.sdk.plugin import Extractor, State
from recframework.sdk.vectors import vectorise

Deeds: TypeAlias = str | Sequence[str] | Mapping[str, str | float]

KINDS = tuple(kinds.WEIGHTS)
TOP_RATING = 5
DEFAULT_EXTRACTORS = ("attributes", "text")
NOT_ATTRIBUTES = ("title", "text", "added")


@dataclass(frozen=True)
class Shop(Dataset):
    """A `Dataset` that remembers how it was written.

    Attributes:
        names: The name of each row of `people`; those of `orders` follow, unnamed.
        fitted: The extractors behind `items.vectors`, each with its state and weight.
    """

    names: tuple[str, ...] = ()
    fitted: tuple[tuple[Extractor, State, float], ...] = ()

    def adding(self, items: Mapping[str, Any]) -> "Shop":
        """This shop with items that arrived after the build, written as for `shop`."""
        old, new = self.items, _items(items)

        def joined(before: dict, after: dict, gap: Any) -> dict[str, list]:
            return {
                name: [*before.get(name, [gap] * len(old)), *after.get(name, [gap] * len(new))]
                for name in before | after
            }

        numbers = joined(old.numbers, new.numbers, np.nan)
        both = replace(
            old,
            keys=old.keys + new.keys,
            titles=old.titles + new.titles,
            texts=old.texts + new.texts,
            categories=joined(old.categories, new.categories, []),
            numbers={name: np.array(values, float) for name, values in numbers.items()},
            added=np.concatenate([old.added, new.added]),
        )
        return replace(self, items=vectorise(both, self.fitted))


def shop(
    items: str | Mapping[str, Any] = "",
    *,
    people: Mapping[str, Deeds] | None = None,
    orders: Iterable[Deeds] = (),
    private: Iterable[str] = (),
    min_shoppers: int = 2,
    extractors: Iterable[Extractor] | None = None,
) -> Shop:
    """A dataset. An item that only a history names is added, with its key as its title.

    Args:
        items: Keys with spaces between, or for each key a title or a dict. In the dict, `title`,
            `text` and `added` (days ago) are what they say, and the rest are attributes: a
            number, a category, or a list of categories.
        people: Each person's history, oldest first, a day between events. `"pot cup"` is two
            purchases; `{"pot": 5, "cup": "view"}` is a rating out of 5 and another kind.
        orders: Guest orders, each of things bought at once: `["pot cup", "pot tea"]`.
        private: Names of the attributes that shoppers must not see.
        min_shoppers: How many people must share a pair before it is shown in public.
        extractors: What makes `items.vectors`; by default the same ones as on a new site.
    """
    people = people or {}
    rows = [_deeds(deeds) for deeds in (*people.values(), *orders)]
    described = {key: key for key in items.split()} if isinstance(items, str) else dict(items)
    for key, _ in (deed for row in rows for deed in row):
        described.setdefault(key, key)
    catalogue = replace(_items(described), private=frozenset(private))
    chosen = _default_extractors() if extractors is None else extractors
    fitted = tuple((extractor, extractor.fit(catalogue, {}), 1.0) for extractor in chosen)
    events = _events(catalogue, rows, people=len(people))
    return Shop(vectorise(catalogue, fitted), events, min_shoppers, tuple(people), fitted)


def history(data: Dataset, *histories: Deeds) -> History:
    """A `History` with a row for each of these, written as for the `people` of `shop`."""
    events = _events(data.items, [_deeds(deeds) for deeds in histories], people=len(histories))
    return History.of(events, events.person, (len(histories), len(data.items)))


def sample_shop(**options: Any) -> Shop:
    """A simulated shop of 24 items, with gaps, a private attribute and most kinds of event.

    `options` go to `shop`, in place of the sample's own.
    """
    random = np.random.default_rng(0)
    ranges = {"tea": "teapot cup kettle caddy", "garden": "spade hose planter lantern"}
    items: dict[str, dict[str, Any]] = {}
    for group, nouns in ranges.items():
        for noun in nouns.split():
            for colour in ("blue", "red", "green"):
                items[f"{colour}-{noun}"] = {
                    "title": f"{colour} {noun}".title(),
                    "text": f"A {noun} for {group} lovers.",
                    "added": 20 * len(items),
                    "range": group,
                    "tags": [colour, noun],
                    "supplier": f"confidential-{noun}",
                    "price": float(random.integers(3, 90)),
                }
    items["green-lantern"] = {"title": ""}
    keys, deeds = list(items), ["purchase"] * 4 + ["view"] * 4 + ["like", "dislike", 1, 4, 5]

    def pick(side: int, count: int) -> list[str]:
        return [keys[12 * (side % 2) + n] for n in random.permutation(11)[:count]]

    people = {
        f"person-{n}": {key: deeds[random.integers(len(deeds))] for key in pick(n, 1 + n % 9)}
        for n in range(18)
    }
    orders = [pick(n, 2 + n % 3) for n in range(13)]
    own: dict[str, Any] = {"items": items, "people": people, "orders": orders}
    own["private"] = ["supplier"]
    return shop(**(own | options))


def item_numbers(items: Items, keys: Iterable[str]) -> list[int]:
    numbers = {key: number for number, key in enumerate(items.keys)}
    try:
        return [numbers[key] for key in keys]
    except KeyError as missing:
        raise LookupError(f"this shop has no item {missing}; it has {items.keys[:20]}") from None


def _default_extractors() -> list[Extractor]:
    points = entry_points(group=hooks.PROJECT)
    return [cls() for name in DEFAULT_EXTRACTORS for cls in points[name].load().extractors()]


def _deeds(deeds: Deeds) -> list[tuple[str, Any]]:
    if isinstance(deeds, Mapping):
        return list(deeds.items())
    return [(key, "purchase") for key in (deeds.split() if isinstance(deeds, str) else deeds)]


def _items(described: Mapping[str, Any]) -> Items:
    rows = [{"title": row} if isinstance(row, str) else row for row in described.values()]
    categories, numbers = {}, {}
    for name in dict.fromkeys(name for row in rows for name in row if name not in NOT_ATTRIBUTES):
        values = [row.get(name) for row in rows]
        if all(value is None or isinstance(value, Real) for value in values):
            numbers[name] = np.array(values, float)
        else:
            listed = [v if isinstance(v, list | tuple) else [v] for v in values]
            categories[name] = [[str(v) for v in each if v is not None] for each in listed]
    return Items(
        keys=list(described),
        titles=[row.get("title", key) for key, row in zip(described, rows, strict=True)],
        texts=[row.get("text", "") for row in rows],
        categories=categories,
        numbers=numbers,
        added=np.array([row.get("added", 0) for row in rows], np.float32),
    )


def _events(items: Items, rows: list[list[tuple[str, Any]]], people: int) -> Events:
    """The first `people` rows are people's histories, and the rest are single orders."""
    cells = []
    baskets: dict[object, int] = {}
    for row, deeds in enumerate(rows):
        for position, (_, deed) in enumerate(deeds):
            if not isinstance(deed, str):
                kind, stars, weight = "rating", deed, kinds.liking(deed, TOP_RATING)
            elif deed in KINDS:
                kind, stars, weight = deed, np.nan, kinds.WEIGHTS[deed]
            else:
                raise ValueError(f"{deed!r} is neither a number of stars nor one of {KINDS}")
            age = len(deeds) - 1 - position if row < people else 0
            alone = row < people and kind != "view"  # a person's views are one visit
            basket = baskets.setdefault((row, position if alone else None), len(baskets))
            cells.append((row, KINDS.index(kind), weight, stars, age, basket))
    person, kind_of, weights, values, ages, basket_of = np.array(cells, "f").reshape(-1, 6).T.copy()
    item = np.array(item_numbers(items, (key for deeds in rows for key, _ in deeds)), np.int32)
    return Events(
        person.astype("i"), item, kind_of.astype("b"), weights, values, ages,
        basket_of.astype("i"), KINDS,
    )  # fmt: skip
