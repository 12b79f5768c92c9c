from typing import Any

from django.http import HttpRequest

from shop_demo.showroom.models import Showroom


def showroom(request: HttpRequest) -> dict[str, Any]:
    return {"showroom": Showroom.objects.first}
