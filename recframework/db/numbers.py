"""Columns as plain numbers, for reading many rows into arrays."""

from typing import Any

from django.db.models import FloatField, Func


class RawNumber(Func):
    """A number as the driver gives it: one converter would make Django rebuild every row."""

    output_field = FloatField()

    def get_db_converters(self, connection: Any) -> list[Any]:
        return []


class OrZero(RawNumber):
    template = "COALESCE(%(expressions)s, 0)"


class Seconds(RawNumber):
    """A time as a number. Making datetime objects takes longer than all the other columns."""

    template = "EXTRACT(EPOCH FROM %(expressions)s)::float8"

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        template = "ROUND((julianday(%(expressions)s) - 2440587.5) * 86400, 3)"
        return self.as_sql(compiler, connection, template=template)

    def as_mysql(self, compiler: Any, connection: Any) -> Any:
        template = "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', %(expressions)s) / 1e6"
        return self.as_sql(compiler, connection, template=template)
