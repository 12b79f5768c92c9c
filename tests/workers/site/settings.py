import json
import os

import dj_database_url

SECRET_KEY = "tests"
TIME_ZONE = "UTC"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "rest_framework",
    "recframework",
    "tests.host",
    "tests.workers.site",
]
DATABASES = {"default": dj_database_url.config("SITE_DATABASE")}
if pragma := os.environ.get("SITE_PRAGMA"):
    DATABASES["default"]["OPTIONS"] = {"init_command": f"PRAGMA {pragma}"}
RECFRAMEWORK = {"PLUGINS": ["tests.workers.site.traps"], "QUEUE": "recs"}
RECFRAMEWORK |= json.loads(os.environ.get("SITE_SETTINGS", "{}"))


class Replica:
    """As in Django's manual. A second connection sees only what has been committed."""

    def db_for_read(self, model, **hints):
        return "replica"

    def db_for_write(self, model, **hints):
        return "default"

    def allow_relation(self, *objects, **hints):
        return True


if os.environ.get("SITE_REPLICA"):
    DATABASES["replica"], DATABASE_ROUTERS = dict(DATABASES["default"]), [Replica()]
