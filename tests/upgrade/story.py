"""One site's life. `fill` runs on the release, so it uses only what the release has."""

import json
import sys
from datetime import date, timedelta
from pathlib import Path
from types import SimpleNamespace

import django
from django.conf import settings

from tests import settings as base

STEP, HOME = sys.argv[1:]
LAST = STEP == "rotate and rename"
options = {name: value for name, value in vars(base).items() if name.isupper()}
settings.configure(**options | {"SECRET_KEY": "new" if LAST else "old"})
django.setup()

from django.contrib.auth.models import AnonymousUser, User  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.test import RequestFactory  # noqa: E402
from django.utils import timezone  # noqa: E402

import recframework as recs  # noqa: E402
from recframework.ingest import live  # noqa: E402
from recframework.models import Click, Interaction, Item, Part, Placement, Rule, Visitor  # noqa: E402
from recframework.sales import counting, tokens  # noqa: E402
from recframework.sales.report import totals  # noqa: E402
from tests.host.models import Order, OrderLine, Product, Review  # noqa: E402

assert Path(recs.__file__).is_relative_to(HOME), recs.__file__
KEPT = Path("kept.json")
CONFIGURATION = "configuration.json"
UNEDITED = ("audience", "also-bought", "cart")  # defaults that the upgrade improves


@recs.register("host.Product")
class Products(recs.Catalog):
    title, key = "name", "sku"

    def visible(self, queryset, request):
        return queryset


@recs.register("host.Review")
class Ratings(recs.Source):
    kind = "rating"
    item, user, value = "product", "author", "stars"


lines = {"item": "product", "user": "order__customer", "guest": "order__email", "basket": "order"}
lines |= {"timestamp": "order__placed_at", "amount": "total"}
recs.register("host.OrderLine")(type("Sales" if LAST else "Purchases", (recs.Source,), lines))
live.connect()


def manage(*arguments):
    call_command(*arguments, verbosity=0)


def browser(name, user=None):
    request = RequestFactory().get("/")
    request.user = user or AnonymousUser()
    request.session = SimpleNamespace(session_key=name * 8, keys=list)
    return request


def order(customer, *products, email="", days_ago=0):
    at = timezone.now() - timedelta(days=days_ago)
    placed = Order.objects.create(customer=customer, email=email, placed_at=at)
    for product in products:
        OrderLine.objects.create(order=placed, product=product)
    return placed


def click(request, product):
    token = tokens.issue("cart", "also-bought", f"host.product:{product.pk}")
    counting.count(request, "", [], [token])


def fill():
    call_command("migrate", run_syncdb=True, verbosity=0)
    pot, cup, jug, banned = (
        Product.objects.create(name=name, sku=name.upper()) for name in ("Pot", "Cup", "Jug", "Ban")
    )
    ann, bob, cat, dan, eve = (
        User.objects.create(username=name, email=f"{name}@example.com")
        for name in ("ann", "bob", "cat", "dan", "eve")
    )
    click(browser("ann", ann), cup)
    for buyer in (ann, bob, cat, dan, eve):
        order(buyer, pot, cup, banned, email=f"billing-{buyer.username}@example.com")
        Review.objects.create(product=jug, author=buyer, stars=4)
    recs.track(ann, None, "search", query="teapot")
    recs.track(ann, jug, "purchase", basket="till-1", amount=3, at=date(2024, 5, 1))
    for name in ("guest", "gone", "shy"):
        order(None, pot, jug, email=f"{name}@example.com", days_ago=9)
    order(None, pot, cup)
    click(buyer := browser("buyer"), jug)
    recs.track(buyer, jug, "purchase", basket=order(None, jug, email="typed@example.com"))
    recs.track(browser("looker"), pot, "view")
    recs.opt_out(browser("hider"))
    Path("events.csv").write_text("user,item,timestamp\n42,POT,2024-01-01\n43,CUP,2024-01-01")
    manage("recs_import", "interactions", "events.csv")
    Rule.objects.create(name="never", action="block", target=Item.objects.get(key="BAN"))
    Part.objects.filter(hybrid__name="for-you", strategy__name="content").update(weight=2)
    Placement.objects.filter(name="trending").update(heading="Hot")
    Placement.objects.filter(name="others-also-viewed").delete()
    manage("recs_build")
    recs.opt_out(bob)
    recs.forget(cat)
    dan.delete()
    recs.forget(43)
    recs.forget(email="gone@example.com")
    manage("recs_build")
    manage("recs_config", "dump", CONFIGURATION)
    KEPT.write_text(json.dumps(held := holdings()))
    assert held["revenue"] == 20, held
    assert not any(held["people"][name]["interactions"] for name in ("cat", "gone", "43"))


def holdings():
    people = {user.username: {"who": user} for user in User.objects.all()}
    people |= {name: {"who": browser(name)} for name in ("buyer", "looker", "hider")}
    people |= {key: {"who": key} for key in ("42", "43")}
    guests = ("guest", "gone", "shy", "typed", "billing-dan")
    people |= {name: {"email": f"{name}@example.com"} for name in guests}
    exports = {name: recs.export_person(**who) for name, who in people.items()}
    for export in exports.values():
        assert not export.pop("retracted", None)
        export["interactions"].sort(key=str)
    exports["buyer"]["interactions"][0].pop("amount")  # which it now has from its order
    manage("recs_config", "dump", "now.json")
    return {
        "people": exports,
        "visitors": Visitor.objects.count(),
        "orders of nobody": Interaction.objects.filter(visitor=None).count(),
        "clicks": Click.objects.count(),
        "revenue": sum(row.revenue for row in totals(date(2000, 1, 1), date(2200, 1, 1))),
        "configuration": json.loads(Path("now.json").read_text()),
    }


def require_whole():
    kept, now = json.loads(KEPT.read_text()), holdings()
    for name, person in kept.pop("people").items():
        own = {part: held for part, held in now["people"][name].items() if held or part in person}
        assert own == person, (name, person, own)
    before, after = kept.pop("configuration"), now["configuration"]
    for section in before.keys() - {"format"}:
        entries = {entry["name"]: entry for entry in after[section]}
        for entry in (entry for entry in before[section] if entry["name"] not in UNEDITED):
            assert entry.items() <= entries[entry["name"]].items(), (entry, entries[entry["name"]])
    assert not Placement.objects.filter(name="others-also-viewed").exists()
    for name, held in kept.items():
        assert now[name] == held, (name, held, now[name])


def upgrade():
    manage("migrate")
    require_whole()
    manage("recs_import", "interactions", "events.csv")
    for _ in range(2):
        manage("recs_build")
        require_whole()
    pot = Product.objects.get(name="Pot")
    titles = [result.title for result in recs.recommend("others-also-bought", item=pot)]
    assert sorted(titles) == ["Cup", "Jug"], titles
    assert not recs.track(browser("hider"), pot, "view")
    assert not recs.track(User.objects.get(username="bob"), pot, "view")
    Placement.objects.update(heading="")
    manage("recs_config", "load", CONFIGURATION)
    require_whole()


fill() if STEP == "fill" else upgrade()
