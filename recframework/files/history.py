"""A file's rows as events."""

from collections.abc import Callable, Iterable
from typing import Any

from django.core.exceptions import FieldDoesNotExist
from django.db import connections
from django.db.models import EmailField

from recframework import db
from recframework.conf import kind_weights, setting
from recframework.files.errors import InvalidFile, quote
from recframework.files.item_keys import ItemKeys
from recframework.files.layout import Cells, ColumnLayout
from recframework.files.options import Options
from recframework.files.spellings import whole
from recframework.files.spool import Line
from recframework.files.tables import plain
from recframework.hosts import identity, registry
from recframework.hosts.identity import Person
from recframework.hosts.people import People, Users
from recframework.ingest import erasures
from recframework.ingest.events import visitor_ids
from recframework.models import Interaction, Visitor

# How databases and statistics programs write an empty cell. It must not make all guests one person.
NOBODY = {"NULL", "null", "\\N", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "None", "(not set)"}
_TIE = f"UPDATE {Visitor._meta.db_table} SET handle = %s WHERE id = %s"


class EventReader:
    def __init__(self, layout: ColumnLayout, people: "UserKeys") -> None:
        fields, options = layout.fields, layout.options
        if not fields.keys() & {"user", "session", "basket"}:
            raise InvalidFile(
                "No column is named 'user', 'session' or 'basket'. Say which holds the person, the "
                "anonymous browser or the order, as in --column user=NAME. "
                f"Found: {', '.join(map(quote, layout.table.header[:60]))}."
            )
        self.kinds = {name.casefold(): name for name in kind_weights()}
        self.kinds |= {name: name for name in kind_weights()}
        stars = [layout.table.header[index] for index in fields.get("value", ())]
        rated = "rating" in fields or "rating" in map(plain, stars)
        browsed = "session" in fields and not fields.keys() & {"user", "basket", "amount"}
        self.default = options.kind or ("rating" if rated else "view" if browsed else "purchase")
        if self.default not in self.kinds:
            raise InvalidFile(f"--kind {self._unknown(self.default)}.")
        fields["value"] = fields.get("value", []) + fields.get("rating", [])
        self.top = setting("TOP_RATING")
        self.nobody = set() if layout.table.exact else NOBODY
        self.guests = self.nobody | set(options.guests)
        self.item = ItemKeys(layout)
        self.user, self.basket, self.query = map(layout.text, ("user", "basket", "query"))
        self.session = layout.text("session")
        self.kind = layout.reader("kind", lambda index: self._kind, "")
        self.at = layout.reader("timestamp", layout.dates, None)
        self.value = layout.reader("value", layout.numbers, None)
        self.amount = layout.reader("amount", layout.numbers, None)
        self.quantity = layout.reader("quantity", layout.numbers, None)
        self.exact = layout.table.exact
        self.compared = people.compared
        self.person = layout.spellings("user", people.known)
        baskets = Interaction.objects.order_by().values_list("basket", flat=True).distinct()
        self.order = layout.spellings("basket", baskets.iterator)

    def read(self, cells: Cells, weighed: bool = True) -> Line | None:
        """The row's event, or None if it undoes something, but names no sale to take back.
        Unless it is `weighed`, its quantity and amount are not read."""
        quantity, amount = (self.quantity(cells), self.amount(cells)) if weighed else (None, None)
        units = abs(quantity or 1)
        is_negative = (quantity is not None and quantity <= 0) or (
            (amount or 0) < 0 and not self.exact
        )
        named, query = self.item.named(cells), self.query(cells)
        item = self.item.product(named)
        user, session, basket = self.user(cells), self.session(cells), self.basket(cells)
        user = "" if whole(user) in self.guests or user in self.guests else user
        session = "" if session in self.nobody else session
        basket = "" if basket in self.nobody else basket
        kind = self.kind(cells) or (self.kinds[self.default] if item or not query else "search")
        if kind == "return" and quantity:  # it may be only a part of what was bought
            kind, quantity, is_negative = "purchase", -units, True
        if is_negative and kind != "return":
            is_empty = quantity == 0 and (amount or 0) >= 0
            if is_empty or kind != "purchase" or not (item and (user or session or basket)):
                return None
            units = min(quantity or 0, 0)
        value = self.value(cells)
        if not (query if kind == "search" else item):
            raise ValueError("a search needs a query" if kind == "search" else "the item is empty")
        if not (user or session or basket):
            raise ValueError("it names no user, session or basket")
        if kind == "rating" and value is None:
            raise ValueError("a rating needs a value")
        if kind == "rating" and not 0 <= (value or 0) <= self.top:
            raise ValueError(f"the rating {value:g} is not from 0 to {self.top} (TOP_RATING)")
        user, basket, at = self.person(self.compared(user)), self.order(basket), self.at(cells)
        variant = "" if named == item else named
        return Line(user, session, item, kind, at, value, amount, query, basket, variant, units)

    def _kind(self, cell: str) -> str:
        if kind := self.kinds.get(cell) or self.kinds.get(cell.casefold()):
            return kind
        raise ValueError(self._unknown(cell))

    def _unknown(self, kind: str) -> str:
        return f"{quote(kind)} is not one of {', '.join(kind_weights())} (the KINDS setting)"


