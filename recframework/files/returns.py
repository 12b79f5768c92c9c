"""Rows that take a sale back."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from recframework.files.spool import Line

Pair = tuple[str, str, str, str]  # whose it is, in one of three ways, and the item
NOTHING = 1e-9


class Returns:
    """`add` each return, `weigh` them against the sales, and then ask what it `retracts`.

    Giving back all the units, or getting back all the money, retracts the sales up to then.
    A part of either retracts nothing.
    """

    def __init__(self) -> None:
        self._ledgers: dict[Pair, list[Line]] = defaultdict(list)
        self._last: dict[Pair, Line] = {}  # the return that left them with none
        self._bought_again: set[Pair] = set()
        self.rows = 0

    def add(self, line: Line) -> None:
        self.rows += 1
        self._ledgers[_pair(line)].append(line)

    def weigh(self, lines: Iterable[Line]) -> int:
        """Returns how many of the sales are retracted."""
        for line in lines if self._ledgers else ():
            if line.kind == "purchase" and _pair(line) in self._ledgers:
                self._ledgers[_pair(line)].append(line)
        for pair, ledger in self._ledgers.items():
            units = money = 0.0
            for line in sorted(ledger, key=_turn):
                amount = abs(line.amount or 0)
                units, money = units + line.units, money + (-amount if line.is_return else amount)
                if not line.is_return:
                    self._bought_again.add(pair)
                elif (units if line.units else money) < NOTHING:
                    self._last[pair], units, money = line, 0, 0
                    self._bought_again.discard(pair)
        return sum(self.retracts(line) for ledger in self._ledgers.values() for line in ledger)

    def retracts(self, line: Line) -> bool:
        last = self._last.get(_pair(line)) if self._last else None
        is_sale = line.kind == "purchase" and not line.is_return
        return bool(last and is_sale and _turn(line) < _turn(last))

    def verdicts(self) -> Iterator[Line]:
        """Events of the kind `return`, which also undo what an earlier file said of the sale."""
        for pair, line in self._last.items():
            if pair not in self._bought_again:
                yield line._replace(kind="return", amount=None)


def _pair(line: Line) -> Pair:
    session = "" if line.user else line.session
    return line.user, session, "" if line.user or session else line.basket, line.item


def _turn(line: Line) -> tuple[float, bool]:
    """With no date, a sale comes first and a return last."""
    undated = float("inf" if line.is_return else "-inf")
    return line.at.timestamp() if line.at else undated, line.is_return
