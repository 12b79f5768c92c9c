"""Numbers as people write them. Only what the rest of its column says can settle `1,234`."""

import unicodedata
from collections.abc import Callable, Iterable
from functools import cached_property

import regex

from recframework.core.keys import clean_number
from recframework.files.errors import InvalidFile, quote
from recframework.files.formats import NumberCell

MISSING = {"", "-", "--", "–", "—", "n/a", "#n/a", "na", "nan", "null", "none", "\\n"}
MARKS = {"point": ".", "comma": ","}

_SHAPE = regex.compile(
    r"(?P<sign>[-+]?)(?P<before>[A-Z]{0,2}\p{Sc} ?|[A-Z]{3} )?(?P<sign2>-?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,'’ ]{0,40}[0-9])?)(?P<exponent>[eE][-+]?[0-9]{1,3})?"
    r"(?P<after> ?[\p{Sc}%]| \p{L}{1,5}\.?)?"
)
_BOOKED = regex.compile(r"^(?|\((.+)\)|(.*[0-9])-)$")  # how accounts write less than 0
_WITH_MARK = {
    mark: regex.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{group}'’ ][0-9]{{2,3}})*[{group}'’ ][0-9]{{3}})"
        rf"(?:[{mark}][0-9]+)?"
    )
    for mark, group in (".,", ",.")
}


def meanings(text: str) -> tuple[dict[str, str], str]:
    """The number in Python's spelling under each decimal mark that fits it, and its unit."""
    if isinstance(text, NumberCell):
        return dict.fromkeys(".,", str(text)), ""
    if not (parts := _SHAPE.fullmatch(unicodedata.normalize("NFKC", text).replace("−", "-"))):
        return {}, ""
    sign = "-" if "-" in (parts["sign"], parts["sign2"]) else ""
    spelt = {
        mark: sign
        + regex.sub(rf"[^0-9{mark}]", "", parts["digits"]).replace(",", ".")
        + (parts["exponent"] or "")
        for mark, pattern in _WITH_MARK.items()
        if pattern.fullmatch(parts["digits"])
    }
    return spelt, f"{parts['before'] or ''}{parts['after'] or ''}".strip()


def all_numbers(cells: Iterable[str]) -> bool:
    """Whether a column holds measures in one unit, and not words or codes such as `007`."""
    units, found = set(), False
    for cell in cells:
        if cell.casefold() not in MISSING:
            spelt, unit = meanings(cell)
            if not spelt or regex.match(r"0[0-9]", cell):
                return False
            units.add(unit)
            found = True
    return found and len(units - {""}) <= 1


class Numbers:
    """Reads one column. `cells` gives all of it, and is called only if a cell is ambiguous."""

    def __init__(self, name: str, cells: Callable[[], Iterable[str]], decimal: str | None) -> None:
        self.name, self.cells, self.given = name, cells, MARKS.get(decimal or "")

    def __call__(self, text: str) -> float | None:
        if text.casefold() in MISSING:
            return None
        spelt = meanings(_BOOKED.sub(r"-\1", text) if text[-1] in ")-" else text)[0]
        if self.given:
            spelt = {mark: number for mark, number in spelt.items() if mark == self.given}
        if not spelt:
            raise ValueError(f"{quote(text)} is not a number")
        if len(set(spelt.values())) == 1:
            return clean_number(spelt.popitem()[1])
        if not self.mark:
            raise InvalidFile(
                f"In the column {self.name!r}, {quote(text)} could be {spelt['.']} or {spelt[',']}."
                " Name the decimal mark with --decimal point or --decimal comma."
            )
        return clean_number(spelt[self.mark])

    @cached_property
    def mark(self) -> str | None:
        marks = {mark for c in self.cells() if len(found := meanings(c)[0]) == 1 for mark in found}
        return marks.pop() if len(marks) == 1 else None
