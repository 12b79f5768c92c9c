from typing import Any

from django.core.management.base import CommandError

from recframework.engine.jobs import health
from recframework.engine.status import Status
from recframework.management.base import TablesCommand


class Command(TablesCommand):
    help = "Exit with status 1, and say why, if a placement's lists are missing or stale."

    def handle(self, **options: Any) -> None:
        if found := health.problems():
            raise CommandError("\n".join(found))
        notes = [finding.text for finding in Status().findings()]
        self.stdout.write("\n".join(["The lists are fresh.", *notes]))
