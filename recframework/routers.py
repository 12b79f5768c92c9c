"""Add `recframework.routers.Router` to DATABASE_ROUTERS to keep our tables in `DATABASE`."""

from typing import Any

from django.db.models import Model

from recframework.conf import setting


class Router:
    def db_for_write(self, model: type[Model], **hints: Any) -> str | None:
        return setting("DATABASE") if model._meta.app_label == "recframework" else None

    db_for_read = db_for_write

    def allow_migrate(self, db: str, app_label: str, **hints: Any) -> bool | None:
        if app_label == "recframework" and setting("DATABASE"):
            return db == setting("DATABASE")
        return None
