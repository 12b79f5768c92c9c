from typing import Any

from django.http import HttpRequest

from shop_demo.shop.cart import Cart
from shop_demo.shop.models import Department


def navigation(request: HttpRequest) -> dict[str, Any]:
    return {"departments": Department.objects.all(), "cart": Cart(request)}
