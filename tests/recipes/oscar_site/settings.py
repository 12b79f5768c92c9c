import tempfile

import oscar
from oscar.defaults import *  # noqa: F403

from tests.manual import examples

SECRET_KEY = "tests"
SITE_ID = 1
ROOT_URLCONF = "tests.recipes.oscar_site.urls"
STATIC_URL, MEDIA_URL = "/static/", "/media/"
MEDIA_ROOT = (_media := tempfile.TemporaryDirectory()).name
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "ATOMIC_REQUESTS": True}}
HAYSTACK_CONNECTIONS = {"default": {"ENGINE": "haystack.backends.simple_backend.SimpleEngine"}}
INSTALLED_APPS = [
    *oscar.INSTALLED_APPS,
    "sorl.thumbnail",
    "rest_framework",
    "recframework",
    "tests.recipes.oscar_site.store",
]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "oscar.apps.basket.middleware.BasketMiddleware",
]
_OURS = {"oscar/catalogue/detail.html": examples("oscar.md", "django")[0]}
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "OPTIONS": {
            "loaders": [
                ("django.template.loaders.locmem.Loader", _OURS),
                "django.template.loaders.app_directories.Loader",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "oscar.apps.search.context_processors.search_form",
                "oscar.core.context_processors.metadata",
            ],
        },
    }
]
