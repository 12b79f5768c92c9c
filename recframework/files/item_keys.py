"""Which item a row names: by its own key, or by one of its variants'."""

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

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


def renamed(variants: dict[str, str], listed: Collection[str]) -> dict[int, tuple[str, str]]:
    """The imported items, by id and with both keys, that a file lists under a new key: it no longer
    has the old one, and gives their variants to one product that we do not know."""
    successors: dict[tuple[int, str], set[str]] = defaultdict(set)
    stored = OtherKey.objects.filter(item__catalog="").values_list("key", "item", "item__key")
    for variant, pk, old in stored if variants else ():
        if variant in variants and old not in listed:
            successors[pk, old].add(variants[variant])
    taken = set(Item.objects.filter(catalog="").values_list("key", flat=True)) if successors else ()
    found = {
        new: item for item, (new, *more) in successors.items() if not more and new not in taken
    }
    return {pk: (old, new) for new, (pk, old) in found.items()}
