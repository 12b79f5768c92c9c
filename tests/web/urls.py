from django.conf import settings
from django.contrib import admin
from django.http import HttpResponse
from django.template import engines
from django.urls import include, path
from django.utils.module_loading import import_string
from django.views.decorators.cache import cache_page

from tests.host.models import Product

PAGE = """{% load recframework %}<!doctype html><html lang="en"><title>Shop</title>
<meta name="viewport" content="width=device-width"><link rel="icon" href="data:,">"""


def product_page(request, pk):
    """Shows the template that the test put in `settings.PAGE`."""
    template = engines["django"].from_string(PAGE + settings.PAGE)
    return HttpResponse(template.render({"product": Product.objects.get(pk=pk)}, request))


def strict_page(request, pk):
    """Under the middleware that the test names, which a live server would not load."""
    middleware = import_string(settings.POLICY_MIDDLEWARE)
    return middleware(lambda request: product_page(request, pk))(request)


urlpatterns = [
    path("admin/", admin.site.urls),
    path("strict/<int:pk>/", strict_page),
    path("recs/", include("recframework.urls")),
    path("products/<int:pk>/", product_page),
    path("cached/<int:pk>/", cache_page(60)(product_page)),
]
