"""The shop's `recommendations.py`, unregistered, and short ways to fill it."""

from django.contrib.auth import get_user_model

import recframework as recs
from tests.host.models import Customer, Order, OrderLine, Product


class Products(recs.Catalog):
    title = "name"
    text = ["description"]
    attributes = ["brand__name", "categories__name", "price"]
    image = "photo"
    price = "price"

    def visible(self, queryset, request):
        return queryset.filter(in_stock=True)


class Purchases(recs.Source):
    kind = "purchase"
    item, user, basket, timestamp = "product", "order__customer", "order", "order__placed_at"
    guest, amount = "order__email", "total"

    def queryset(self):
        return super().queryset().exclude(order__status="cancelled")


def product(name, **fields):
    return Product.objects.create(name=name, **fields)


def user(name, **fields):
    return get_user_model().objects.create(username=name, **fields)


def order(customer, *products, **fields):
    placed = Order.objects.create(customer=customer, **fields)
    for each in products:
        OrderLine.objects.create(order=placed, product=each, sku=each.sku)
    return placed


class Customers(recs.People):
    user, email = "login", "email"


class Till(recs.Source):
    item, basket, amount = "product", "receipt", "total"


def customer(name, **fields):
    return Customer.objects.create(name=name, **fields)
