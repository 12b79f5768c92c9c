from typing import Any

from django.core.management.base import BaseCommand, CommandError

from recframework.engine.jobs import health


class Command(BaseCommand):
    help = "Exit with status 1, and say why, if a placement's lists are missing or stale."

    def handle(self, **options: Any) -> None:
        if found := health.problems():
            raise CommandError("\n".join(found))
        self.stdout.write("The lists are fresh.")
