"""The names of attributes that any product page shows, in English, German, French and Spanish."""

from recframework.core.words import term_of, words

_NAMES = """category subcategory type kind department collection range series tags brand make model
    colour color size fit style pattern material fabric flavour flavor scent origin country region
    genre language author artist director actors cast publisher album format platform theme topic
    gender age season occasion room sport year decade price weight length width height
    description details summary overview synopsis plot about body text features specifications
    kategorie marke farbe größe stil muster sprache autor preis
    catégorie marque couleur taille matière langue auteur prix
    categoría tipo marca talla tamaño estilo idioma género precio etiquetas"""
_FILLING = "product item main primary name names regular sale retail release short long html"
_ON_SHOW, _IGNORED = ({term_of(word) for word in each.split()} for each in (_NAMES, _FILLING))


def is_on_show(name: str) -> bool:
    """True for `Product category` and `Colours`, but not for `Cost price` or `Supplier name`."""
    terms = set(map(term_of, words(name))) - _IGNORED
    return bool(terms) and terms <= _ON_SHOW
