"""Rows that take a sale back."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import tzinfo

from recframework.db import bulk
from recframework.files.ledgers import Entry, Ledgers, written
from recframework.files.spool import Line
from recframework.hosts.identity import Person
from recframework.ingest.events import Event

NOTHING = 1e-9


class Returns:
    """`add` each return, `weigh` them against the sales, and then ask what it `retracts`.

    Giving back all the units, or getting back all the money, retracts the sales up to then.
    A part of either is noted on its sale, where the returns of a later file add to it.
    """

    def __init__(self, person: Callable[[str, str], Person | None], zone: tzinfo) -> None:
        self._ledgers = Ledgers(person, zone)
        self._returns: list[Line] = []
        self._retracted: dict[str, set[Line]] = defaultdict(set)  # by item
        self.refunds: dict[Line, str] = {}  # this file's sales that are given back in part
        self.amended: list[Event] = []  # and those of earlier files
        self.stored_sales: list[int] = []  # of earlier files, that are retracted
        # Events of the kind `return`, which also undo what others have reported of the sale.
        self.verdicts: list[Line] = []

    def __len__(self) -> int:
        return len(self._returns)

    def add(self, line: Line) -> None:
        self._returns.append(line)

    def weigh(self, lines: Iterable[Line]) -> int:
        """Returns how many of this file's sales are retracted."""
        retracted = 0
        for ledger in self._ledgers.of(self._returns, lines) if self._returns else ():
            counted = _counted(ledger)
            if last := _emptying(counted):
                retracted += self._retract(ledger, last)
            self._note_parts([each for each in counted if not last or each.turn > last.turn])
        return retracted

    def retracts(self, line: Line) -> bool:
        return line.item in self._retracted and line in self._retracted[line.item]

    def _retract(self, ledger: list[Entry], last: Entry) -> int:
        sales = [each for each in ledger if not each.line.is_return and each.turn < last.turn]
        own = [sale.line for sale in sales if not sale.pk]
        self.stored_sales += [sale.pk for sale in sales if sale.pk]
        self._retracted[last.line.item].update(own)
        # Unless they bought it again, or a later return is stored.
        later = (each.line for each in ledger if each.turn > last.turn)
        if not any(line.kind == "return" or not line.is_return for line in later):
            named = ledger[-1].line if last.pk else last.line  # a stored line names nobody
            self.verdicts.append(named._replace(kind="return", at=last.line.at, amount=None))
        return len(own)

    def _note_parts(self, entries: list[Entry]) -> None:
        """Each goes with the sale of its order, or else with the last one before it."""
        parts: dict[Entry, list[Line]] = {}
        by_order: dict[str, Entry] = {}
        for each in entries:
            if not each.line.is_return:
                parts[each] = []
                by_order[""] = by_order[each.line.basket] = each
            else:
                parts[by_order.get(each.line.basket, by_order[""])].append(each.line)
        for sale, refunds in parts.items():
            text = written(refunds)
            if not sale.pk:
                self.refunds[sale.line] = text
            elif ((stored := self._ledgers.stored[sale.pk]).refunds or "") != text:
                self.amended.append(stored._replace(refunds=text))


def _counted(ledger: list[Entry]) -> list[Entry]:
    """In order of time, without what this file says again or an earlier file's return settled."""
    own = [each for each in ledger if not each.pk]
    said = {_identity(each.line) for each in own}
    settled = max((each.turn for each in ledger if each.line.kind == "return"), default=())
    stored = (each for each in ledger if each.pk and each.turn > settled)
    earlier = [each for each in stored if _identity(each.line) not in said]
    return sorted(earlier + own, key=lambda each: each.turn)


def _emptying(entries: list[Entry]) -> Entry | None:
    """The last return that left the buyer with none."""
    last, units, money = None, 0.0, 0.0
    for entry in entries:
        line, amount = entry.line, abs(entry.line.amount or 0)
        if not line.is_return:
            units, money = units + line.units, money + amount
            continue
        by_money = not line.units and money > NOTHING  # with no price, a refund is for one unit
        units, money = units + (line.units or (0 if by_money else -1)), money - amount
        if (money if by_money else units) < NOTHING:
            last, units, money = entry, 0, 0
    return last


def _identity(line: Line) -> object:
    """What makes two sales, or two returns, of one item by one person the same."""
    if line.is_return:
        return line.basket, bulk.moment(line.at), line.units, 0 if line.units else line.amount
    return line.basket or bulk.moment(line.at)
