from pathlib import Path
from shlex import quote
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from recframework.authoring.scaffold import write_package
from recframework.engine import plugins


class Command(BaseCommand):
    help = "Write a new plugin package, with a working recommender and its tests."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="lower-case words joined by hyphens")
        parser.add_argument("folder", nargs="?", help="where to write it; by default ./NAME")

    def handle(self, *, name: str, folder: str | None, **options: Any) -> None:
        if source := plugins.registry().sources.get(name):
            raise CommandError(f"The name {name!r} is taken by {source}.")
        try:
            written = write_package(name, Path(folder or name))
        except (ValueError, OSError) as error:
            raise CommandError(error) from error
        for path in written:
            self.stdout.write(f"Wrote {path}")
        then = f"cd {quote(folder or name)}\n  pip install pytest --editable .\n  pytest"
        self.stdout.write(f"\nNext:\n  {then}")
