"""Text into words, the same way for products, searches and the text extractor."""

import unicodedata
from functools import lru_cache

import regex

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# Marks belong to their word: without them Telugu or Hindi words fall apart at each vowel.
_WORD = regex.compile(rf"([{_UNSPACED}ー]+)|([[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+)", regex.V1)
_ACCENTS = regex.compile(r"(?<=\p{Latin})\p{M}+")
_CLITIC = regex.compile(r"(?i)['’]s\b|\b[dl]['’]")
# Endings that the singular and the plural of a word differ by, and what they have in common.
_ENDINGS = [
    (regex.compile(ending), common)
    for ending, common in (
        (r"ies?$", "y"),  # batteries and battery, but also cookies and cookie
        (r"(?<=[il]|ar|ea)(ves?|fe)$", "f"),
        (r"(?<=.[^e])aux$", "al"),
        (r"(?<=..)ces?$", "z"),
        (r"(?<=ss|x|ch|sh|...o|.[au]s)es?$", ""),
        (r"(?<=.[^s])s$", ""),
        (r"(?<=.{5})(en?|n)$", ""),  # German, and what is left of Spanish
    )
]
# Of English, German, French and Spanish, less those that name a thing in another, as "hat" does.
FUNCTION_WORDS = frozenset(
    """a about after all also am an and any are as at be been before between both but by do does
    each for from has have her here his how i if in into is it its me more most my of on or
    our over she so some such than that the their them then there these they this those through to
    too until up upon us very was we were what when where which while who why will with within
    you your
    als auch auf aus bei beim das dem den der des durch ein eine einem einen einer eines es für
    gegen ich ihr ihre im ist mein meine mit nach oder sich sie sind um und vom von vor
    wie zu zum zur über
    à au aux avec ce ces cette dans de du elle en est et la le les ma mes mon ou par pour que
    qui sa ses sous sur un une votre vous
    al como con del el entre las lo los mi para por se sobre su sus una unas unos y""".split()  # noqa: SIM905
)


def fold(text: str) -> str:
    """One spelling for `Blue`, `blue ` and its full-width form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def words(text: str, folded: bool = True) -> list[str]:
    """The words of a text in any language; scripts without spaces give pairs of characters."""
    found: list[str] = []
    for unspaced, word in _WORD.findall(fold(text) if folded else text):
        if word:
            found.append(word)
        else:
            found.extend(unspaced[i : i + 2] for i in range(max(len(unspaced) - 1, 1)))
    return found


def meaningful_words(text: str, folded: bool = True) -> list[str]:
    """Without words such as "for" and "the". The letter of "Vitamin A" or "size l" stays."""
    found = words(unicodedata.normalize("NFKC", _CLITIC.sub(" ", text)), folded=False)
    kept = (
        word
        for at, word in enumerate(found)
        if word.lower() not in FUNCTION_WORDS
        or (at and len(word) == 1 and (word.isupper() or at == len(found) - 1))
    )
    return [word.casefold() for word in kept] if folded else list(kept)


def search_terms(text: str) -> list[str]:
    return list(map(term_of, meaningful_words(text)))


@lru_cache(20_000)
def term_of(word: str) -> str:
    """A word as people type it: "cafe" finds "café", and "teapots" finds "teapot"."""
    term = unaccented(word)
    for ending, common in _ENDINGS:
        term = ending.sub(common, term)
    return term


def unaccented(text: str) -> str:
    return fold(_ACCENTS.sub("", unicodedata.normalize("NFD", text))).replace("’", "'")


def readable(name: str) -> str:
    """An attribute's name for people: "category department" for `category__department`."""
    return " ".join(filter(None, name.split("_"))) or name


def is_unspaced(word: str) -> bool:
    return bool((found := _WORD.match(word)) and found[1])
