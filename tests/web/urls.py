from django.conf import settings
from django.http import HttpResponse
from django.template import engines
from django.urls import include, path
from django.views.decorators.cache import cache_page

from tests.host.models import Product

PAGE = """{% load recframework %}<!doctype html><html lang="en"><title>Shop</title>
<meta name="viewport" content="width=device-width"><link rel="icon" href="data:,">"""


def product_page(request, pk):
    """Shows the template that the test put in `settings.PAGE`."""
    template = engines["django"].from_string(PAGE + settings.PAGE)
    return HttpResponse(template.render({"product": Product.objects.get(pk=pk)}, request))


urlpatterns = [
    path("recs/", include("recframework.urls")),
    path("products/<int:pk>/", product_page),
    path("cached/<int:pk>/", cache_page(60)(product_page)),
]
