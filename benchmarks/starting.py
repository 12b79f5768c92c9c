"""A web process, up to its first page."""

import sys

from django.apps import apps
from django.core.wsgi import get_wsgi_application
from django.test import RequestFactory

from benchmarks.site import views
from shop_demo.shop.models import Product


def first_page() -> dict[str, list[str]]:
    get_wsgi_application()
    request, products = RequestFactory().get("/"), list(Product.objects.filter(stock__gt=0)[:8])
    if apps.is_installed("recframework"):
        page = views.widget_page(request, products[0])
    else:
        page = views.plain_page(request, [product.pk for product in products])
    assert page.content.count(b"</li>") == 8
    return {"heavy": [name for name in ("numpy", "scipy", "sklearn") if name in sys.modules]}
