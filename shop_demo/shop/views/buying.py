"""The cart, and a checkout that takes no payment."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

import recframework as recs
from shop_demo.shop.cart import Cart, SoldOut
from shop_demo.shop.forms import CheckoutForm, QuantityForm
from shop_demo.shop.models import Order, Product


def cart(request: HttpRequest) -> HttpResponse:
    return render(request, "shop/cart.html")


@require_POST
def add(request: HttpRequest, pk: int) -> HttpResponse:
    product = get_object_or_404(Product, pk=pk)
    put(request, product, Cart(request).quantity(product) + 1)
    recs.track(request, product, "cart")
    return redirect("cart")


@require_POST
def change(request: HttpRequest, pk: int) -> HttpResponse:
    form = QuantityForm(request.POST)
    if form.is_valid():
        put(request, get_object_or_404(Product, pk=pk), form.cleaned_data["quantity"])
    else:
        messages.error(request, "Choose a quantity from 0 to 99.")
    return redirect("cart")


def put(request: HttpRequest, product: Product, quantity: int) -> None:
    if quantity > product.stock:
        messages.error(request, f"We have only {product.stock} of {product} left.")
    Cart(request).set(product, min(quantity, product.stock))


def checkout(request: HttpRequest) -> HttpResponse:
    cart = Cart(request)
    if not cart.lines:
        is_repeated = request.method == "POST" and "order" in request.session
        return redirect("thanks" if is_repeated else "cart")
    form = CheckoutForm(
        request.POST if request.method == "POST" else None,
        instance=Order(customer_id=request.user.pk),
        initial={"email": getattr(request.user, "email", "")},
    )
    if not form.is_valid():
        return render(request, "shop/checkout.html", {"form": form})
    try:
        order = cart.check_out(form.instance)
    except SoldOut as error:
        messages.error(request, str(error))
        return redirect("cart")
    if not order.customer:
        # Order lines count by themselves, but only the request ties a guest's to this browser.
        for line in cart.lines:
            recs.track(request, line.product, "purchase", basket=order, amount=line.total)
    request.session["order"] = order.pk
    return redirect("thanks")


def thanks(request: HttpRequest) -> HttpResponse:
    order = get_object_or_404(Order, pk=request.session.get("order"))
    return render(request, "shop/thanks.html", {"order": order})
