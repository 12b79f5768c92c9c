"""Pages that only a demo should have: logins without a password, and other people's lists."""

from django.conf import settings
from django.contrib.auth import login, logout
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

import recframework as recs
from shop_demo.shop.models import Product
from shop_demo.showroom.models import Persona
from shop_demo.showroom.placements import COLUMNS


def shoppers(request: HttpRequest) -> HttpResponse:
    return render(request, "showroom/shoppers.html", {"personas": Persona.objects.all()})


@require_POST
def become(request: HttpRequest, slug: str) -> HttpResponse:
    switch(request, account_of(get_object_or_404(Persona, slug=slug)))
    return redirect("home")


@require_POST
def become_merchandiser(request: HttpRequest) -> HttpResponse:
    switch(request, get_object_or_404(User, username="admin"))
    wanted = "experiments" in request.POST
    return redirect("admin:recframework_experiment_changelist" if wanted else "admin:index")


def compare(request: HttpRequest) -> HttpResponse:
    personas = Persona.objects.all()
    persona = (
        personas.filter(slug=request.GET.get("shopper")).first()
        or personas.filter(accounts=request.user.pk).first()
        or personas[0]
    )
    shopper = persona.accounts.filter(pk=request.user.pk or 0).first() or account_of(persona)
    columns = [
        (heading, about, recs.recommend(f"compare-{strategy}", user=shopper))
        for strategy, heading, about in COLUMNS
    ]
    context = {"personas": personas, "persona": persona, "columns": columns}
    context["interests"] = recs.interests(shopper)
    return render(request, "showroom/compare.html", context)


def launch(request: HttpRequest) -> HttpResponse:
    newest = Product.objects.filter(stock__gt=0).order_by("-added_at", "pk")[:2]
    launches = [(product, recs.audience(product, m=8)) for product in newest]
    return render(request, "showroom/launch.html", {"launches": launches})


def account_of(persona: Persona) -> User:
    """The first of a persona's accounts that nobody has asked us to forget."""
    accounts = persona.accounts.order_by("pk")
    return next((each for each in accounts if recs.interests(each)), accounts[0])


def switch(request: HttpRequest, user: User) -> None:
    """Log in as from a new browser, or what the visitor has browsed would join the account."""
    logout(request)
    request.COOKIES.pop(settings.SESSION_COOKIE_NAME, None)
    login(request, user)
