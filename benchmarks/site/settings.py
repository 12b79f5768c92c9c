import os

from shop_demo.settings import *  # noqa: F403
from shop_demo.settings import DATABASES, INSTALLED_APPS, TEMPLATES

# Ours come first, so that the widget has our template and not the demo's.
OURS = ["recframework", "rest_framework"]
INSTALLED_APPS = [app for app in INSTALLED_APPS if app not in OURS] + ["benchmarks.site"]
INSTALLED_APPS[:0] = [app for app in OURS if app not in os.environ.get("BENCH_WITHOUT", "").split()]

ROOT_URLCONF = "benchmarks.site.urls"
ALLOWED_HOSTS = ["127.0.0.1", "testserver"]
TEMPLATES[0]["OPTIONS"] = {
    "context_processors": [  # what the admin needs, without the demo's queries
        "django.template.context_processors.request",
        "django.contrib.auth.context_processors.auth",
        "django.contrib.messages.context_processors.messages",
    ]
}
DATABASES["default"]["CONN_MAX_AGE"] = None
RECFRAMEWORK = {"API_RATE": 10**9}  # counted, but all the load comes from one address
