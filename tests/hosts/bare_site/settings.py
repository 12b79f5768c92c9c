import os

from tests.manual import examples

SECRET_KEY = "tests"
USE_TZ = False
AUTH_USER_MODEL = "store.Member"
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
DATABASES = {
    alias: {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": f"{alias}.sqlite3",
        "OPTIONS": {"init_command": "PRAGMA synchronous = OFF"},
    }
    for alias in ("default", "recs", "replica")
}
INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", f"{__package__}.store"]
if "UNINSTALLED" not in os.environ:
    INSTALLED_APPS += ["rest_framework", "recframework"]
    exec(examples("settings.md")[1])