def person_name(kind: str, key: str) -> str:
    """As an export writes it."""
    return key if kind == identity.IMPORTED else f"{kind}:{key}"


class UserKeys:
    """Who a file's user keys are: people of their own or, by an option, the site's."""

    def __init__(self, options: Options) -> None:
        self.accounts: dict[str, Person | None] | None = None
        self.by_email = False
        self.logins: dict[str, str] = {}  # each session's first user
        if options.accounts and options.customers:
            raise InvalidFile("Give either --accounts or --customers.")
        if options.accounts:
            self._read(Users(), "--accounts", options.accounts)
        elif options.customers:
            if not (customers := registry.customers()):
                raise InvalidFile("--customers needs a model that is registered as recs.People.")
            self._read(customers, "--customers", options.customers)

    def _read(self, table: People, option: str, name: str) -> None:
        meta = table.model._meta
        try:
            field: Any = meta.pk if name == "pk" else meta.get_field(name)
        except FieldDoesNotExist:
            raise InvalidFile(f"{option}: {meta.label} has no field {name!r}.") from None
        self.by_email = isinstance(field, EmailField)
        self.accounts = {}
        for page in db.pages(table.rows(), field.name, *table.login_column):
            for pk, value, *login in page:
                key, person = self.compared(str(value)), identity.of_row(table, pk, *login)
                is_shared = self.accounts.get(key, person) != person
                self.accounts[key] = None if is_shared else person

    def known(self) -> Iterable[str]:
        if self.accounts is not None:
            return () if self.by_email else self.accounts
        return Visitor.objects.filter(kind=identity.IMPORTED).values_list("key", flat=True)

    def note(self, line: Line) -> None:
        if line.user and line.session:
            self.logins.setdefault(line.session, line.user)

    def of(self, user: str, session: str) -> Person | None:
        """By the row alone, so that it is the same event in whatever file it comes again."""
        if user:
            return self.find(user)
        return Person(identity.SESSION, session) if session else None

    def address(self, user: str) -> Person | None:
        """Who they would be as a guest, who may have been forgotten before they had an account."""
        return identity.guest(user) if user and self.by_email else None

    def tie_sessions(self, beat: Callable[[], None]) -> None:
        """A browser and the user who logged in to it are one shopper."""
        for chunk in db.chunks(self.logins.items()):
            beat()
            found = ((Person(identity.SESSION, key), self.find(user)) for key, user in chunk)
            users = {session: user.digest for session, user in found if user}
            erased = erasures.find(users.values())
            users = {session: user for session, user in users.items() if user not in erased}
            ids = visitor_ids({session.digest: session for session in users})
            tied = [(user, ids[session.digest]) for session, user in users.items()]
            with db.atomic(), connections[db.alias()].cursor() as cursor:
                cursor.executemany(_TIE, tied)

    def find(self, key: str) -> Person | None:
        """A key that fits no account is nobody's: it may be that of someone who was erased."""
        if self.accounts is None:
            return Person(identity.IMPORTED, key)
        if person := self.accounts.get(self.compared(key)):
            return person
        return identity.guest(key) if self.by_email else None

    def compared(self, key: str) -> str:
        return key.casefold() if self.by_email else key
