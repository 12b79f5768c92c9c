"""One call of ours and one of its baseline in turn, so that both meet the same machine."""

import random
import time
from collections.abc import Callable
from functools import partial
from statistics import median, quantiles
from typing import Any

import psutil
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
from recframework.hosts.identity import person_digest
from recframework.hosts.products import item_ref
from recframework.models import Attribute, Interaction, Item, Placement, Problem, Visitor
from shop_demo.shop.models import OrderLine, Product

PLACEMENT, N, FRESH_VIEWS, RANKED, RULES = "others-also-bought", 8, 5, 200, 200

Case = tuple[Callable[[], Any], Callable[[], Any]]  # ours, and the baseline


def measure(name: str, calls: int) -> dict[str, float]:
    """Milliseconds. The events that a case records are removed, so that rows stay independent."""
    last = Interaction.objects.latest("pk").pk
    cases = [CASES[name](product, user) for product, user in visits(calls + 1)]
    ours, baseline = cases.pop()
    baseline()
    figures: dict[str, float] = {"selects": selects(ours)}
    times = [[timed(call) for call in case] for case in cases]
    for side, values in zip(("ours", "baseline"), zip(*times, strict=True), strict=True):
        figures |= {side: median(values), f"{side}_p95": quantiles(values, n=20)[-1]}
    Interaction.objects.filter(pk__gt=last).delete()
    Placement.objects.filter(name="ruled").delete()
    assert not Problem.objects.exists(), "A call failed softly, so its time means nothing."
    return figures


def mailing(people: int) -> dict[str, float]:
    """Milliseconds for each person, with reasons worded as a mail would have them."""
    users = User.objects.filter(pk__in=[user.pk for _, user in visits(people)]).order_by("pk")

    def read(lists: Any) -> None:
        assert all([result.reason for result in results] for results in lists)

    def ours() -> None:
        read(results for _, results in recs.recommend_many("for-you", users.all(), n=N))

    def loop() -> None:
        read(recs.recommend("for-you", user=user, n=N) for user in users.all())

    times = zip(*([timed(ours), timed(loop)] for _ in range(3)), strict=True)
    return dict(zip(("ours", "baseline"), (median(own) / people for own in times), strict=True))


def selects(call: Callable[[], Any]) -> int:
    with CaptureQueriesContext(connection) as queries:
        call()
    return sum(query["sql"].lstrip().startswith("SELECT") for query in queries)


def held_megabytes(calls: int) -> dict[str, float]:
    """What a web process has grown by, NumPy included, once it has served every placement."""
    process, shoppers = psutil.Process(), visits(calls)
    before = process.memory_info().rss
    shown = Placement.objects.exclude(goal="audience").values_list("name", flat=True)
    for product, user in shoppers:
        for name in shown:
            recs.recommend(name, item=product, user=user)
            recs.recommend(name)  # which reaches the fallbacks
        recs.rank(Product.objects.filter(category=product.category_id), user=user, n=N)
    return {"held": (process.memory_info().rss - before) / 2**20}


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


def rank(product: Product, user: User) -> Case:
    """Ours includes the fetch, as a category page's call would."""
    around = Product.objects.filter(pk__gte=product.pk - RANKED).order_by("pk")
    ids = list(around.values_list("pk", flat=True)[:RANKED])
    assert len(recs.rank(Product.objects.filter(pk__in=ids), user=user)) == len(ids)
    products = partial(Product.objects.filter, pk__in=ids)
    return lambda: recs.rank(products(), user=user), lambda: list(products())


def rules(product: Product, user: User) -> Case:
    """A copy of the placement that has boosts, buries and blocks, against the placement."""
    if not Placement.objects.filter(name="ruled").exists():
        usual = Placement.objects.get(name=PLACEMENT)
        ruled = Placement.objects.create(name="ruled", goal=usual.goal, strategy=usual.strategy)
        for row in usual.fallbacks.all():
            ruled.fallbacks.create(strategy=row.strategy, position=row.position)
        values = Attribute.objects.values("name", "value").annotate(n=Count("pk")).order_by("-n")
        named = [{"attribute": v["name"], "value": v["value"]} for v in values[: RULES // 2]]
        named += [{"target": item} for item in Item.objects.order_by("pk")[: RULES - len(named)]]
        for at, subject in enumerate(named):
            action = "block" if "target" in subject and at % 3 == 0 else ("boost", "bury")[at % 2]
            ruled.rules.create(name=f"rule {at}", action=action, **subject)
    ours = partial(recs.recommend, "ruled", item=product, n=N)
    shown(ours)
    return ours, also_bought(product)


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


CASES = {case.__name__: case for case in (item, for_you, rank, rules, self_join, tag, api, track)}
