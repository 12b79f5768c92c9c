"""A site's description of one table that records what people did."""

from functools import cached_property
from itertools import takewhile
from typing import Any

from django.db.models import Model, QuerySet

from recframework.hosts import lookups

OPTIONS = ("item", "user", "guest", "basket", "timestamp", "value", "amount", "query")


class Source:
    """Subclass it and decorate it with `recs.register`. Options are lookups, as in `values()`."""

    kind = "purchase"
    item: str | None = None  # a relation to a registered model or its variants, or a stable key
    user: str | None = None  # a relation to the user model, or to the model of `recs.People`
    guest: str | None = None  # an email address, for rows with no user; we store a keyed hash
    basket: str | None = None
    timestamp: str | None = None
    value: str | None = None  # a rating
    amount: str | None = None  # revenue
    query: str | None = None  # what was searched for

    def __init__(self, model: type[Model]) -> None:
        self.model = model
        self.label = f"{model._meta.label_lower}:{type(self).__name__}"[:150]

    def queryset(self) -> QuerySet[Any]:
        """The rows that count. One that leaves it is retracted."""
        return self.model._default_manager.all()

    @cached_property
    def order_field(self) -> Any:
        """The foreign key from a row to its order."""
        first = lookups.field_of(self.model, str(self.basket).split("__")[0])
        return first if first and first.concrete and first.many_to_one else None

    @cached_property
    def table(self) -> str:
        """Whose keys its records are: those of its orders, or else its own."""
        return (
            self.order_field.related_model if self.order_field else self.model
        )._meta.label_lower

    @cached_property
    def owners(self) -> dict[str, type[Model]]:
        """The models on the way to its options, such as an order, which may decide if it counts."""
        found = {}
        for lookup in filter(None, (self.basket, self.timestamp, self.guest, self.user)):
            fields = lookups.fields_along(self.model, lookup)[: -1 if lookup is self.user else None]
            for depth, field in enumerate(
                takewhile(lambda f: f.many_to_one or f.one_to_one, fields), 1
            ):
                found["__".join(lookup.split("__")[:depth])] = field.related_model
        return {
            path: model
            for path, model in found.items()
            if not f"{path}__".startswith(f"{self.user}__")
        }

    @cached_property
    def order_column(self) -> str | None:
        """What the rows of one order share."""
        return self.order_field.attname if self.order_field else self.basket
