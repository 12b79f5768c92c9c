from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from recframework.configuration import transfer
from recframework.management.base import TablesCommand


class Command(TablesCommand):
    help = "Dump or load features, strategies, placements and rules, by name."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["dump", "load"])
        parser.add_argument("file", type=Path, nargs="?", help="dump prints when there is none")
        parser.add_argument("--dry-run", action="store_true", help="Only list what load would do.")

    def handle(self, *, action: str, file: Path | None, dry_run: bool, **options: Any) -> None:
        try:
            if action == "load" and file:
                self.load(file, dry_run)
            elif action == "load":
                raise CommandError("Name the file to load.")
            elif file:
                file.write_text(transfer.dump(), encoding="utf-8")
            else:
                self.stdout.write(transfer.dump())
        except (OSError, transfer.InvalidConfiguration) as error:
            raise CommandError(f"{error}\nNothing was changed.") from error

    def load(self, file: Path, dry_run: bool) -> None:
        with file.open("rb") as opened:
            changes = transfer.load(opened, dry_run=dry_run)
        for obj, summary in changes:
            self.stdout.write(f"{obj._meta.verbose_name} {obj}: {summary}")
        self.stdout.write(f"{len(changes)} {'would change' if dry_run else 'changed'}.")
