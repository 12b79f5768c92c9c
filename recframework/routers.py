"""Which database holds our tables."""

from typing import Any

from django.db import router
from django.db.models import Model

from recframework.conf import setting


class NoReplica:
    """Comes before the site's routers. Our tables are read where they are written, since leases,
    syncs and erasures act on what they have just read."""

    def db_for_read(self, model: type[Model], **hints: Any) -> str | None:
        is_ours = model._meta.app_label == "recframework"
        return router.db_for_write(model, **hints) if is_ours else None


class Router:
    """Add it to DATABASE_ROUTERS to keep our tables in `DATABASE`."""

    def db_for_write(self, model: type[Model], **hints: Any) -> str | None:
        return setting("DATABASE") if model._meta.app_label == "recframework" else None

    db_for_read = db_for_write

    def allow_migrate(self, db: str, app_label: str, **hints: Any) -> bool | None:
        if app_label == "recframework" and setting("DATABASE"):
            return db == setting("DATABASE")
        return None
