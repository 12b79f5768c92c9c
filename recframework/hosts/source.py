"""A site's description of one table that records what people did."""

from typing import Any

from django.db.models import Model, QuerySet

OPTIONS = ("item", "user", "guest", "basket", "timestamp", "value", "amount", "query")


class Source:
    """Subclass it and decorate it with `recs.register`. Options are lookups, as in `values()`."""

    kind = "purchase"
    item: str | None = None  # a relation to a registered model or its variants, or a stable key
    user: str | None = None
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
