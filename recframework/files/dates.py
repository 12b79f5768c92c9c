"""Dates as people write them. Only what the rest of its column says can settle `01/02/2024`."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, time, timedelta, tzinfo
from functools import cached_property

from dateutil import parser
from django.utils.timezone import make_aware

from recframework.files.errors import InvalidFile, quote
from recframework.files.numbers import MISSING

ORDERS = ("day-first", "month-first", "year-first")

_FIGURES = re.compile(r"(\d+)(?:[.,](\d+))?", re.ASCII)
_DAY_OR_MONTH = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
_UNIX_DIGITS = {9: 1, 10: 1, 12: 10**3, 13: 10**3, 15: 10**6, 16: 10**6, 18: 10**9, 19: 10**9}
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_SPREADSHEET_DAYS = range(25569, 73051)  # 1970 to 2099


class Dates:
    """Reads one column. `cells` gives all of it, and is called only if a cell needs it."""

    def __init__(
        self, name: str, cells: Callable[[], Iterable[str]], order: str | None, zone: tzinfo
    ) -> None:
        self.name, self.cells, self.given, self.zone = name, cells, order, zone

    def __call__(self, text: str) -> datetime | None:
        if text.casefold() in MISSING or text == "NaT":
            return None
        try:
            moment = self._read(text)
            if not 1900 <= moment.year < 9000:
                raise OverflowError
            return (moment if moment.tzinfo else moment.replace(tzinfo=self.zone)).astimezone(UTC)
        except (ValueError, ArithmeticError) as error:
            hint = f": {error}" if isinstance(error, _Unclear) else ""
            raise ValueError(f"{quote(text)} is not a date{hint}") from None

    def _read(self, text: str) -> datetime:
        if figures := _FIGURES.fullmatch(text):
            return _from_figures(figures[1], float(f"0.{figures[2] or 0}"))
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            if len(text) > 100:
                raise
        text = _DAY_OR_MONTH.sub(self._year_first, text, count=1)
        # dateutil reads "GMT+2" the POSIX way, as two hours west; exports mean east.
        text = re.sub(r"(?:GMT|UTC) ?(?=[+-]\d)|\([\w ]+\)$", "", text)
        # Read twice, with other defaults and the other order, so that nothing rests on either.
        year_first = bool(re.search(r"\d{4}[./-] ?\d\d?[./-]", text))
        moment = parser.parse(text, default=datetime(2000, 1, 1), tzinfos=_zone)
        other = parser.parse(
            text, default=datetime(2004, 3, 3), tzinfos=_zone, dayfirst=not year_first
        )
        if moment.date() != other.date():
            raise _Unclear("its day, month and year must be plain to see, as in 2024-01-31")
        return moment

    def _year_first(self, date: re.Match[str]) -> str:
        first, _, second, third = date.groups()
        order = self.given or self.order
        year, month, day = {
            "day-first": (third, second, first),
            "month-first": (third, first, second),
            "year-first": (first, second, third),
        }[order]
        try:
            pattern = "%Y %m %d" if len(year) == 4 else "%y %m %d"
            return datetime.strptime(f"{year} {month} {day}", pattern).date().isoformat()
        except ValueError:
            raise _Unclear(f"the column is {order}") from None

    @cached_property
    def order(self) -> str:
        proof, example = {}, ""
        for cell in self.cells():
            if date := _DAY_OR_MONTH.search(cell):
                first, second = int(date[1]), int(date[3])
                if first != second:
                    example = example or cell
                if min(first, second) <= 12 < max(first, second) <= 31:
                    proof["day-first" if first > 12 else "month-first"] = cell
        if len(proof) == 1 or not example:
            return next(iter(proof), "day-first")  # 03/03/2024 is the same either way
        cause = f"{quote(example)} and all its other dates could be day-first or month-first"
        if proof:
            cause = " but ".join(f"{quote(cell)} is {order}" for order, cell in proof.items())
        raise InvalidFile(
            f"In the column {self.name!r}, {cause}. "
            "Choose with --dates day-first or --dates month-first."
        )


def has_time_of_day(at: datetime | None, zone: tzinfo) -> bool:
    """A date alone is read as midnight."""
    return (
        at is not None and (at if at.tzinfo else make_aware(at)).astimezone(zone).time() != time()
    )


class _Unclear(ValueError):
    """Its message is fit to show; those of the date libraries are not."""


def _from_figures(whole: str, fraction: float) -> datetime:
    if per_second := _UNIX_DIGITS.get(len(whole)):
        microseconds = int(whole) * 10**6 // per_second + round(fraction * 10**6 / per_second)
        return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=microseconds)
    if len(whole) in (8, 14):
        return datetime.strptime(whole.ljust(14, "0"), "%Y%m%d%H%M%S")
    if len(whole) == 5 and int(whole) in _SPREADSHEET_DAYS:
        return _SPREADSHEET_EPOCH + timedelta(int(whole), round(fraction * 86400))
    raise _Unclear("a number must be a Unix time, a spreadsheet's day number or YYYYMMDD")


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise _Unclear(f"{name} can mean several time zones; write the offset, such as -05:00")
    return offset
