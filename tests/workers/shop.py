"""A simulated shop with few strategies, so that a build takes a moment."""

import random
from datetime import timedelta

from django.core.management import call_command
from django.utils import timezone

from recframework.models import Fallback, Placement, Run, Strategy
from tests.host.models import Order, OrderLine, Product
from tests.host.shop import user

GOODS = ("teapot", "kettle", "spade", "lamp")


def fill():
    rng, now = random.Random(0), timezone.now()
    products = Product.objects.bulk_create(
        Product(name=f"{colour} {good}")
        for good in GOODS
        for colour in ("red", "blue", "green", "black", "white")
    )
    people = [user(f"shopper-{number}") for number in range(12)]
    orders = Order.objects.bulk_create(
        Order(customer=people[day % 12], placed_at=now - timedelta(days=day)) for day in range(60)
    )
    OrderLine.objects.bulk_create(
        OrderLine(order=order, product=product)
        for order in orders
        for product in rng.sample(products, 3)
    )


def show(**strategies):
    """Keep only these placements, with these strategies and nothing to fall back on."""
    chosen = {name.replace("_", "-"): strategy for name, strategy in strategies.items()}
    Fallback.objects.all().delete()
    Placement.objects.exclude(name__in=chosen).delete()
    for name, strategy in chosen.items():
        Placement.objects.filter(name=name).update(strategy=Strategy.objects.get(name=strategy))


def open_site():
    call_command("migrate", "auth", verbosity=0)
    call_command("migrate", run_syncdb=True, verbosity=0)
    fill()
    hybrid = Strategy.objects.create(name="blend", plugin="hybrid")
    hybrid.parts.create(strategy=Strategy.objects.get(name="bought-together"))
    show(similar_items="trapped", others_also_bought="blend", for_you="user-cf")
    call_command("recs_build", verbosity=0)


def age(field, **span):
    """Let time pass for the runs."""
    Run.objects.update(**{field: timezone.now() - timedelta(**span)})
