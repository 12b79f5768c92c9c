"""One call of ours and one of its baseline in turn, so that both meet the same machine."""

import random
import time
from collections.abc import Callable
from functools import partial
from statistics import median, quantiles
from typing import Any

from django.contrib.auth.models import User
from django.db import connection
from django.db.models import Count
from django.test import RequestFactory
from django.test.utils import CaptureQueriesContext
from django.urls import resolve
from django.utils import timezone

import recframework as recs
from benchmarks.site import views
from recframework.core.keys import digest
from recframework.hosts.identity import item_ref, person_digest
from recframework.models import Interaction, Item, Problem, Visitor
from shop_demo.shop.models import OrderLine, Product

PLACEMENT, N, FRESH_VIEWS = "others-also-bought", 8, 3

Case = tuple[Callable[[], Any], Callable[[], Any]]  # ours, and the baseline


def measure(name: str, calls: int) -> dict[str, float]:
    """Milliseconds. The events that a case records are removed, so that rows stay independent."""
    last = Interaction.objects.latest("pk").pk
    cases = [CASES[name](product, user) for product, user in visits(calls + 1)]
    ours, baseline = cases.pop()
    baseline()
    with CaptureQueriesContext(connection) as queries:
        ours()
    selects = sum(query["sql"].lstrip().startswith("SELECT") for query in queries)
    figures: dict[str, float] = {"selects": selects}
    times = [[timed(call) for call in case] for case in cases]
    for side, values in zip(("ours", "baseline"), zip(*times, strict=True), strict=True):
        figures |= {side: median(values), f"{side}_p95": quantiles(values, n=20)[-1]}
    Interaction.objects.filter(pk__gt=last).delete()
    assert not Problem.objects.exists(), "A call failed softly, so its time means nothing."
    return figures


def timed(call: Callable[[], Any]) -> float:
    started = time.perf_counter()
    call()
    return (time.perf_counter() - started) * 1000


def visits(count: int) -> list[tuple[Product, User]]:
    """Products as often as they sell, each with a customer."""
    rng, last = random.Random(0), OrderLine.objects.latest("pk").pk
    lines = OrderLine.objects.filter(product__stock__gt=0).select_related("product")
    products = [lines.filter(pk__gte=rng.randrange(last)).order_by("pk")[0] for _ in range(count)]
    users = rng.sample(list(User.objects.values_list("pk", flat=True)), count)
    return [(line.product, User.objects.get(pk=u)) for line, u in zip(products, users, strict=True)]


def shown(ask: Callable[[], Any]) -> list[int]:
    ids = [result.object.pk for result in ask()]
    assert len(ids) == N, "A short list would be quicker than the baseline's."
    return ids


def also_bought(product: Product) -> Callable[[], Any]:
    return partial(recs.recommend, PLACEMENT, item=product, n=N)


def beside_fetch(ask: Callable[[], Any]) -> Case:
    ids = shown(ask)
    return ask, lambda: list(views.fetch(ids))


def item(product: Product, user: User) -> Case:
    return beside_fetch(also_bought(product))


def for_you(product: Product, user: User) -> Case:
    for result in also_bought(product)()[:FRESH_VIEWS]:
        assert recs.track(user, result.object, "view")
    return beside_fetch(partial(recs.recommend, "for-you", user=user, n=N))


def self_join(product: Product, user: User) -> Case:
    def by_hand() -> list[Product]:
        others = Product.objects.filter(lines__order__lines__product=product, stock__gt=0)
        return list(others.exclude(pk=product.pk).annotate(n=Count("lines")).order_by("-n")[:N])

    shown(also_bought(product))
    return also_bought(product), by_hand


def tag(product: Product, user: User) -> Case:
    request, ids = RequestFactory().get("/"), shown(also_bought(product))
    assert views.widget_page(request, product).content.count(b"<li ") == N
    return partial(views.widget_page, request, product), partial(views.plain_page, request, ids)


def api(product: Product, user: User) -> Case:
    path, ids = f"/recs/lists/{PLACEMENT}/", shown(also_bought(product))
    request, route = RequestFactory().get(path, {"item": product.pk, "n": N}), resolve(path)
    ask = partial(route.func, request, **route.kwargs)
    assert ask().content.count(b'"key"') == N
    return ask, partial(views.plain_json, request, ids)


def track(product: Product, user: User) -> Case:
    def ours() -> None:
        assert recs.track(user, product, "view")

    recs.track(user, product, "like")  # a returning visitor, as most are
    row = {
        "visitor": Visitor.objects.get(digest=person_digest(user)),
        "item": Item.objects.get(ref_digest=digest(item_ref(product))),
        "kind": "view",
    }
    return ours, lambda: Interaction.objects.create(**row, at=timezone.now())


CASES = {case.__name__: case for case in (item, for_you, self_join, tag, api, track)}
