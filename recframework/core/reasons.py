"""What builds and pages share about reasons: the last resort, and which words may be quoted."""

from collections.abc import Iterable
from functools import lru_cache

from recframework.core.words import fold, readable, search_terms

MAX_QUOTE = 150
BETWEEN = "\x1f"  # the words of one reason, as they are stored
SHORT_VALUE = 6  # words; a longer value is a sentence, whose words give nothing away


def gettext_noop(text: str) -> str:
    """Mark a reason for `makemessages`. It is translated when a shopper sees it."""
    return text


NO_CLAIM = gettext_noop("From our range")


class Secrets:
    """The names and values of private attributes, which may also be words in titles."""

    def __init__(self, names: Iterable[str], values: Iterable[str]) -> None:
        said = (fold(readable(name)) for name in names)
        self._names = tuple(f"{name}{after}" for name in said for after in (":", " ≤", " >"))
        self._values = set(map(fold, values))
        terms = map(search_terms, self._values)
        self._terms = {term for own in terms if len(set(own)) <= SHORT_VALUE for term in own}
        self.left = lru_cache(10_000)(self._left)

    def _left(self, words: str) -> str:
        """These stored words, without those that give a secret away."""
        return BETWEEN.join(word for word in words.split(BETWEEN) if not self._tells(fold(word)))

    def _tells(self, phrase: str) -> bool:
        named = phrase in self._values or readable(phrase).startswith(self._names)
        return named or not self._terms.isdisjoint(search_terms(phrase))


def quoted(words: str) -> str:
    """They come from the shop's data, where a value can be a whole paragraph."""
    text = words.replace(BETWEEN, ", ")
    return text if len(text) <= MAX_QUOTE else f"{text[:MAX_QUOTE]}…"
