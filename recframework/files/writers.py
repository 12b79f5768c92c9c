"""Rows as CSV or JSON Lines, a piece at a time: for a file or a StreamingHttpResponse."""

import csv
import gzip
import io
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import IO, Any

import orjson

# What a spreadsheet would run as a formula, or turn into a different number or a date.
_ALTERED = re.compile(
    r"""'*(?:
        \s*[=+\-@\uff1d\uff0b\uff0d\uff20] | [\t\r\n]
        | (?!(?:0|[1-9]\d{0,10})\Z) \.?\d[\d.,/:-]*(?:[eE][+-]?\d+)?\Z
        | (?<=')\d+\Z  # Shopify guards any number
        | [$€£¥(]?\ ?[.,]*\d[\d.,]*\ ?[%)€]\Z | [$€£¥]\ ?[\d.,]+\Z
        | \d+\ \d+/\d+\Z | \d[\d/:\ -]*(?::\d\d|[ap]m?)\Z
        | (?:true|false|\#n/a)\Z
        | (?=.*\d)(?:\d{1,4}[-/.\ ]*)?
          (?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?
            |sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)
          (?:[-/.,\ ]*\d{1,4}){0,2}\Z
    )""",
    re.VERBOSE | re.IGNORECASE,
)


def guard(text: str) -> str:
    """An apostrophe in front keeps a cell text."""
    return f"'{text}" if _ALTERED.match(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _ALTERED.match(text, 1) else text


def csv_lines(
    header: Sequence[str], rows: Iterable[Sequence[Any]], *, bom: bool = True
) -> Iterator[str]:
    """CSV whose text stays text in a spreadsheet. Excel needs the byte-order mark to see UTF-8."""
    buffer = io.StringIO()
    buffer.write("\ufeff" if bom else "")
    # Quoted, so that a spreadsheet which splits at semicolons finds no formula inside a cell.
    writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC)
    for row in chain([header], rows):
        writer.writerow(map(_cell, row))
        yield buffer.getvalue()
        buffer.seek(0)
        buffer.truncate()


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime):
        return value.isoformat(" ")
    if value is None or isinstance(value, int | float):
        return value
    return guard(str(value))


def json_lines(records: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
    return (orjson.dumps(record, default=str, option=options).decode() for record in records)


@contextmanager
def replacing(path: Path) -> Iterator[IO[str]]:
    """A text file that appears whole or not at all. Only its owner may read it: it names people."""
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    if path.exists() and not path.is_file():  # a pipe or a device is written to, never replaced
        with opener(path, "wt", encoding="utf-8", newline="") as file:
            yield file
        return
    with tempfile.TemporaryDirectory(dir=path.resolve().parent) as folder:
        draft = Path(folder, path.name)
        draft.touch(0o600)
        with opener(draft, "wt", encoding="utf-8", newline="") as file:
            yield file
        os.replace(draft, path.resolve())
