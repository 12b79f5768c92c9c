"""Rows that take a sale back."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime

from recframework.files.spool import Line

Pair = tuple[str, str, str, str]  # whose it is, in one of three ways, and the item


class Returns:
    """`add` each return, `weigh` them against the sales, and then ask what it `retracts`.

    Giving back all that one had bought of a product retracts those sales. Giving back a part of
    it retracts nothing.
    """

    def __init__(self) -> None:
        self._last: dict[Pair, Line] = {}
        self._kept: defaultdict[Pair, float] = defaultdict(float)
        self._bought_again: set[Pair] = set()
        self.rows = 0

    def add(self, line: Line) -> None:
        self.rows += 1
        last = self._last.setdefault(pair := _pair(line), line)
        if _is_later(line.at, last.at):
            self._last[pair] = line
        self._kept[pair] += line.size

    def weigh(self, lines: Iterable[Line]) -> int:
        """Returns how many of the sales are retracted."""
        sales: Counter[Pair] = Counter()
        for line in lines if self._last else ():
            if self._precedes_return(line):
                self._kept[_pair(line)] += line.size
                sales[_pair(line)] += 1
            elif line.kind == "purchase" and _pair(line) in self._last:
                self._bought_again.add(_pair(line))
        self._last = {pair: line for pair, line in self._last.items() if self._kept[pair] < 1e-9}
        return sum(sales[pair] for pair in self._last)

    def retracts(self, line: Line) -> bool:
        return bool(self._last) and self._precedes_return(line)

    def verdicts(self) -> Iterator[Line]:
        """Events of the kind `return`, which also undo what an earlier file said of the person."""
        for pair, line in self._last.items():
            if (line.user or line.session) and pair not in self._bought_again:
                yield line._replace(kind="return", amount=None)

    def _precedes_return(self, line: Line) -> bool:
        last = self._last.get(_pair(line))
        return bool(last and line.kind == "purchase" and not _is_later(line.at, last.at))


def _pair(line: Line) -> Pair:
    session = "" if line.user else line.session
    return line.user, session, "" if line.user or session else line.basket, line.item


def _is_later(at: datetime | None, than: datetime | None) -> bool:
    return bool(at and than and at > than)
