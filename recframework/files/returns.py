"""Rows that take a sale back."""

from collections import defaultdict
from collections.abc import Iterable

from recframework.files.ledgers import ALL, Entry, written
from recframework.files.spool import Line
from recframework.ingest.events import Event

NOTHING = 1e-9


class Returns:
    """What comes of weighing returns against sales.

    Giving back all the units, or getting back all the money, retracts the sales up to then.
    A part of either is noted on its sale, where the returns of a later file add to it.
    """

    def __init__(self, ledgers: Iterable[list[Entry]] = ()) -> None:
        self.retracted = 0  # of this file's sales
        self.refunds: dict[Line, str] = {}  # what to note on this file's sales and verdicts
        self.amended: list[Event] = []  # stored sales, with other notes
        self.withdrawn: list[Event] = []  # stored events that no longer hold
        self.overruled: list[Line] = []  # verdicts that an earlier file may have made of a part
        # Events of the kind `return`, which also undo what others have reported of the sale.
        self.verdicts: list[Line] = []
        self._retracted: dict[str, set[Line]] = defaultdict(set)  # by item
        for ledger in ledgers:
            self._weigh(ledger)

    def retracts(self, line: Line) -> bool:
        return line.item in self._retracted and line in self._retracted[line.item]

    def _weigh(self, ledger: list[Entry]) -> None:
        said = {each.identity for each in ledger if not each.row}
        counted = _once([each for each in ledger if not (each.row and each.identity in said)])
        last = _emptying(counted)
        done = [each for each in counted if last and each.turn <= last.turn]
        for sale in (e for e in ledger if last and e.turn < last.turn and not e.line.is_return):
            if sale.row:
                self.withdrawn.append(sale.row)
            else:
                self._retracted[sale.line.item].add(sale.line)
                self.retracted += 1
        # Returns that had no sale are weighed anew, and their verdict stays only if made again.
        waiting = (each.row for each in ledger if each.row and each.line.units != ALL)
        self.withdrawn += [row for row in waiting if row.kind == "return"]
        if rest := counted[len(done) :]:
            self._note_parts(rest)
            parts = (each.line for each in rest if each.line.is_return and not each.row)
            self.overruled += [line._replace(kind="return") for line in parts]
        elif done[-1].line.units != ALL:  # or it is stored already
            own = next(each.line for each in reversed(ledger) if not each.row)
            self._add_verdict([each.line for each in done], own)

    def _add_verdict(self, done: list[Line], own: Line) -> None:
        """It goes to the buyer of a line from this file. Without a sale, it keeps the returns; and
        without a date, it cannot tell a later file's sales from those that it gave back."""
        last = done[-1]._replace(variant="", units=ALL, amount=None)
        verdict = own._replace(kind="return", at=last.at, basket=last.basket, amount=None, units=0)
        lacks_sale = all(line.is_return and line.units != ALL for line in done)
        self.verdicts.append(verdict)
        self.refunds[verdict] = written(done if lacks_sale else [last] if last.at else [])

    def _note_parts(self, entries: list[Entry]) -> None:
        """Each goes with the sale of its order, or else with the last one before it."""
        parts: dict[Entry, list[Entry]] = {}
        by_order: dict[str, Entry] = {}
        for each in entries:
            if not each.line.is_return:
                parts[each] = []
                by_order[""] = by_order[each.line.basket] = each
            else:
                parts[by_order.get(each.line.basket, by_order[""])].append(each)
        for sale, refunds in parts.items():
            text = written(each.line for each in refunds)
            if not sale.row:
                self.refunds[sale.line] = text
            elif (sale.row.refunds or "") != text:
                self.amended.append(sale.row._replace(refunds=text))


def _once(entries: list[Entry]) -> list[Entry]:
    """Without a line of an order that was reported again later, as after a page was reloaded."""
    first: dict[object, object] = {}
    return [
        each
        for each in entries
        if each.line.is_return
        or not each.line.basket
        or first.setdefault(each.line._replace(at=None), each.turn) == each.turn
    ]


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
