"""Descriptions written in HTML, as plain text."""

from selectolax.lexbor import LexborHTMLParser

_UNSEEN = ["script", "style", "template", "noscript", "iframe", "svg"]
# Any other element ends a word; these may stand inside one.
_INLINE = ["a", "abbr", "b", "em", "font", "i", "mark", "s", "span", "strong", "sub", "sup", "u"]


def to_text(html: str) -> str:
    """What a reader would see, with single spaces between the words."""
    if "<" in html or "&" in html:
        page = LexborHTMLParser(html)
        page.strip_tags(_UNSEEN)
        page.unwrap_tags(_INLINE)
        page.merge_text_nodes()
        html = page.body.text(separator=" ") if page.body else ""
    return " ".join(html.split())
