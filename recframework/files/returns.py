"""Rows that take a sale back."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from django.db.models import Q

from recframework import db
from recframework.db import bulk
from recframework.files.spool import Line
from recframework.hosts.identity import Person
from recframework.hosts.products import ids_by_key
from recframework.models import Interaction, Visitor

NOTHING = 1e-9


class Pair(NamedTuple):
    """Whose it is, in one of three ways, and the item."""

    user: str
    session: str
    basket: str
    item: str


class Returns:
    """`add` each return, `weigh` them against the sales, and then ask what it `retracts`.

    Giving back all the units, or getting back all the money, retracts the sales up to then.
    A part of either retracts nothing. The sales of earlier files count too.
    """

    def __init__(self, person: Callable[[str, str], Person | None]) -> None:
        self._person = person
        self._ledgers: dict[Pair, list[Line]] = defaultdict(list)
        self._last: dict[Pair, Line] = {}  # the return that left them with none
        self._bought_again: set[Pair] = set()
        self._earlier: dict[Pair, list[Line]] = {}
        self.rows = 0

    def add(self, line: Line) -> None:
        self.rows += 1
        self._ledgers[_pair(line)].append(line)

    def weigh(self, lines: Iterable[Line]) -> int:
        """Returns how many of the sales are retracted."""
        for line in lines if self._ledgers else ():
            if line.kind == "purchase" and _pair(line) in self._ledgers:
                self._ledgers[_pair(line)].append(line)
        self._earlier = self._stored()
        for pair, ledger in self._ledgers.items():
            units = money = 0.0
            repeated = {_sale(line) for line in ledger if not line.is_return}
            earlier = (line for line in self._earlier[pair] if _sale(line) not in repeated)
            for line in sorted([*ledger, *earlier], key=_turn):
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

    def stored_sales(self) -> Iterator[Line]:
        """Those of earlier files that are retracted."""
        return filter(self.retracts, chain.from_iterable(self._earlier.values()))

    def verdicts(self) -> Iterator[Line]:
        """Events of the kind `return`, which also undo what others have reported of the sale."""
        for pair, line in self._last.items():
            if pair not in self._bought_again:
                yield line._replace(kind="return", amount=None)

    def _stored(self) -> dict[Pair, list[Line]]:
        """What earlier files say was bought, since it was last given back."""
        found: dict[Pair, list[Line]] = defaultdict(list)
        for chunk in db.chunks(self._ledgers, db.IN_LIMIT // 3):
            for pair, line in self._imported(chunk):
                found[pair].append(line)
        for lines in found.values():
            if returns := [_turn(line) for line in lines if line.is_return]:
                lines[:] = [line for line in lines if _turn(line) > max(returns)]
        return found

    def _imported(self, pairs: list[Pair]) -> Iterator[tuple[Pair, Line]]:
        """The stored sales and returns of these pairs."""
        items = ids_by_key(pair.item for pair in pairs)
        people = {pair: self._person(pair.user, pair.session) for pair in pairs}
        wanted = {
            (person.digest if person else pair.basket, items.get(pair.item)): pair
            for pair, person in people.items()
        }
        visitors = bulk.find(Visitor, "id", [each.digest for each in people.values() if each])
        rows = Interaction.reports.counted().filter(
            Q(visitor__in=[pk for (pk,) in visitors.values()])
            | Q(basket__in=[pair.basket for pair in pairs if pair.basket]),
            item__in=items.values(),
            kind__in=("purchase", "return"),
            origin=Interaction.IMPORTED,
        )
        columns = ("visitor__digest", "item", "kind", "at", "amount", "query", "basket", "quantity")
        for who, item, kind, at, amount, query, basket, quantity in rows.values_list(*columns):
            if pair := wanted.get((who or basket, item)):
                units = -1 if kind == "return" else quantity or 1
                details = kind, at, None, amount, query, basket, units
                yield pair, Line(pair.user, pair.session, pair.item, *details)


def _sale(line: Line) -> object:
    """What makes two sales to one person of one item the same."""
    return line.basket or bulk.moment(line.at)


def _pair(line: Line) -> Pair:
    session = "" if line.user else line.session
    return Pair(line.user, session, "" if line.user or session else line.basket, line.item)


def _turn(line: Line) -> tuple[float, bool]:
    """With no date, a sale comes first and a return last."""
    undated = float("inf" if line.is_return else "-inf")
    at = bulk.moment(line.at)
    return at.timestamp() if at else undated, line.is_return
