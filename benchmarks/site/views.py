from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render

from shop_demo.shop.models import Product


def fetch(ids: list[int]) -> QuerySet[Product]:
    return Product.objects.filter(pk__in=ids, stock__gt=0)


def plain_page(request: HttpRequest, ids: list[int]) -> HttpResponse:
    return render(request, "plain.html", {"products": fetch(ids)})


def plain_json(request: HttpRequest, ids: list[int]) -> HttpResponse:
    cards = [
        {
            "key": product.pk,
            "title": product.name,
            "url": product.get_absolute_url(),
            "image": product.image.url if product.image else "",
            "price": product.price,
        }
        for product in fetch(ids)
    ]
    return JsonResponse({"results": cards})


def widget_page(request: HttpRequest, product: Product) -> HttpResponse:
    return render(request, "widget.html", {"product": product})


def product_page(request: HttpRequest, pk: int, slug: str) -> HttpResponse:
    return widget_page(request, get_object_or_404(Product, pk=pk))
