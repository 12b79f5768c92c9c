"""What the commands that use our tables share."""

from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import DatabaseError

from recframework import db


class TablesCommand(BaseCommand):
    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except DatabaseError:
            self.require_tables()
            raise

    def require_tables(self) -> None:
        if not db.has_tables():
            raise CommandError("recframework lacks tables or columns. Run migrate first.")
