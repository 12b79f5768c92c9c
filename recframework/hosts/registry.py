"""The catalogues, sources and customers that the site has registered."""

from collections.abc import Callable, Collection
from typing import Any, TypeVar

from django.apps import apps
from django.db.models import Model

from recframework.hosts.catalog import Catalog
from recframework.hosts.people import People
from recframework.hosts.source import Source

Described = TypeVar("Described", bound=type[Catalog] | type[Source] | type[People])

catalogs: dict[str, Catalog] = {}
sources: dict[str, Source] = {}
people: dict[str, People] = {}  # one at most
# Registrations that could not be made, with the cause. System checks report them.
refused: list[tuple[type, str]] = []


def register(model: str | type[Model]) -> Callable[[Described], Described]:
    """Decorate a Catalog, a Source or People with its model, or a label such as "shop.Product"."""
    if not isinstance(model, str) and not issubclass(model, Model):
        raise TypeError('register needs a model: write @recs.register("shop.Product").')

    def add(described: Described) -> Described:
        if not issubclass(described, Catalog | Source | People):
            name = described.__name__
            raise TypeError(f"{name} must subclass recs.Catalog, recs.Source or recs.People.")
        try:
            found = apps.get_model(model) if isinstance(model, str) else model
        except (LookupError, ValueError):
            refused.append((described, f"{model!r} is not an installed model"))
            return described
        entry = described(found)
        homes: dict[type, Any] = {Catalog: catalogs, Source: sources, People: people}
        known = next(home for base, home in homes.items() if isinstance(entry, base))
        if known.setdefault(entry.label, entry) is not entry:
            refused.append((described, f"{entry.label} is registered already"))
        return described

    return add


def customers(model: type[Model] | None = None) -> People | None:
    """The site's People, if it has them and any `model` given is theirs."""
    found = people.get(People.label)
    table = found and found.model._meta.concrete_model
    return found if table and issubclass(model or table, table) else None


def drawn_on(label: str, named: Collection[str]) -> bool:
    """Whether a placement that names these catalogues shows this one. Brands must be named."""
    return label in named if named else not (label in catalogs and catalogs[label].members)


def keyed_labels() -> list[str]:
    """Of the Catalogs that have a stable key, by which files and order lines can name products."""
    return [label for label, catalog in catalogs.items() if catalog.key]


def synced_kinds() -> set[str]:
    return {source.kind for source in sources.values()}


def catalog_of(model: type[Model]) -> Catalog | None:
    """The one Catalog of all a model's objects: its own, or that of a model that it extends or
    shares a table with."""
    found = _registered(model) or [c for c in catalogs.values() if _shares_table(c, model)]
    return found[0] if len(found) == 1 and _key(model) is _key(found[0].model) else None


def catalogs_over(model: type[Model]) -> list[Catalog]:
    """The Catalogs that may hold one of a model's objects, as those of its proxies and heirs do."""
    return _registered(model) or [
        c for c in catalogs.values() if _shares_table(c, model) or _inherits_key(c, model)
    ]


def _registered(model: type[Model]) -> list[Catalog]:
    return [c for ancestor in model.__mro__ for c in catalogs.values() if c.model is ancestor][:1]


def _shares_table(catalog: Catalog, model: type[Model]) -> bool:
    return catalog.model._meta.concrete_model in model.__mro__


def _inherits_key(catalog: Catalog, model: type[Model]) -> bool:
    return issubclass(catalog.model, model) and _key(catalog.model) is _key(model)


def _key(model: type[Model]) -> Any:
    """The field that its primary keys come from."""
    field: Any = model._meta.pk
    return _key(field.related_model) if field.one_to_one else field


def catalog_of_variant(model: type[Model]) -> Catalog | None:
    """The Catalog that a model's objects count for when they have a parent."""
    with_variants = (c for c in catalogs.values() if c.parent_field)
    return next((c for c in with_variants if issubclass(model, c.parent_field.model)), None)
