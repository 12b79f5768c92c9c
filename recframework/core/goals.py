"""What a list is for, and the kinds of question that it answers."""

from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from recframework.core import kinds


class Owner(StrEnum):
    """Whose stored row a signal is read from."""

    ITEM = "item"
    PERSON = "person"
    SHOP = "shop"  # one row for a whole scope, with what is the same for every question


class Situation(StrEnum):
    """A kind of question. Each has its own right answers, so a hybrid learns a blend for each."""

    LOOK_ALIKES = "look-alikes"
    ITEM = "one item"
    CART = "carts"
    KNOWN = "known people"  # the last build saw all that they did
    NEW = "new visitors"  # they have no row, so only their latest events speak
    RETURNING = "returning visitors"  # they have a row, and events since
    CATEGORY = "within a category"  # the caller names the candidates
    ANYONE = "anyone"
    LAUNCH = "new products"


class Traits(NamedTuple):
    # The rows that it stores, each with the situation in which such a row is all that is known.
    # That situation's blend chooses the row's links and signals.
    rows: dict[Owner, Situation]
    mixed: tuple[Situation, ...] = ()  # in which several rows are combined
    depth: int = 100  # links in an item's row, or results in a list for everyone
    pairs: tuple[str, ...] = ()  # the events that make two items a pair; none means any
    unit: str = "people"  # what a backtest's questions are drawn from
    cuts: int = 3  # of history that learning may use, while it has too few questions
    trusting: bool = False  # whether it learns from browsers that have no address of their own
    own: str = ""  # the kind of event, if a list holds only what the person did that with


class Goal(StrEnum):
    """What a good list is, and so what a hybrid learns from and a backtest measures."""

    ALIKE = "alike"
    BOUGHT_TOGETHER = "bought-together"
    VIEWED_TOGETHER = "viewed-together"
    PERSONAL = "personal"
    POPULAR = "popular"
    AUDIENCE = "audience"
    BUY_AGAIN = "buy-again"
    RECENTLY_VIEWED = "recently-viewed"

    @cached_property
    def traits(self) -> Traits:
        """What the engine stores, asks and learns for it."""
        return _TRAITS[self]

    @cached_property
    def about_items(self) -> bool:
        """Whether the question is a product or a cart, and the answer public."""
        return list(self.traits.rows) == [Owner.ITEM]

    @property
    def about_people(self) -> bool:
        """Whether the questions are people's histories."""
        return self.is_personal or not self.is_served

    @property
    def is_personal(self) -> bool:
        """Whether a list depends on who asks for it."""
        return Owner.PERSON in self.traits.rows or bool(self.traits.own)

    @property
    def is_constant(self) -> bool:
        """Whether everyone gets the same list."""
        return self == Goal.POPULAR

    @property
    def is_served(self) -> bool:
        """Whether pages show it, from stored rows. An audience is worked out when asked for."""
        return self != Goal.AUDIENCE

    @property
    def is_built(self) -> bool:
        """Whether builds and backtests have anything to do for it."""
        return bool(self.situations)

    @cached_property
    def situations(self) -> list[Situation]:
        """The kinds of question that it answers, the plainest first."""
        return [*self.traits.rows.values(), *self.traits.mixed]

    def situation_of(self, owner: Owner) -> Situation:
        """The one in which a row of this owner is all that is known."""
        return self.traits.rows.get(owner, self.situations[0])

    def owners(self, situation: Situation | None = None) -> list[Owner]:
        """Whose histories its signals are about, in one situation or in any."""
        rows = self.traits.rows
        return [s for s in rows if rows[s] == situation] or list(rows) or [Owner.PERSON]


_TRAITS = {
    Goal.ALIKE: Traits({Owner.ITEM: Situation.LOOK_ALIKES}, depth=60, unit="products"),
    Goal.BOUGHT_TOGETHER: Traits(
        rows={Owner.ITEM: Situation.ITEM},
        mixed=(Situation.CART,),
        depth=120,
        pairs=kinds.OWNED,
        unit="orders",
        cuts=1,
    ),
    Goal.VIEWED_TOGETHER: Traits(
        rows={Owner.ITEM: Situation.ITEM},
        depth=60,
        pairs=("view",),
        unit="visits",
        cuts=1,
        trusting=True,
    ),
    Goal.PERSONAL: Traits(
        rows={Owner.PERSON: Situation.KNOWN, Owner.ITEM: Situation.NEW},
        mixed=(Situation.RETURNING, Situation.CATEGORY),
        trusting=True,
    ),
    Goal.POPULAR: Traits({}, mixed=(Situation.ANYONE,), depth=1000),
    Goal.AUDIENCE: Traits({}, mixed=(Situation.LAUNCH,), unit="new products", cuts=5),
    Goal.BUY_AGAIN: Traits({Owner.PERSON: Situation.KNOWN}, own="purchase"),
    Goal.RECENTLY_VIEWED: Traits({}, own="view"),
}
