"""A check that reads the site's tables, so `migrate` and `check --database` run it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from django.core import checks
from django.db import DatabaseError

from recframework.hosts import lookups, registry
from recframework.hosts.catalog import Catalog
from recframework.hosts.source import Source


@checks.register(checks.Tags.database)
def check_currencies(**kwargs: Any) -> list[checks.Warning]:
    catalogs, sources = registry.catalogs.values(), registry.sources.values()
    named: list[Any] = [(c, lookup) for c in catalogs for lookup in c.named_attributes.values()]
    named += [(source, source.amount) for source in sources]
    databases = kwargs.get("databases") or []
    return [found for each, lookup in named for found in _mixed(each, lookup, databases)]


def _mixed(
    described: Catalog | Source, lookup: Any, databases: list[str]
) -> Iterator[checks.Warning]:
    """django-money keeps each amount's currency in a column beside it."""
    column = f"{lookup}_currency"
    paths = (lookups.fields_along(described.model, name) for name in (str(lookup), column))
    if not databases or any(len(fields) < len(column.split("__")) for fields in paths):
        return
    with suppress(DatabaseError):  # before the first `migrate`
        rows = described.queryset().filter(**{f"{lookup}__isnull": False}).order_by()
        used = rows.values_list(column, flat=True).distinct() if rows.db in databases else ()
        if len(names := sorted(map(str, used))) > 1:
            yield checks.Warning(
                f"{lookup} is in {', '.join(names)}, and we do not convert currencies.",
                hint="Name an annotation of queryset() that gives every amount in one currency.",
                obj=f"{type(described).__module__}.{type(described).__name__}",
                id="recframework.W001",
            )
