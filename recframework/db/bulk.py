"""What the writers share. They use plain SQL, which takes a fifth of the ORM's time."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime, time
from itertools import chain
from typing import Any

import orjson
from django.conf import settings
from django.db import connections
from django.db.models import Model
from django.db.models.constants import OnConflict
from django.utils import timezone

from recframework import db

MANY = 500  # rows, from which it pays to tune the database for them


@dataclass
class Counts:
    added: int = 0
    changed: int = 0
    unchanged: int = 0  # stored already, or given twice
    erased: int = 0  # left out, since the person was forgotten or has opted out


def find(model: type[Model], columns: str, digests: Collection[int]) -> dict[int, Any]:
    """The named columns of the rows that have these digests."""
    found: dict[int, Any] = {}
    with by_index(len(digests)), connections[db.alias()].cursor() as cursor:
        for chunk in db.chunks(digests):
            # Whole numbers are safe in the statement, and binding them costs more than the query.
            wanted = ",".join(map(int.__repr__, chunk))
            table = model._meta.db_table
            cursor.execute(f"SELECT digest, {columns} FROM {table} WHERE digest IN ({wanted})")
            found.update((row[0], row[1:]) for row in cursor.fetchall())
    return found


def adapted(at: datetime | None) -> Any:
    return connections[db.alias()].ops.adapt_datetimefield_value(at)


def loaded(at: datetime | None) -> datetime | None:
    """A time from plain SQL, which some databases give without its zone."""
    if at is None or at.tzinfo:
        return at
    return at.replace(tzinfo=connections[db.alias()].timezone)


def insert(model: type[Model], columns: str, rows: Sequence[Sequence[Any]]) -> int:
    """Insert the rows that nobody else has inserted meanwhile, and say how many those were."""
    if not rows:
        return 0
    connection = connections[db.alias()]
    operations, names, inserted = connection.ops, columns.split(), 0
    into = f"{model._meta.db_table} ({', '.join(map(operations.quote_name, names))})"
    start = f"{operations.insert_statement(OnConflict.IGNORE)} {into}"
    end = operations.on_conflict_suffix_sql([], OnConflict.IGNORE, [], [])
    with connection.cursor() as cursor:
        for values, params in _values(model, names, rows):
            cursor.execute(f"{start} {values} {end}", params)
            inserted += cursor.rowcount
    return inserted


def _values(
    model: type[Model], names: list[str], rows: Sequence[Sequence[Any]]
) -> Iterator[tuple[str, list[Any]]]:
    """The rows as SQL with its parameters, in few statements."""
    connection = connections[db.alias()]
    if connection.vendor == "postgresql" and len(rows) > 1:  # its drivers are slow to bind values
        types = {field.column: field.db_type(connection) for field in model._meta.fields}
        cells = (f"(cells->>{at})::{types[name]}" for at, name in enumerate(names))
        select = f"SELECT {', '.join(cells)} FROM jsonb_array_elements(%s::jsonb) cells"
        yield select, [orjson.dumps(rows, default=str).decode()]
        return
    placeholders = f"({', '.join(['%s'] * len(names))})"
    for chunk in db.chunks(rows, db.IN_LIMIT // len(names)):
        yield f"VALUES {', '.join([placeholders] * len(chunk))}", list(chain.from_iterable(chunk))


@contextmanager
def room_for(rows: int) -> Iterator[None]:
    """Give SQLite the cache for a transaction: spilling is slow, and locks readers out early."""
    connection = connections[db.alias()]
    if connection.vendor != "sqlite" or rows < MANY:
        yield
        return
    with connection.cursor() as cursor:
        [usual] = cursor.execute("PRAGMA cache_size").fetchone()
        cursor.execute(f"PRAGMA cache_size = {rows * 4}")  # a page of each index for each row
        yield
        cursor.execute(f"PRAGMA cache_size = {usual}")


@contextmanager
def by_index(rows: int) -> Iterator[None]:
    """Keep PostgreSQL to its indexes. While a load multiplies a table, it takes that for small,
    and would read all of it for every lookup and every foreign key."""
    connection = connections[db.alias()]
    if connection.vendor != "postgresql" or rows < MANY or connection.in_atomic_block:
        yield
        return
    with db.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL enable_seqscan = off")  # no other transaction is affected
        yield


def moment(at: date | None) -> datetime | None:
    """A time as this site stores times. One with no zone is in the site's own."""
    if at is None:
        return None
    if not isinstance(at, datetime):
        at = datetime.combine(at, time())
    if timezone.is_aware(at) == settings.USE_TZ:
        return at
    convert = timezone.make_aware if settings.USE_TZ else timezone.make_naive
    return convert(at, timezone.get_default_timezone())
