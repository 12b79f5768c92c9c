"""The demo site: `shop` is an ordinary shop to copy from, `showroom` is what only a demo has."""

import os

if os.environ.get("DEMO_BROKER_URL"):
    from shop_demo.celery import app as celery_app  # noqa: F401
