"""CSV, xlsx and JSON Lines, each read as numbered rows of text."""

import csv
import gzip
import json
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from recframework.files.errors import InvalidFile, NoLines

MAX_CELL = 1_000_000  # characters
MAX_LINE = 10_000_000
MAX_COLUMNS = 1_000
MAX_NESTING = 10
MAX_UNPACKED = 8 * 2**30  # bytes
MAX_PACKING = 200  # real exports shrink about ten times
ALWAYS_UNPACKED = 20 * 2**20
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
EXACT = "recframework"  # the key that marks our own JSON Lines, whose text needs no tidying


class NumberCell(str):
    """A cell that the file itself stores as a number, so its point is a decimal point."""


class ListCell(str):
    """A cell that the file itself stores as a list."""

    parts: list[str]

    def __new__(cls, parts: list[str]) -> "ListCell":
        cell = super().__new__(cls, "|".join(parts))
        cell.parts = parts
        return cell


Row = tuple[int, list[str], str]  # line, cells, and what is wrong with it, if anything


class Reading(NamedTuple):
    """One way to read a file: with one separator, or from one sheet."""

    name: str
    rows: Callable[[], Iterator[Row]]
    sheet: str = ""


def readings(path: Path, encoding: str) -> list[Reading]:
    if not path.is_file():
        raise InvalidFile(
            "It is not a regular file." if path.exists() else "There is no such file."
        )
    name = path.name.lower()
    if name.endswith(".gz"):
        _check_gzip(path)
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix in (".xls", ".ods", ".numbers", ".zip", ".parquet") or name.endswith(".xlsx.gz"):
        raise InvalidFile("This format is not read. Unpack it, or save it as CSV or xlsx.")
    if suffix in (".xlsx", ".xlsm"):
        return [Reading(f"xlsx, sheet {s!r}", partial(_sheet, path, s), s) for s in _sheets(path)]
    lines = partial(_lines, path, encoding)
    if suffix in (".jsonl", ".ndjson", ".json"):
        return [Reading("JSON Lines", partial(_json_rows, lines, _json_columns(lines())))]
    return [
        Reading(f"separated by {words}", partial(_csv_rows, lines, separator))
        for separator, words in SEPARATORS.items()
    ]


def _check_unpacked(path: Path, size: int) -> None:
    limit = min(MAX_UNPACKED, max(ALWAYS_UNPACKED, MAX_PACKING * path.stat().st_size))
    if size > limit:
        raise InvalidFile(
            f"It unpacks to more than {limit:,} bytes, the limit for a file of its size."
        )


def _check_gzip(path: Path) -> None:
    try:
        with gzip.open(path) as file:
            while file.read(2**22):
                _check_unpacked(path, file.tell())
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InvalidFile(f"It is not a whole gzip file: {error}.") from None


def _lines(path: Path, encoding: str) -> Iterator[str]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding) as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE + 1), ""), 1):
                if len(line) > MAX_LINE:
                    raise InvalidFile(
                        f"Line {number:,} is over the limit of {MAX_LINE:,} characters."
                    )
                yield line
    except UnicodeError as error:
        place = ""
        if isinstance(error, UnicodeDecodeError):
            place = f" near {error.object[max(error.start - 20, 0) : error.end + 20]!r}"
        raise InvalidFile(
            f"The text is not {encoding.removesuffix('-sig').upper()}{place}. Save it as UTF-8, or "
            "name its encoding: --encoding cp1252 for Excel's CSV on Western Windows, "
            "--encoding utf-16 for its Unicode Text."
        ) from None


