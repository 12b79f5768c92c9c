"""Small helpers that make our queries behave alike on SQLite, PostgreSQL and MariaDB."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pkgutil import iter_modules
from typing import Any, TypeVar

from django.core.exceptions import EmptyResultSet
from django.db import connections, router, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import F, QuerySet

from recframework import migrations
from recframework.models import Control

T = TypeVar("T")

IN_LIMIT = 900  # values in one `__in`; some SQLite builds allow only 999 variables


def alias() -> str:
    """The database that holds our tables."""
    return router.db_for_write(Control)


def has_tables() -> bool:
    """Whether our tables are there, as our last migration leaves them."""
    connection = connections[alias()]
    if Control._meta.db_table not in connection.introspection.table_names():
        return False
    recorded = MigrationRecorder(connection).applied_migrations()
    applied = {name for app, name in recorded if app == Control._meta.app_label}
    # None is recorded where tests make their tables without migrations.
    return not applied or applied >= {each.name for each in iter_modules(migrations.__path__)}


def atomic() -> transaction.Atomic:
    return transaction.atomic(alias())


@contextmanager
def locked() -> Iterator[None]:
    """A transaction that waits its turn with all others of this kind, in any process."""
    with atomic():
        Control.objects.update(id=F("id"))
        yield


def in_transaction(using: str | None = None) -> bool:
    """Whether the site has a transaction open. The one around a `TestCase` never commits."""
    blocks = connections[using or alias()].atomic_blocks
    return bool(blocks) and not any(block._from_testcase for block in blocks)  # type: ignore[attr-defined]


def after_commit(work: Callable[[], Any], using: str | None = None) -> None:
    """Write once the site's transaction is over: inside it, our locks could deadlock with its."""
    if in_transaction(using):
        transaction.on_commit(work, using or alias())
    else:
        work()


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


def can_narrow(queryset: QuerySet[Any]) -> bool:
    """Whether it gives objects, and the same ones when it is filtered by their keys."""
    query = queryset.query
    windowed = any(each.contains_over_clause for each in query.annotations.values())
    return query.default_cols and not (query.is_sliced or query.combinator or windowed)


def sql_of(queryset: QuerySet[Any]) -> str:
    """The same for two QuerySets that ask the same."""
    try:
        return repr((queryset.db, *queryset.query.get_compiler(queryset.db).as_sql()))
    except EmptyResultSet:
        return ""


def placeholders(values: Collection[Any]) -> str:
    return ",".join(["%s"] * len(values))


def joined(expression: str) -> str:
    """The aggregate that puts commas between values."""
    if connections[alias()].vendor == "postgresql":
        return f"STRING_AGG(CAST({expression} AS TEXT), ',')"
    return f"GROUP_CONCAT({expression})"


def select(sql: str, params: Sequence[Any] = ()) -> list[Any]:
    """Plain SQL for the few queries on every page, where the ORM costs ten times the query."""
    with connections[alias()].cursor() as cursor:
        cursor.execute(sql, params)
        return list(cursor.fetchall())
