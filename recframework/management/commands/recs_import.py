import codecs
import time
from argparse import ArgumentTypeError
from dataclasses import fields
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from django.core.management.base import CommandError, CommandParser

from recframework.files.attributes import TYPES
from recframework.files.dates import ORDERS
from recframework.files.errors import InvalidFile, NoLines
from recframework.files.importing import Importer
from recframework.files.numbers import MARKS
from recframework.files.options import Options
from recframework.files.orders import GAPS
from recframework.files.spellings import ALIKE
from recframework.files.summary import describe_columns, describe_outcome, describe_problems
from recframework.ingest.loads import Superseded
from recframework.ingest.losses import MassLoss
from recframework.management.base import TablesCommand

SECONDS_BETWEEN_PROGRESS = 3


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def column(text: str) -> tuple[str, str]:
    field, _, name = (part.strip() for part in text.partition("="))
    if not field or not name:
        raise ArgumentTypeError(f"{text!r} should be like item=Handle")
    return field, name


def attribute_type(text: str) -> tuple[str, str]:
    name, _, given = text.rpartition("=")
    if not name or given not in TYPES:
        raise ArgumentTypeError(f"{text!r} should be NAME= and one of {', '.join(TYPES)}")
    return name, given


def encoding(name: str) -> str:
    try:
        "".encode(name)
        return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name
    except LookupError:
        raise ArgumentTypeError(f"{name!r} is not an encoding, such as cp1252") from None


def zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ArgumentTypeError(f"{name!r} is not a time zone, such as Europe/London") from None


class Command(TablesCommand):
    help = "Load items or interactions from CSV, TSV, xlsx or JSON Lines, all or nothing."
    requires_system_checks = []  # they load every plugin, which takes longer than most imports

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("what", choices=["items", "interactions"])
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--dry-run", action="store_true", help="Show what would happen, and write nothing."
        )
        parser.add_argument(
            "--skip-bad",
            type=Path,
            metavar="FILE",
            help="Load the good rows, and write the others to this CSV file.",
        )

        add = parser.add_argument_group("what the columns mean").add_argument
        add(
            "--column",
            dest="columns",
            type=column,
            action="append",
            metavar="FIELD=COLUMN",
            help="The column that holds a field or an attribute: item=Handle, price=UnitPrice.",
        )
        add("--attributes", type=names, action="extend", help="Keep only these as attributes.")
        add(
            "--type",
            dest="types",
            type=attribute_type,
            action="append",
            metavar="NAME=TYPE",
            help=f"An attribute's type: {', '.join(TYPES)}.",
        )
        add("--private", type=names, action="extend", help="Attributes that shoppers never see.")
        add(
            "--where",
            action="append",
            metavar="CONDITION",
            help="Keep only such rows: 'Status!=cancelled,refunded', 'Price>0', 'SKU~^[0-9]'.",
        )
        add(
            "--cancelled",
            action="append",
            metavar="CONDITION",
            help="Leave such rows out, and take back what an earlier file said: Status=refunded.",
        )
        add("--gaps", choices=GAPS, help="Whether one row's status holds for its whole order.")
        add("--kind", help="The kind of the rows that name none.")
        add("--guests", type=names, action="extend", help="User cells that mean a guest: 0.")
        add(
            "--accounts",
            metavar="FIELD",
            help="Users are this site's accounts, by this field of theirs: pk, email, username.",
        )
        add("--customers", metavar="FIELD", help="The same, for the model of recs.People.")
        add("--upper-keys", action="store_true", help="Put item keys in capitals.")
        add("--alike", choices=ALIKE, help="What to do with ANN when ann is stored.")

        add = parser.add_argument_group("how the file was saved").add_argument
        add("--dates", choices=ORDERS, help="What 01/02/2024 means.")
        add("--timezone", type=zone, help="Of times that name none. Default: TIME_ZONE.")
        add("--decimal", choices=list(MARKS), help="The decimal mark.")
        add("--encoding", type=encoding, help="Default: UTF-8.")
        add("--sheet", help="The sheet of a workbook.")

    def handle(self, *, what: str, file: Path, verbosity: int, **given: Any) -> None:
        self.verbosity = verbosity
        self.next_progress = time.monotonic() + 1
        given["types"] = dict(given["types"] or ())
        given["skip_bad"] = given["skip_bad"] and Path(given["skip_bad"])
        options = Options(
            **{f.name: given[f.name] for f in fields(Options) if given[f.name] is not None}
        )
        try:
            importer = Importer(what, Path(file), options, self.progress)
            importer.check()
            self.say(describe_columns(importer.layout))
            failed = importer.report.refused and not options.skip_bad
            if options.dry_run or not failed:
                importer.load()
                self.say(describe_outcome(importer.report, options))
        except NoLines:
            return self.say(f"{file} is empty: there is nothing to load.")
        except (InvalidFile, Superseded, MassLoss, OSError) as error:
            raise CommandError(f"{file} was not loaded. {error}") from None
        if failed:
            raise CommandError(
                f"{file} was not loaded. {describe_problems(importer.report)}\n"
                "Mend them, or load the rest with --skip-bad FILE."
            )

    def say(self, text: str) -> None:
        if self.verbosity:
            # A terminal that cannot show a name must not fail the import.
            shown = getattr(self.stdout, "encoding", None) or "utf-8"
            self.stdout.write(text.encode(shown, "backslashreplace").decode(shown))

    def progress(self, doing: str) -> None:
        if self.verbosity and time.monotonic() >= self.next_progress:
            self.next_progress = time.monotonic() + SECONDS_BETWEEN_PROGRESS
            self.stderr.write(doing, style_func=str)
