"""Text into words, the same way for products, searches and the text extractor."""

import unicodedata

import regex

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# Marks belong to their word: without them Telugu or Hindi words fall apart at each vowel.
_WORD = regex.compile(rf"([{_UNSPACED}ー]+)|([[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+)", regex.V1)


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
    """Words cut to their first letters, so that "teapots" finds "teapot" in most languages."""
    return [word.removesuffix("s")[:7] or word for word in words(text)]
