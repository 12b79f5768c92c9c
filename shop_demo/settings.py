"""Settings of the demo, which is for loopback only. docs/demo.md lists the DEMO_ variables."""

import os
from pathlib import Path
from typing import Any

from django.core.management.utils import get_random_secret_key

DEMO_DIR = Path(os.environ.get("DEMO_DIR") or Path(__file__).parent.parent / ".demo/shop").resolve()
DEMO_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)

_key_file = DEMO_DIR / "secret-key"
if not _key_file.exists():
    _key_file.touch(mode=0o600)
    _key_file.write_text(get_random_secret_key())
SECRET_KEY = _key_file.read_text()

DEBUG = bool(os.environ.get("DEMO_DEBUG"))
ALLOWED_HOSTS = ["127.0.0.1", "localhost"]
ROOT_URLCONF = "shop_demo.urls"

INSTALLED_APPS = [
    "shop_demo.showroom",
    "shop_demo.shop",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "rest_framework",
    "recframework",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "shop_demo.shop.middleware.start_session",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "shop_demo.shop.context.navigation",
                "shop_demo.showroom.context.showroom",
            ]
        },
    }
]

DATABASES: dict[str, Any] = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DEMO_DIR / "shop.sqlite3",
        # Readers go on during a build, and writers queue instead of failing.
        "OPTIONS": {
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL",
            "transaction_mode": "IMMEDIATE",
            "timeout": 20,
        },
    }
}
if _database_url := os.environ.get("DEMO_DATABASE_URL"):
    import dj_database_url

    DATABASES["default"] = dj_database_url.parse(_database_url)
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

CELERY_BROKER_URL = os.environ.get("DEMO_BROKER_URL")
# Once a minute suits a real shop; here nobody should have to wait.
CELERY_BEAT_SCHEDULE = {"recommendations": {"task": "recframework.tick", "schedule": 5}}
if _cache_url := os.environ.get("DEMO_CACHE_URL"):
    _backend = "django.core.cache.backends.redis.RedisCache"
    CACHES = {"default": {"BACKEND": _backend, "LOCATION": _cache_url}}
    RECFRAMEWORK = {"CACHE": "default"}

LANGUAGE_CODE = "en-gb"
TIME_ZONE = "UTC"
STATIC_URL = "/static/"
MEDIA_URL = "/media/"
MEDIA_ROOT = DEMO_DIR / "media"
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "home"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"}
]
# Cookies ignore ports: keep clear of any other Django site on this machine.
SESSION_COOKIE_NAME = "demo_session"
CSRF_COOKIE_NAME = "demo_csrf"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"console": {"class": "logging.StreamHandler", "level": "WARNING"}},
    "root": {"handlers": ["console"]},
    "loggers": {"django": {"handlers": []}, "django.server": {"level": "ERROR"}},
}
