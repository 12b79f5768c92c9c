"""A check that reads the site's tables, so `migrate` and `check --database` run it."""

from collections import defaultdict
from contextlib import suppress
from itertools import compress
from typing import Any

from django.core import checks
from django.db import DatabaseError

from recframework.hosts import lookups, registry
from recframework.hosts.catalog import Catalog
from recframework.hosts.source import Source


@checks.register(checks.Tags.database)
def check_currencies(**kwargs: Any) -> list[checks.Warning]:
    databases = kwargs.get("databases") or []
    # Amounts that are compared or added up: one attribute of all Catalogs, and all revenue.
    groups: dict[str | None, list[tuple[Catalog | Source, Any]]] = defaultdict(list)
    for catalog in registry.catalogs.values():
        for name, lookup in catalog.named_attributes.items():
            groups[name].append((catalog, lookup))
    groups[None] = [(source, source.amount) for source in registry.sources.values()]
    warnings = []
    for group in groups.values():
        used = [_currencies(*each, databases) for each in group]
        if len(names := set().union(*used)) > 1:
            warnings += [_warning(*each, sorted(names)) for each in compress(group, used)]
    return warnings


def _currencies(described: Catalog | Source, lookup: Any, databases: list[str]) -> set[str]:
    """django-money keeps each amount's currency in a column beside it."""
    column = f"{lookup}_currency"
    paths = (lookups.fields_along(described.model, name) for name in (str(lookup), column))
    if databases and all(len(fields) >= len(column.split("__")) for fields in paths):
        with suppress(DatabaseError):  # before the first `migrate`
            rows = described.queryset().filter(**{f"{lookup}__isnull": False}).order_by()
            if rows.db in databases:
                return set(map(str, rows.values_list(column, flat=True).distinct()))
    return set()


def _warning(described: Catalog | Source, lookup: str, names: list[str]) -> checks.Warning:
    return checks.Warning(
        f"{lookup} is in {', '.join(names)}, and we do not convert currencies.",
        hint="Name an annotation of queryset() that gives every amount in one currency.",
        obj=f"{type(described).__module__}.{type(described).__name__}",
        id="recframework.W001",
    )
