"""What pages are made of. templates/admin/recframework/parts/ draws each, escaping all text."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.template.defaultfilters import floatformat
from django.utils.html import format_html
from django.utils.http import content_disposition_header
from django.utils.timesince import timesince
from django.utils.translation import gettext as _


@dataclass(frozen=True)
class Tool:
    """A link, or with `post` a button that sends those values."""

    label: str
    url: str
    post: dict[str, Any] | None = None
    destroys: bool = False


@dataclass(frozen=True)
class Notice:
    """Something that stays on a page for as long as it is true."""

    text: str
    tools: Sequence[Tool] = ()
    level: str = "warning"  # or "success", "error", "info"


@dataclass(frozen=True)
class PageTable:
    """A column whose name starts with ">" holds numbers. With no rows, `empty` is shown."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    note: str = ""
    empty: str = ""
    tools: Sequence[Tool] = field(default_factory=list)

    def head(self) -> list[tuple[str, bool]]:
        return [(name.removeprefix(">"), name.startswith(">")) for name in self.columns]

    def body(self) -> list[list[tuple[Any, bool]]]:
        numeric = [is_number for _name, is_number in self.head()]
        return [list(zip(row, numeric, strict=True)) for row in self.rows]


def figures(*names: str) -> list[str]:
    """The names of columns that hold numbers."""
    return [f">{name}" for name in names]


def number(value: float | None, places: int = 0) -> str:
    return "–" if value is None else floatformat(value, f"{places}g")


def percent(share: float | None, places: int = 0) -> str:
    return "–" if share is None else f"{number(100 * share, places)}%"


def ago(at: datetime | str | None) -> str:
    if not at:
        return "–"
    at = datetime.fromisoformat(at) if isinstance(at, str) else at
    return _("%(time)s ago") % {"time": timesince(at, depth=1)}


def badge(text: Any, level: str) -> str:
    return format_html('<span class="recs-badge recs-{}">{}</span>', level, text)


def download(name: str) -> dict[str, str]:
    """The headers that make a browser save the answer under this name."""
    return {"Content-Disposition": content_disposition_header(True, name) or ""}
