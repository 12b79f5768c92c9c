"""Which item a row names: by its own key, or by one of its variants'."""

from collections import defaultdict
from collections.abc import Callable, Collection
from functools import cached_property
from typing import NamedTuple

from recframework.files.errors import InvalidFile, quote
from recframework.files.layout import Cells, ColumnLayout, one_text
from recframework.files.spellings import unrounded, whole
from recframework.files.tables import plain
from recframework.hosts import registry
from recframework.models import Item, OtherKey


class ItemKeys:
    """Called with a row, it gives the item's key as it is stored."""

    def __init__(self, layout: ColumnLayout) -> None:
        self.layout, self.columns = layout, layout.fields.get("item", [])
        self._read = layout.text("item")
        self.lists_variants = layout.is_of_items and len(self.columns) > 1
        # WooCommerce calls a parent that has no SKU `id:7`, which no SKU can be taken for.
        header = layout.table.header
        self._ends_with_id = len(self.columns) > 1 and plain(header[self.columns[-1]]) == "id"
        # There, a product's own row leaves the first key column empty.
        self.names_parents = self.lists_variants and plain(header[self.columns[0]]) == "parent"
        self._items = Item.objects.filter(catalog__in=["", *registry.keyed_labels()])
        self._spelt = layout.spellings("item", lambda: [*self._own, *self._products])

    def __call__(self, cells: Cells) -> str:
        return self.product(self.named(cells))

    def named(self, cells: Cells) -> str:
        """The key of the item or of its variant, as it is stored."""
        return self._spelt(self.given(cells))

    def product(self, key: str) -> str:
        if key not in self._products:
            return key
        if self.layout.is_of_items and not self.layout.options.alike:
            raise InvalidFile(
                f"{quote(key)} is a variant of {quote(self._products[key])}. Give --alike join if "
                "such rows describe the product, or --alike apart if they are items of their own."
            )
        is_apart = self.layout.is_of_items and self.layout.options.alike == "apart"
        return key if is_apart else self._products[key]

    def given(self, cells: Cells) -> str:
        """The key by the file alone."""
        key = self._read(cells)
        if key and self._ends_with_id and not any(cells[index] for index in self.columns[:-1]):
            key = f"id:{key}"
        # Of several key columns, pandas may have rewritten only some.
        return self._cased(whole(key) if self.lists_variants else key)

    def variants(self, cells: Cells) -> list[str]:
        """What a row of items holds in its further key columns, such as a variant's SKU."""
        columns = self.columns[: -1 if self._ends_with_id else None] * self.lists_variants
        keys = [one_text(cells[index]) for index in columns if cells[index]][1:]
        return [self._cased(whole(unrounded(key, "variant"))) for key in keys]

    def _cased(self, key: str) -> str:
        return key.upper() if self.layout.options.upper_keys else key

    @cached_property
    def _own(self) -> set[str]:
        return set(self._items.values_list("key", flat=True).iterator())

    @cached_property
    def _products(self) -> dict[str, str]:
        """Each stored variant's product, unless the file itself says which that is."""
        if self.lists_variants or self.layout.table.exact:
            return {}
        stored = OtherKey.objects.filter(item__in=self._items).exclude(key="")
        return {k: own for k, own in stored.values_list("key", "item__key") if k not in self._own}


class Renamed(NamedTuple):
    """An imported item as it is stored."""

    pk: int
    key: str
    title: str


def renamed(
    variants: dict[str, str], listed: Collection[str], title: Callable[[str], str]
) -> dict[str, Renamed]:
    """The items that a file lists under a new key, by that key. It no longer has the old one, and
    gives one product that we do not know all their variants, or some and their title."""
    if not variants:
        return {}
    successors: dict[Renamed, set[str]] = defaultdict(set)  # "" where a variant is not listed
    stored = OtherKey.objects.filter(item__catalog="")
    for variant, pk, key, old_title in stored.values_list(
        "key", "item", "item__key", "item__title"
    ):
        if key not in listed:
            successors[Renamed(pk, key, old_title)].add(variants.get(variant, ""))
    taken = set(Item.objects.filter(catalog="").values_list("key", flat=True)) if successors else ()
    found = {}
    for item, keys in successors.items():
        is_free = len(keys - {""}) == 1 and (new := max(keys)) not in taken
        if is_free and ("" not in keys or title(new) == item.title != ""):
            found[new] = item
    return found
