from argparse import ArgumentTypeError
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from recframework.core.links import is_absolute
from recframework.files import exporting
from recframework.files.errors import InvalidFile
from recframework.files.writers import replacing
from recframework.management.base import TablesCommand

FORMATS = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl"}


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def address(text: str) -> str:
    if not is_absolute(text):
        raise ArgumentTypeError(f"{text!r} is not like https://shop.example")
    return text


class Command(TablesCommand):
    help = "Write items, interactions, lists or audiences as CSV or JSON Lines."
    requires_system_checks = []  # they load every plugin, which takes longer than most exports

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("what", choices=["items", "interactions", "lists", "audiences"])
        add("file", nargs="?", help="NAME.csv or NAME.jsonl, perhaps with .gz. Default: stdout.")
        add("--format", choices=["csv", "jsonl"], help="Default: the file's own, or else csv.")
        add("--placement", action="append", help="Whose lists to write. Default: all.")
        add("--item", action="append", metavar="KEY", help="Whose audience to write.")
        add("-n", type=positive, help="Results in each list, or people in each audience.")
        add("--base-url", type=address, help="Add each result's link, image and price.")
        add("--sending", action="store_true", help="Count the lists as mailed, and credit clicks.")

    def handle(self, *, what: str, file: str | None, **given: Any) -> None:
        path = None if file in (None, "-") else Path(str(file))
        suffix = Path(path.name.lower().removesuffix(".gz")).suffix if path else ".csv"
        if not (wanted := given["format"] or FORMATS.get(suffix)):
            raise CommandError(f"End the name {file} in .csv or .jsonl, or give --format.")
        try:
            mail = {name: given[name] for name in ("base_url", "sending") if given[name]}
            export = self.choose(
                what, given["placement"] or [], given["item"] or [], given["n"], mail
            )
            lines = export.as_csv(bom=bool(path)) if wanted == "csv" else export.as_json_lines()
            if path:
                with replacing(path) as output:
                    output.writelines(lines)
            else:
                with suppress(BrokenPipeError):  # as after `| head`
                    for line in lines:
                        self.stdout.write(line, ending="")
        except InvalidFile as error:
            raise CommandError(error) from None
        except OSError as error:
            raise CommandError(f"{file} could not be written: {error.strerror}.") from None

    def choose(
        self,
        what: str,
        placements: list[str],
        items: list[str],
        n: int | None,
        mail: dict[str, Any],
    ) -> exporting.Export:
        if (placements or mail) and what != "lists":
            option = "placement" if placements else next(iter(mail)).replace("_", "-")
            raise InvalidFile(f"--{option} applies to lists only.")
        if bool(items) != (what == "audiences"):
            raise InvalidFile("Audiences need --item KEY, and nothing else takes it.")
        if what == "lists":
            return exporting.lists(placements, n, **mail)
        if what == "audiences":
            return exporting.audiences(items, n or 100)
        if n:
            raise InvalidFile("-n applies to lists and audiences only.")
        return exporting.items() if what == "items" else exporting.interactions()
