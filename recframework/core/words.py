"""Text into words, the same way for products, searches and the text extractor."""

import unicodedata

import regex

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# Marks belong to their word: without them Telugu or Hindi words fall apart at each vowel.
_WORD = regex.compile(rf"([{_UNSPACED}ー]+)|([[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+)", regex.V1)
_ACCENTS = regex.compile(r"(?<=\p{Latin})\p{M}+")
_PLURAL = regex.compile(r"(?<=ss|x|ch|sh)es?$|(?<!s)s$")
_IES = regex.compile(r"ies?$")  # batteries and battery, but also cookies and cookie


def fold(text: str) -> str:
    """One spelling for `Blue`, `blue ` and its full-width form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def words(text: str) -> list[str]:
    """The words of a text in any language; scripts without spaces give pairs of characters."""
    found: list[str] = []
    for unspaced, word in _WORD.findall(fold(text)):
        if word:
            found.append(word)
        else:
            found.extend(unspaced[i : i + 2] for i in range(max(len(unspaced) - 1, 1)))
    return found


def search_terms(text: str) -> list[str]:
    """Words as people type them: "cafe" finds "café", and "teapots" finds "teapot". Keeping only
    the first letters does for other languages what the plural endings do for English."""
    plain = _ACCENTS.sub("", unicodedata.normalize("NFD", text))
    return [_PLURAL.sub("", _IES.sub("y", word))[:7] or word for word in words(plain)]
