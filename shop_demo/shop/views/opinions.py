"""What shoppers say of products. Wishes and reviews need no `track`: their tables are Sources."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

import recframework as recs
from shop_demo.shop.forms import ReviewForm
from shop_demo.shop.models import Product, Review, Wish

# A form cannot be sent again after logging in, so there is no page to come back to.
account_required = login_required(redirect_field_name=None)


@login_required
def wish_list(request: HttpRequest) -> HttpResponse:
    wishes = Wish.objects.filter(owner=request.user.pk).select_related("product")
    return render(request, "shop/wish_list.html", {"wishes": wishes.order_by("-saved_at")})


@require_POST
@account_required
def wish(request: HttpRequest, pk: int) -> HttpResponse:
    product = get_object_or_404(Product, pk=pk)
    if "remove" in request.POST:
        Wish.objects.filter(product=product, owner=request.user.pk).delete()
        messages.success(request, f"{product} is off your wish list.")
        return redirect("wish-list")
    Wish.objects.get_or_create(product=product, owner=request.user)
    messages.success(request, f"{product} is on your wish list.")
    return redirect(product)


@require_POST
@account_required
def rate(request: HttpRequest, pk: int) -> HttpResponse:
    product = get_object_or_404(Product, pk=pk)
    form = ReviewForm(request.POST)
    if form.is_valid():
        verdict = {"stars": form.cleaned_data["stars"], "written_at": timezone.now()}
        Review.objects.update_or_create(product=product, author=request.user, defaults=verdict)
        messages.success(request, "Thank you for your rating.")
    else:
        messages.error(request, "Choose from one to five stars.")
    return redirect(product)


@require_POST
def dismiss(request: HttpRequest, pk: int) -> HttpResponse:
    product = get_object_or_404(Product, pk=pk)
    if is_unfollowed(request):
        messages.error(request, "Your browser asks not to be followed, so we cannot remember that.")
    elif recs.track(request, product, "dislike"):
        messages.success(request, f"We will leave {product} out of “For you”.")
    else:
        messages.error(request, "We keep no record of what you do, so we cannot remember that.")
    return redirect("home")


def is_unfollowed(request: HttpRequest) -> bool:
    return request.headers.get("Sec-GPC") == "1"
