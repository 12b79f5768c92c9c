from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.forms import UserCreationForm
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

import recframework as recs
from shop_demo.shop.models import Order
from shop_demo.shop.views.opinions import is_unfollowed


@never_cache
def you(request: HttpRequest) -> HttpResponse:
    orders = Order.objects.none()
    if request.user.is_authenticated:
        orders = Order.objects.filter(customer=request.user).order_by("-placed_at")
    history = recs.export_person(request)["interactions"]
    context = {
        "searches": list(dict.fromkeys(e["query"] for e in reversed(history) if e["query"]))[:12],
        "is_unfollowed": is_unfollowed(request),
        "interests": recs.interests(request),
        "orders": orders.prefetch_related("lines__product")[:5],
    }
    return render(request, "shop/you.html", context)


@require_POST
def forget(request: HttpRequest) -> HttpResponse:
    recs.forget(request)
    messages.success(request, "We have forgotten what we learned about you.")
    return redirect("you")


def sign_up(request: HttpRequest) -> HttpResponse:
    form: UserCreationForm = UserCreationForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        login(request, form.save())  # what they browsed so far joins the new account
        wanted = request.GET.get("next", "")
        is_ours = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, None)
        return HttpResponseRedirect(wanted) if is_ours else redirect("home")
    return render(request, "shop/sign_up.html", {"form": form})
