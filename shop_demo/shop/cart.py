"""The cart lives in the session, as quantities by product id."""

from decimal import Decimal
from functools import cached_property
from uuid import uuid4

from django.db import IntegrityError, transaction
from django.db.models import F
from django.http import HttpRequest

from shop_demo.shop.models import Order, OrderLine, Product


class SoldOut(Exception):
    pass


class Cart:
    def __init__(self, request: HttpRequest) -> None:
        self.session = request.session
        self.quantities: dict[str, int] = self.session.setdefault("cart", {})

    def count(self) -> int:
        return sum(line.quantity for line in self.lines)

    def quantity(self, product: Product) -> int:
        return self.quantities.get(str(product.pk), 0)

    def set(self, product: Product, quantity: int) -> None:
        self.quantities[str(product.pk)] = quantity
        if not quantity:
            del self.quantities[str(product.pk)]
        self.session["cart id"] = str(uuid4())

    @cached_property
    def products(self) -> list[Product]:
        return list(Product.objects.filter(pk__in=self.quantities).order_by("name"))

    @cached_property
    def lines(self) -> list[OrderLine]:
        return [
            OrderLine(product=product, quantity=quantity, total=quantity * product.price)
            for product in self.products
            if (quantity := self.quantity(product))
        ]

    def total(self) -> Decimal:
        return sum((line.total for line in self.lines), Decimal(0))

    def check_out(self, order: Order) -> Order:
        """The order that holds this cart: after a double click, that of the first click."""
        order.cart = self.session.get("cart id")
        try:
            self._place(order)
        except IntegrityError:
            order = Order.objects.get(cart=order.cart)
        self.session["cart"] = {}
        return order

    @transaction.atomic
    def _place(self, order: Order) -> None:
        order.save()
        for line in self.lines:
            enough = Product.objects.filter(pk=line.product.pk, stock__gte=line.quantity)
            if not enough.update(stock=F("stock") - line.quantity):
                raise SoldOut(f"We have only {line.product.stock} of {line.product} left.")
            line.order = order
            line.save()
