"""What `recs.recommend` returns. Reasons and cards are worded only when they are read."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache
from typing import Any
from urllib.parse import urljoin

from django.utils.translation import get_language, gettext, gettext_noop

from recframework.core.keys import BY_PK, split_ref
from recframework.core.links import IMAGE_DATA, safe_link
from recframework.core.reasons import BETWEEN, NO_CLAIM, quoted
from recframework.core.table import ScopeTable
from recframework.core.words import fold, meaningful_words, search_terms, term_of
from recframework.hosts import registry
from recframework.hosts.catalog import Catalog, Display
from recframework.models import Item
from recframework.serving.question import Pick, Ranking
from recframework.serving.rules import PINNED

FILLER_HEADING = gettext_noop("You may also like")
_BRACES = re.compile(r"(\{item\}|\{words\})|[{}]")


def word(text: str, item: str, words: str) -> str:
    """A reason in the reader's language. Titles and searches are text, never a format."""
    return _template(text, get_language()).format(item=item, words=words)


@lru_cache(1000)
def _template(text: str, language: str | None) -> str:
    """With any other braces escaped. Translating costs more than all else that a reason needs."""
    return _BRACES.sub(lambda found: found[1] or found[0] * 2, text and gettext(text))


def _matched(search: str, terms: str, title: str) -> str:
    """The search as it was typed if all of it matches, and else the words that do."""
    matching, typed = {*terms.split(BETWEEN), *search_terms(title)}, meaningful_words(search)
    found = [each for each in typed if term_of(each) in matching]
    return search if found == typed else " ".join(found)


def _translated(words: str, glossary: Mapping[str, Mapping[str, str]]) -> str:
    """In a language that the catalogue has, only the words that it translates."""
    language = get_language() or ""
    if (known := glossary.get(language, glossary.get(language.partition("-")[0]))) is None:
        return words
    values = (fold(each.rpartition(": ")[2]) for each in words.split(BETWEEN))
    return BETWEEN.join(known[value] for value in values if known.get(value))


def card_of(ref: str, obj: Any) -> Display:
    if isinstance(obj, Item):
        return Display(str(obj), obj.url, obj.image, None)
    catalog = registry.catalogs[split_ref(ref)[0]]
    return catalog.card(_product(catalog, obj))


def _product(catalog: Catalog, obj: Any) -> Any:
    """The parent of a variant that `rank` was given."""
    is_own = isinstance(obj, catalog.model._meta.concrete_model or catalog.model)
    return obj if is_own else getattr(obj, catalog.parent_field.name)


def title_of(ref: str, obj: Any) -> str:
    """Without the rest of the card, whose URLs cost ten times as much."""
    catalog = registry.catalogs.get(split_ref(ref)[0])
    return catalog.title_of(obj) if catalog else str(obj)


class Result:
    base_url = ""  # which makes its addresses absolute
    mail_token = ""

    def __init__(self, pick: Pick, obj: Any, named: Any, table: ScopeTable | None = None) -> None:
        """`named` is the object that its reason names, if that may be shown."""
        self.ref, self.object = pick.ref, obj
        self.score, self.strategy, self.rules = pick.score, pick.strategy, pick.rules
        self._pick, self._named, self._table = pick, named, table

    def __repr__(self) -> str:
        return f"<Result {self.key!r} from {self.strategy}>"

    @cached_property
    def key(self) -> str:
        """What names the product in requests, files and the admin too."""
        label, object_id = split_ref(self.ref)
        if not ((catalog := registry.catalogs.get(label)) and catalog.key):
            return object_id
        key = catalog.key_of(_product(catalog, self.object))
        is_anothers = key != object_id and self._table and self._table.is_known_by_pk(self.ref)
        return key if key and not is_anothers else BY_PK + object_id

    @property
    def reason(self) -> str:
        pick = self._pick
        if pick.anchor and self._named is None:
            return word(pick.plain, "", "")  # the item that it would name is hidden
        if pick.search:
            return word(pick.text, "", _matched(pick.search, pick.words, self.title))
        named = title_of(pick.anchor, self._named) if pick.anchor else ""
        words = pick.words and _translated(pick.words, pick.glossary or {})
        return word(pick.text if words else pick.wordless or pick.text, named, quoted(words))

    @cached_property
    def card(self) -> Display:
        return card_of(self.ref, self.object)

    title = property(lambda self: self.card.title)
    url = property(lambda self: self._absolute(safe_link(self.card.url)))
    image = property(lambda self: self._absolute(safe_link(self.card.image, also=IMAGE_DATA)))
    price = property(lambda self: self.card.price)

    @property
    def link(self) -> str:
        """For a mail: the product's own address, with what its page needs to count the click."""
        if not (self.mail_token and self.url):
            return self.url
        return f"{self.url}{'&' if '#' in self.url else '#'}recs={self.mail_token}"

    def _absolute(self, address: str) -> str:
        return urljoin(self.base_url, address) if address and self.base_url else address


class Results(list[Result]):
    scope = ""

    def __init__(
        self, placement: str, heading: str = "", results: Iterable[Result] = (), arm: str = ""
    ) -> None:
        super().__init__(results)
        self.placement, self._heading, self.arm = placement, heading, arm

    @property
    def heading(self) -> str:
        return self._heading and gettext(self._heading)

    @classmethod
    def of(cls, ranking: Ranking, placement: str, heading: str, offset: int = 0) -> "Results":
        """A list that only fallbacks filled is headed as what it is."""
        picks = ranking.picks[offset:]
        found = [pick.heading for pick in picks if pick.strategy != PINNED]
        if found and None not in found:
            first = next(pick for pick in picks if pick.strategy != PINNED)
            heading = (first.text != NO_CLAIM and first.heading) or FILLER_HEADING
        objects, table = ranking.objects, ranking.table
        results = (Result(p, objects[p.ref], objects.get(p.anchor), table) for p in picks)
        return cls(placement, heading, results)
