"""What a rule or a filter asks of an attribute: a value such as `Blue`, or one such as `<20`."""

import operator
import re
from functools import lru_cache
from typing import NamedTuple

from recframework.core.words import fold

SIGNS = {"<=": "le", "≤": "le", ">=": "ge", "≥": "ge", "<": "lt", ">": "gt", "=": "eq", "": "eq"}
SIGNS |= {"under": "lt", "below": "lt", "over": "gt", "above": "gt"}
# A comma is a decimal mark, but not in 1,000, which could be either.
_COMPARISON = re.compile(
    rf"({'|'.join(SIGNS)}) ?(-?(?:\d*\.?\d+|(?![1-9]\d{{0,2}},\d{{3}}$)\d+,\d+))"
)


class Condition(NamedTuple):
    text: str  # folded
    comparison: str | None = None  # a name in `operator`
    bound: float = 0

    @property
    def is_inequality(self) -> bool:
        return self.comparison not in (None, "eq")

    def holds(self, text: str, number: float | None) -> bool:
        """For one folded value. A category may well be named `<5`."""
        if number is None or not self.comparison:
            return text == self.text
        return getattr(operator, self.comparison)(number, self.bound)


@lru_cache(1000)
def condition(value: str) -> Condition:
    if found := _COMPARISON.fullmatch(text := fold(value)):
        return Condition(text, SIGNS[found[1]], float(found[2].replace(",", ".")))
    return Condition(text)
