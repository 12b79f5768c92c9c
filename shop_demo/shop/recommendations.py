"""All that recframework needs to know about this shop. It finds this file by its name."""

from django.db.models import QuerySet
from django.http import HttpRequest

import recframework as recs


@recs.register("shop.Product")
class Products(recs.Catalog):
    key = "sku"
    title = "name"
    text = ["description"]
    attributes = {
        "department": "category__department__name",
        "category": "category__name",
        **{name: name for name in ("kind", "brand", "colour", "artist", "genre", "language")},
        "price": "price",
    }
    image, price, added = "image", "price", "added_at"

    def visible(self, queryset: QuerySet, request: HttpRequest | None) -> QuerySet:
        return queryset.filter(stock__gt=0)


@recs.register("shop.OrderLine")
class Purchases(recs.Source):
    kind = "purchase"
    item, user, basket, timestamp = "product", "order__customer", "order", "order__placed_at"
    guest, amount = "order__email", "total"

    def queryset(self) -> QuerySet:
        return super().queryset().filter(order__cancelled=False)


@recs.register("shop.Review")
class Ratings(recs.Source):
    kind = "rating"
    item, user, value, timestamp = "product", "author", "stars", "written_at"


@recs.register("shop.Wish")
class Wishes(recs.Source):
    kind = "wishlist"
    item, user, timestamp = "product", "owner", "saved_at"
