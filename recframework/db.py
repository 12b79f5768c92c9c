"""Small helpers that make our queries behave alike on SQLite, PostgreSQL and MariaDB."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

from django.db import connections, router, transaction
from django.db.models import Model, QuerySet

from recframework.models import Control

T = TypeVar("T")

IN_LIMIT = 900  # values in one `__in`; some SQLite builds allow only 999 variables


def alias() -> str:
    """The database that holds our tables."""
    return router.db_for_write(Control)


def has_tables() -> bool:
    return Control._meta.db_table in connections[alias()].introspection.table_names()


def atomic() -> transaction.Atomic:
    return transaction.atomic(alias())


def chunks(values: Iterable[T], size: int = IN_LIMIT) -> Iterator[list[T]]:
    iterator = iter(values)
    while chunk := list(islice(iterator, size)):
        yield chunk


def pages(queryset: QuerySet[Any], *fields: Any, size: int = 50_000) -> Iterator[list[Any]]:
    """Rows of (pk, *fields), a page at a time. No cursor stays open, so no writer waits on us."""
    rows = queryset.order_by("pk").values_list("pk", *fields)
    page = list(rows[:size])
    while page:
        yield page
        page = list(rows.filter(pk__gt=page[-1][0])[:size]) if len(page) == size else []


def delete_in_pieces(queryset: QuerySet[Any]) -> None:
    """Delete many rows in short transactions."""
    for page in pages(queryset):
        for chunk in chunks(pk for (pk,) in page):
            queryset.model._base_manager.filter(pk__in=chunk).delete()


def select(model: type[Model], sql: str, params: Sequence[Any] = ()) -> list[Any]:
    """Plain SQL for the few queries on every page, where the ORM costs ten times the query."""
    with connections[router.db_for_read(model)].cursor() as cursor:
        cursor.execute(sql, params)
        return list(cursor.fetchall())
