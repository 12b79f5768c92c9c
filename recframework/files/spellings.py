"""Keys that a spreadsheet or pandas has rewritten: `17850.0` for `17850`, `ANN` for `ann`."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property

from recframework.files.errors import InvalidFile, quote

ALIKE = ("join", "apart")
_WHOLE = re.compile(r"(\d+)\.0")
_GROUPED = re.compile(r"\d{1,3}([,. ]\d{3})+")
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d\d")


class Spellings:
    """Finds the spelling under which a key is known.

    Only a number with `.0` after it is certainly the same number. Other likenesses are for the
    person who imports to settle, with `alike`.
    """

    def __init__(self, what: str, stored: Callable[[], Iterable[str]], alike: str | None) -> None:
        self.what, self._read, self.alike = what, stored, alike

    def __call__(self, key: str) -> str:
        if not key or key in self._stored:
            return key
        known = self._by_likeness.get(_likeness(unrounded(key, self.what)))
        same = next((k for k in (whole(key), f"{key}.0") if k in self._stored), None)
        if same and whole(same) == whole(key):
            return same
        if known is None or self.alike == "apart":
            return key if self.what == "item" else whole(key)  # a model may be called 2.0
        if self.alike == "join":
            return known
        raise InvalidFile(
            f"The {self.what} {quote(key)} is new, but {quote(known)} is stored. Give --alike join "
            "if such keys are the same, or --alike apart if they are not."
        )

    @cached_property
    def _stored(self) -> set[str]:
        return set(self._read())

    @cached_property
    def _by_likeness(self) -> dict[str, str]:
        return {_likeness(key): key for key in sorted(self._stored)}


def unrounded(key: str, what: str) -> str:
    if _ROUNDED.fullmatch(key):
        raise ValueError(f"a spreadsheet has rounded the {what} to {key}: export it again")
    return key


def whole(key: str) -> str:
    return key[:-2] if key.endswith(".0") and _WHOLE.fullmatch(key) else key


def _likeness(key: str) -> str:
    key = re.sub(r"\D", "", key) if _GROUPED.fullmatch(key) else whole(key)
    return (key.lstrip("0") if key.isdecimal() else key).casefold()
