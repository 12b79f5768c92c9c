"""Which items a search means."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from recframework.core.words import is_unspaced, meaningful_words, search_terms, term_of
from recframework.sdk import Items, Matrix, keep_top, product, scaled, sparse

MATCHES = 10  # items that stand for one search in a history
ITEMS_BY_TERM = 2000  # the best for each term, among which matches are sought
MAX_TERMS = 50_000
HEADLINE, INSIDE = 3, 1.5  # a word of a title or an attribute, and a part of one, against the text
SHORTEST_PART, TELLING_PART, LONGEST_COMPOUND = 3, 5, 40
SUFFIXES = ("able", "ible", "tion", "ment", "ness", "ing")  # there is no table in "portable"


def term_index(items: Items) -> tuple[list[str], Matrix]:
    """The terms in titles, text and public attributes in each of the shop's languages, and terms
    by items: how well each fits."""
    headlines, texts = _headlines(items), list(items.texts)
    for item, languages in enumerate(items.translations):
        texts[item] += "".join(f" {own['text']}" for own in languages.values())
    spoken = list(map(meaningful_words, headlines))
    parts = cache(Compounds({word for own in spoken for word in own}).parts)
    layers = chain(  # one text at a time: all their words at once would take much memory
        (map(term_of, own) for own in spoken),
        ((term for word in own for term in parts(word)) for own in spoken),
        (map(term_of, meaningful_words(text)) for text in texts),
    )
    if not (any(spoken) or any(map(search_terms, texts))):
        return [], sparse(0, [], [], (0, len(items)))
    counter = _counter(analyzer=list, max_features=MAX_TERMS, binary=True)
    found, size = Matrix(counter.fit_transform(layers)), len(items)
    whole, inside = HEADLINE * found[:size] + found[2 * size :], found[size : 2 * size]
    # Against the whole words alone, so that a long word does not count against its item.
    lengths = np.sqrt(whole.power(2).sum(axis=1)).clip(1)
    found = scaled(whole.maximum(INSIDE * inside), rows=1 / lengths)
    rarity = np.log1p(len(items) / (found > 0).sum(axis=0))
    fit = scaled(found.sqrt(), columns=rarity / rarity.max())
    return counter.get_feature_names_out().tolist(), fit.T.tocsr()


def _counter(**options: Any) -> Any:
    # Not at the top: it takes a second, which a build's other process can spend meanwhile.
    from sklearn.feature_extraction.text import CountVectorizer

    return CountVectorizer(**options)


def _headlines(items: Items) -> list[str]:
    public = [values for name, values in items.categories.items() if name not in items.private]
    lines = [
        [title, *(value for values in public for value in values[item])]
        for item, title in enumerate(items.titles)
    ]
    for line, languages in zip(lines, items.translations, strict=False):
        for own in languages.values():
            line += [
                own["title"],
                *(to for name, _, to in own["values"] if name not in items.private),
            ]
    return list(map(" ".join, lines))


class Compounds:
    """Finds "Kanne" in "Teekanne" and "pot" in "teapot", but not "car" in "cardigan". With no
    dictionary, a short part counts only if the catalogue shows the rest to be a word."""

    def __init__(self, words: Iterable[str]) -> None:
        self.words = set(words)
        self.endings = Counter(tail for word in self.words for _, tail in _splits(word))

    def parts(self, word: str) -> list[str]:
        if is_unspaced(word):
            return list(word)
        if not word.isalpha():
            return [term_of(part) for part in re.findall(r"[^\W\d]{3,}", word)]  # as in iPhone15
        found = []
        for head, tail in _splits(word):
            is_long = len(tail) >= TELLING_PART and not tail.endswith(SUFFIXES)
            if is_long or head in self.words:
                found.append(tail)
            if (
                tail in self.words
                or (is_long and self.endings[tail] > 1)
                or (len(head) >= TELLING_PART and len(tail) > SHORTEST_PART)
            ):
                found.append(head)
        return list(map(term_of, found))


def _splits(word: str) -> Iterator[tuple[str, str]]:
    if len(word) <= LONGEST_COMPOUND:
        for at in range(SHORTEST_PART, len(word) - SHORTEST_PART + 1):
            yield word[:at], word[at:]


def match_searches(queries: list[str], items: Items) -> Matrix:
    """Queries by items; each query's best match is 1, and weak matches are left out."""
    terms, index = term_index(items)
    if not terms:
        return sparse(0, [], [], (len(queries), len(items)))
    asked = _counter(analyzer=search_terms, vocabulary=terms, binary=True).transform(queries)
    matches = product(Matrix(asked), keep_top(index, ITEMS_BY_TERM), MATCHES)
    matches = scaled(matches, rows=1 / matches.max(axis=1).toarray().ravel().clip(1e-9))
    matches.data *= matches.data > 0.6
    matches.eliminate_zeros()
    return matches
