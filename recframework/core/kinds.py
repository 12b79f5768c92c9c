"""The kinds of interaction, and how much each says about a person's taste."""

from typing import Any

WEIGHTS = {
    "view": 0.25,
    "search": 0.25,
    "like": 0.75,
    "wishlist": 0.75,
    "cart": 0.75,
    "purchase": 1.0,
    "rating": 1.0,
    "dislike": -1.0,
    "return": -1.0,
}
# A person's latest verdict on an item replaces whatever else they did with it.
VERDICTS = ("rating", "dislike", "return")
# What `for-you` leaves out: always, and unless the placement allows repeats.
REFUSED = ("dislike", "return")
OWNED = ("purchase", "rating")
PASSIVE = ("view", "search")  # what merely loading a page reports
OWN = (*PASSIVE, "cart", "wishlist", "like", "dislike")  # what a shopper may report of themselves
# In a person's own list a dislike counts this much of its weight, which makes it one view against:
# dismissing a card says "not this one", and must not undo their interest in its kind.
DISMISSAL = 0.25


def liking(stars: Any, top: float) -> Any:
    """A rating as a number from -1 to 1; the lower half of the scale counts against."""
    liked = 2 * stars / top - 1
    return (abs(liked + 1) - abs(liked - 1)) / 2  # clipped, for a number and for an array alike


def settled(repeats: bool) -> tuple[str, ...]:
    """The kinds after which an item leaves a person's lists."""
    return REFUSED if repeats else REFUSED + OWNED