def _csv_rows(lines: Callable[[], Iterator[str]], separator: str) -> Iterator[Row]:
    held: list[str] = []

    def holding() -> Iterator[str]:
        for line in lines():
            held.append(line)
            yield line

    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    reader = csv.reader(holding(), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            unclosed = (len(held) > 1 or held[0].count('"') % 2) and _unclosed(held, separator)
            yield line, cells, "a quote is opened and not closed" if unclosed else ""
            line += len(held)
            held.clear()
    except csv.Error:
        raise InvalidFile(
            f"Line {line:,} has a cell over the limit of {MAX_CELL:,} characters, "
            "or a quote that is never closed."
        ) from None


def _unclosed(lines: list[str], separator: str) -> bool:
    """A stray quote swallows the rows below. Strict reading sees that, but forbids padding."""
    unpadded = (re.sub('" +', '"', line) for line in lines)
    try:
        list(csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    return False


def _workbook(path: Path) -> Any:
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
        return closing(load_workbook(path, read_only=True, data_only=True, keep_links=False))


def _sheets(path: Path) -> list[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            _check_unpacked(path, sum(part.file_size for part in archive.infolist()))
        with _workbook(path) as workbook:
            return [sheet.title for sheet in workbook.worksheets]
    except (zipfile.BadZipFile, zlib.error, KeyError, SyntaxError, ValueError) as error:
        raise InvalidFile(f"It is not a whole xlsx workbook, or has a password: {error}.") from None


def _sheet(path: Path, name: str) -> Iterator[Row]:
    try:
        with _workbook(path) as workbook:
            sheet = workbook[name]
            sheet.reset_dimensions()  # many exporters state a wrong size
            for line, cells in enumerate(sheet.iter_rows(), 1):
                yield line, [_shown(cell) for cell in cells], ""
    except (zipfile.BadZipFile, zlib.error, IndexError, SyntaxError, ValueError) as error:
        raise InvalidFile(f"The sheet {name!r} is damaged: {error}.") from None


_CONTROL = re.compile("_x(00[01][0-9A-F])_")  # how a workbook writes a carriage return


def _shown(cell: Any) -> str:
    value = cell.value
    if type(value) not in (int, float):
        return "" if value is None else _CONTROL.sub(lambda c: chr(int(c[1], 16)), str(value))
    if value % 1:
        return NumberCell(f"{value:.15g}")  # all the digits that a spreadsheet keeps
    zeros = cell.number_format or ""  # 7 in the format 000 is the key 007
    return NumberCell(str(int(value)).zfill(0 if zeros.strip("0") else len(zeros)))


_decode = json.JSONDecoder(parse_int=NumberCell, parse_float=NumberCell, parse_constant=str).decode


def _json_objects(lines: Iterator[str]) -> Iterator[tuple[int, dict[str, str], str]]:
    for number, line in enumerate(lines, 1):
        if line.isspace():
            continue
        try:
            if line.lstrip().startswith("["):
                raise InvalidFile(
                    f"Line {number:,} starts a JSON array. JSON Lines has one object a line; "
                    "jq -c '.[]' converts it."
                )
            if not isinstance(record := _decode(line), dict):
                raise ValueError("not a JSON object")
            yield number, _flat(record), ""
        except json.JSONDecodeError as error:
            yield number, {"": line}, f"not JSON at character {error.pos + 1}: {error.msg}"
        except RecursionError:
            yield number, {"": line}, f"nested more than {MAX_NESTING} deep"
        except ValueError as error:
            yield number, {"": line}, str(error)


def _flat(record: dict[str, Any]) -> dict[str, str]:
    """Nested values get dotted names: {"brand": {"name": "Acme"}} is the column `brand.name`."""
    found: dict[str, list[str]] = {}
    lists = set()

    def add(name: str, value: Any, depth: int, listed: bool) -> None:
        if depth > MAX_NESTING:
            raise RecursionError
        if isinstance(value, dict):
            for key, inner in value.items():
                add(f"{name}.{key}" if name else key, inner, depth + 1, listed)
        elif isinstance(value, list):
            found.setdefault(name, [])
            for inner in value:
                add(name, inner, depth + 1, True)
        else:
            text = value if isinstance(value, str) else "" if value is None else str(value)
            found.setdefault(name, []).append(text)
            if listed:
                lists.add(name)

    add("", record, 0, False)
    return {n: ListCell(v) if n in lists else v[0] if v else "" for n, v in found.items()}


def _json_columns(lines: Iterator[str]) -> list[str]:
    columns: dict[str, str] = {}
    first_fault = ""
    for line, record, fault in _json_objects(lines):
        if fault:
            first_fault = first_fault or f"Line {line:,}: {fault}."
        else:
            columns |= record
        if len(columns) > MAX_COLUMNS:
            break
    if first_fault and not columns:
        raise InvalidFile(f"{first_fault} JSON Lines has one whole object on each line.")
    if not columns:
        raise NoLines
    return list(columns)


def _json_rows(lines: Callable[[], Iterator[str]], columns: list[str]) -> Iterator[Row]:
    yield 0, columns, ""
    for line, record, fault in _json_objects(lines()):
        yield line, [record[""]] if fault else [record.get(name, "") for name in columns], fault
