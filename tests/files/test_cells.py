"""Properties of our own parsers."""

import csv
from datetime import UTC, datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from recframework.files.dates import Dates
from recframework.files.errors import InvalidFile
from recframework.files.numbers import Numbers
from recframework.files.writers import csv_lines, unguard

seeded = settings(derandomize=True, deadline=None, max_examples=150)


@seeded
@given(st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'.", "\xa0,"]))
def test_grouped_numbers_are_read_back(cents, marks):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert Numbers("price", list, None)(text) == cents / 100


@seeded
@given(
    st.datetimes(datetime(1974, 1, 1), datetime(2060, 1, 1)),
    st.sampled_from(
        [
            ("%d/%m/%Y", "day-first"),
            ("%m-%d-%y", "month-first"),
            ("%d %b %y", None),
            ("%Y.%m.%d", None),
        ]
    ),
)
def test_dates_are_read_back(moment, spelling):
    text = moment.strftime(f"{spelling[0]} %H:%M:%S")
    assert Dates("at", list, spelling[1], UTC)(text) == moment.replace(microsecond=0, tzinfo=UTC)


@seeded
@given(st.text("0123456789٣.,-/:+ eETZ€", max_size=24))
def test_any_cell_is_read_or_refused_with_a_message(text):
    for read in Dates("at", lambda: [text], None, UTC), Numbers("n", lambda: [text], None):
        try:
            found = read(text)
        except (ValueError, InvalidFile) as error:
            found = str(error)
        assert not isinstance(found, str) or repr(text) in found or "finite" in found


@seeded
@given(st.text("=+-@'\"\t\r\n ;,07E.a", max_size=6))
def test_a_cell_is_never_a_formula_and_is_read_back(text):
    _, (cell,) = csv.reader(csv_lines(["name"], [[text]]))
    assert not cell.lstrip().startswith(("=", "+", "-", "@"))
    assert unguard(cell) == text
