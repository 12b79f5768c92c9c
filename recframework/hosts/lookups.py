"""Reading `brand__name` from an object, and finding the fields that it passes through."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from django.core.exceptions import ObjectDoesNotExist
from django.db.models import ForeignObjectRel, Manager, Model, QuerySet


def accessor(field: Any) -> str:
    """The attribute that holds a field: `review_set` for what queries call `review`."""
    return (field.get_accessor_name() if isinstance(field, ForeignObjectRel) else field.name) or ""


@cache
def field_of(model: type[Model], name: str) -> Any:
    found = (f for f in model._meta.get_fields() if name in (f.name, accessor(f)))
    return next(found, None)


def fields_along(model: type[Model], lookup: str) -> list[Any]:
    """The fields that a lookup names, up to the first name that is not one."""
    fields = []
    for name in lookup.split("__"):
        if not model or not (field := field_of(model, name)):
            break
        fields.append(field)
        model = field.related_model
    return fields


def target(model: type[Model], lookup: str) -> type[Model] | None:
    """The model that a lookup ends at, if it ends at a relation."""
    fields = fields_along(model, lookup)
    return fields[-1].related_model if len(fields) == len(lookup.split("__")) else None


def joins(model: type[Model], lookup: str) -> str:
    """The part of a lookup that `select_related` can follow."""
    names = []
    for field in fields_along(model, lookup):
        if not (field.related_model and (field.many_to_one or field.one_to_one)):
            break
        names.append(field.name)
    return "__".join(names)


def relations(model: type[Model], lookup: str) -> str:
    """The part of a lookup that `prefetch_related` can follow."""
    return "__".join(accessor(f) for f in fields_along(model, lookup) if f.is_relation)


def follow(value: Any, names: list[str], labels: bool = False) -> Iterator[Any]:
    """Every value that the names lead to. With `labels`, a choice is given as people read it."""
    if isinstance(value, Manager):
        value = value.all()
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    if isinstance(value, QuerySet | list | tuple | Iterator):
        for each in value:
            yield from follow(each, names, labels)
    elif value is not None:
        if names:
            yield from follow(_step(value, names[0], labels), names[1:], labels)
        else:
            yield value


def _step(value: Any, name: str, labels: bool) -> Any:
    if isinstance(value, Mapping):
        return value.get(name)
    if isinstance(value, Model) and (field := field_of(value.__class__, name)):
        shown = labels and getattr(field, "choices", None)
        name = f"get_{name}_display" if shown else accessor(field)
    try:
        found = getattr(value, name)
    except ObjectDoesNotExist:
        return None
    return found() if callable(found) and not isinstance(found, Manager) else found
