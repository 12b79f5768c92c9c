"""Pages that only a demo should have: logins without a password, and other people's lists."""

from django.contrib.auth import login, logout
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

import recframework as recs
from shop_demo.shop.models import Product
from shop_demo.showroom.comparison import COLUMNS
from shop_demo.showroom.models import Persona


def shoppers(request: HttpRequest) -> HttpResponse:
    return render(request, "showroom/shoppers.html", {"personas": Persona.objects.all()})


@require_POST
def become(request: HttpRequest, slug: str) -> HttpResponse:
    switch(request, account_of(get_object_or_404(Persona, slug=slug)))
    return redirect("home")


@require_POST
def become_merchandiser(request: HttpRequest) -> HttpResponse:
    switch(request, get_object_or_404(User, username="admin"))
    return redirect("admin:app_list", "recframework")


def compare(request: HttpRequest) -> HttpResponse:
    personas = Persona.objects.all()
    persona = (
        personas.filter(slug=request.GET.get("shopper")).first()
        or personas.filter(accounts=request.user.pk).first()
        or personas[0]
    )
    shopper = account_of(persona)
    columns = [
        (heading, about, recs.recommend(f"compare-{strategy}", user=shopper, n=6))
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
    """The first of its accounts that nobody has asked us to forget."""
    accounts = persona.accounts.order_by("pk")
    return next((account for account in accounts if recs.interests(account)), accounts[0])


def switch(request: HttpRequest, user: User) -> None:
    logout(request)  # or what the visitor has browsed would join this account
    login(request, user)
