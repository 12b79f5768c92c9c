"""Rows that take a sale back."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import time, timedelta, tzinfo
from itertools import chain
from typing import NamedTuple

from django.db.models import F, Q
from django.utils import timezone

from recframework import db
from recframework.db import bulk
from recframework.files.spool import Line
from recframework.hosts.identity import SESSION, Person
from recframework.hosts.products import ids_by_key
from recframework.models import Interaction, Visitor

NOTHING = 1e-9
REST_OF_DAY = timedelta(days=1, microseconds=-1)


class Entry(NamedTuple):
    """A sale or a return, from this file or, with a `pk`, from an earlier one."""

    line: Line
    whose: int | str  # a person's digest, or else the order
    is_named: bool  # more than a browser or an order
    turn: tuple[float, bool]  # its place in time
    pk: int | None = None


class Returns:
    """`add` each return, `weigh` them against the sales, and then ask what it `retracts`.

    Giving back all the units, or getting back all the money, retracts the sales up to then.
    A part of either retracts nothing.
    """

    def __init__(self, person: Callable[[str, str], Person | None], zone: tzinfo) -> None:
        self._person, self._zone = person, zone
        self._returns: list[Entry] = []
        self._retracted: dict[str, set[Line]] = defaultdict(set)  # by item
        self.stored_sales: list[int] = []  # of earlier files, that are retracted
        # Events of the kind `return`, which also undo what others have reported of the sale.
        self.verdicts: list[Line] = []

    def __len__(self) -> int:
        return len(self._returns)

    def add(self, line: Line) -> None:
        self._returns.append(self._entry(line))

    def weigh(self, lines: Iterable[Line]) -> int:
        """Returns how many of the sales are retracted."""
        retracted = 0
        for ledger in self._ledgers(lines) if self._returns else ():
            in_file = {_sale(each.line) for each in ledger if not (each.pk or each.line.is_return)}
            counted = [each for each in ledger if not (each.pk and _sale(each.line) in in_file)]
            if not (last := _emptying(counted)):
                continue
            sales = [each for each in ledger if not each.line.is_return]
            for sale in (each for each in sales if each.turn < last.turn):
                if sale.pk:
                    self.stored_sales.append(sale.pk)
                else:
                    self._retracted[sale.line.item].add(sale.line)
                    retracted += 1
            if all(sale.turn < last.turn for sale in sales):  # or they bought it again
                self.verdicts.append(last.line._replace(kind="return", amount=None))
        return retracted

    def retracts(self, line: Line) -> bool:
        return line.item in self._retracted and line in self._retracted[line.item]

    def _entry(self, line: Line) -> Entry:
        person = self._person(line.user, line.session)
        whose = person.digest if person else line.basket
        return Entry(line, whose, bool(line.user), self._turn(line))

    def _turn(self, line: Line) -> tuple[float, bool]:
        """With no date, or no time of day, a sale comes first and a return last."""
        if not line.at:
            return float("inf" if line.is_return else "-inf"), line.is_return
        at = line.at if line.at.tzinfo else timezone.make_aware(line.at)
        is_late = line.is_return and at.astimezone(self._zone).time() == time()
        return (at + REST_OF_DAY * is_late).timestamp(), line.is_return

    def _ledgers(self, lines: Iterable[Line]) -> Iterable[list[Entry]]:
        """The returns of one item by one buyer, each time with the sales that they may undo."""
        owners = {(each.whose, each.line.item) for each in self._returns}
        orders = {(each.line.basket, each.line.item) for each in self._returns if each.line.basket}
        items = {item for _, item in owners}
        found = (self._entry(x) for x in lines if x.item in items and x.kind == "purchase")
        ledgers: dict[tuple[int | str, str], list[Entry]] = defaultdict(list)
        sold: dict[tuple[str, str], Entry] = {}
        for each in chain(found, self._stored()):
            order = each.line.basket, each.line.item
            if order in orders or (each.whose, each.line.item) in owners:
                ledgers[each.whose, each.line.item].append(each)
            if order in orders and not each.line.is_return:
                sold[order] = each
        for ledger in ledgers.values():  # what an earlier file gave back is settled
            if settled := [each.turn for each in ledger if each.line.is_return]:
                ledger[:] = [each for each in ledger if not each.pk or each.turn > max(settled)]
        for each in self._returns:
            # A refund may come from another browser than its order did, or from none.
            sale = sold.get((each.line.basket, each.line.item), each)
            buyer = each if each.is_named and sale.is_named else sale
            ledgers[buyer.whose, each.line.item].append(each)
        return ledgers.values()

    def _stored(self) -> Iterable[Entry]:
        """The imported sales and returns of these people or orders."""
        found: dict[int, Entry] = {}
        for chunk in db.chunks(self._returns, db.IN_LIMIT // 3):
            keys = {pk: key for key, pk in ids_by_key(each.line.item for each in chunk).items()}
            people = bulk.find(Visitor, "id", [e.whose for e in chunk if isinstance(e.whose, int)])
            rows = Interaction.reports.counted().filter(
                Q(visitor__in=[pk for (pk,) in people.values()])
                | Q(basket__in=[each.line.basket for each in chunk if each.line.basket]),
                item__in=keys,
                kind__in=("purchase", "return"),
                origin=Interaction.IMPORTED,
            )
            for row in rows.annotate(who=F("visitor__digest"), of_kind=F("visitor__kind")):
                units = -1 if row.kind == "return" else row.quantity or 1
                sold = row.kind, row.at, None, row.amount, "", row.basket, "", units
                line = Line("", "", keys[row.item_id or 0], *sold)
                whose, is_named = row.who or row.basket, row.of_kind not in (None, SESSION)
                found[row.pk] = Entry(line, whose, is_named, self._turn(line), row.pk)
        return found.values()


def _emptying(ledger: list[Entry]) -> Entry | None:
    """The last return that left the buyer with none."""
    last, units, money = None, 0.0, 0.0
    for entry in sorted(ledger, key=lambda each: each.turn):
        line, amount = entry.line, abs(entry.line.amount or 0)
        if not line.is_return:
            units, money = units + line.units, money + amount
            continue
        by_money = not line.units and money > NOTHING  # with no price, a refund is for one unit
        units, money = units + (line.units or (0 if by_money else -1)), money - amount
        if (money if by_money else units) < NOTHING:
            last, units, money = entry, 0, 0
    return last


def _sale(line: Line) -> object:
    """What makes two sales to one person of one item the same."""
    return line.basket or bulk.moment(line.at)
