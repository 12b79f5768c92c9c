"""Which items a search means."""

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from recframework.core.words import search_terms
from recframework.sdk import Items, Matrix, keep_top, product, scaled, sparse, unit_rows

MATCHES = 10  # items that stand for one search in a history
ITEMS_BY_TERM = 2000  # the best for each term, among which matches are sought
MAX_TERMS = 50_000


def term_index(items: Items) -> tuple[list[str], Matrix]:
    """The terms in titles, text and public attributes, and terms by items: how well each fits."""
    public = [values for name, values in items.categories.items() if name not in items.private]
    headlines = [
        " ".join([title, *(value for values in public for value in values[item])])
        for item, title in enumerate(items.titles)
    ]
    counter = CountVectorizer(analyzer=search_terms, max_features=MAX_TERMS, binary=True)
    if not any(map(search_terms, (*headlines, *items.texts))):
        return [], sparse(0, [], [], (0, len(items)))
    found = Matrix(counter.fit_transform([*headlines, *items.texts]))
    found = 3 * found[: len(items)] + found[len(items) :]
    rarity = np.log1p(len(items) / (found > 0).sum(axis=0))
    fit = scaled(unit_rows(found).sqrt(), columns=rarity / rarity.max())
    return counter.get_feature_names_out().tolist(), fit.T.tocsr()


def match_searches(queries: list[str], items: Items) -> Matrix:
    """Queries by items; each query's best match is 1, and weak matches are left out."""
    terms, index = term_index(items)
    if not terms:
        return sparse(0, [], [], (len(queries), len(items)))
    asked = CountVectorizer(analyzer=search_terms, vocabulary=terms, binary=True).transform(queries)
    matches = product(Matrix(asked), keep_top(index, ITEMS_BY_TERM), MATCHES)
    matches = scaled(matches, rows=1 / matches.max(axis=1).toarray().ravel().clip(1e-9))
    matches.data *= matches.data > 0.6
    matches.eliminate_zeros()
    return matches
