"""Online Retail, or a simulated shop. The simulation has a shop's shape and proves only speed."""

from collections.abc import Iterable
from datetime import timedelta
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.models import Model
from django.utils import timezone

from recframework.hosts.identity import USER, Person
from recframework.ingest.sync import sync_catalogs
from recframework.models import Interaction, Item, Visitor
from shop_demo.shop.models import Category, Department, Order, OrderLine, Product
from shop_demo.showroom.seed import retail

EVENTS_PER_ITEM, EVENTS_PER_PERSON, EVENTS_PER_VISIT, ITEMS_PER_CATEGORY = 50, 10, 4, 100
ORDERS = 0.4  # the share of visits that are orders; the others are views
SYLLABLES = [consonant + vowel for consonant in "bdfklmnprstv" for vowel in "aeiou"]


def fill(source: str | int) -> None:
    call_command("migrate", run_syncdb=True, verbosity=0)
    with transaction.atomic():
        if isinstance(source, int):
            simulate(source)
        else:
            retail.load(Path(source))
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), [Order]):
            cursor.execute(statement)
        if connection.vendor == "postgresql":  # as autovacuum would have, in a shop of that age
            cursor.execute("VACUUM ANALYZE")


def simulate(events: int) -> None:
    """Long tails of items, people and words. A visit keeps mostly to one category."""
    rng = np.random.default_rng(0)
    categories = max(events // EVENTS_PER_ITEM // ITEMS_PER_CATEGORY, 1)
    people, visits = events // EVENTS_PER_PERSON, events // EVENTS_PER_VISIT
    products = create_products(rng, categories)
    users = np.array([user.pk for user in create(User(username=f"u{n}") for n in range(people))])

    visitor = rng.permutation(np.r_[:people, long_tail(rng, people, visits - people, 0.7)])
    taste = long_tail(rng, categories, people, 0.8)[visitor]
    theme = np.where(rng.random(visits) < 0.6, taste, long_tail(rng, categories, visits, 0.8))
    visit = np.r_[:visits, long_tail(rng, visits, events - visits, 0.3)]
    visit = np.sort(rng.permutation(visits)[visit])
    shelf = np.where(rng.random(events) < 0.8, theme[visit], theme[rng.permutation(visit)])
    item = products[shelf * ITEMS_PER_CATEGORY + long_tail(rng, ITEMS_PER_CATEGORY, events, 0.8)]
    now, adapt = timezone.now(), connection.ops.adapt_datetimefield_value
    at = [adapt(now - timedelta(days=365 * (1 - n / visits))) for n in range(visits)]
    user, ordered = users[visitor].tolist(), rng.random(visits) < ORDERS

    orders = ((n + 1, user[n], at[n], "", False) for n in np.flatnonzero(ordered).tolist())
    insert(Order, "id, customer_id, placed_at, email, cancelled", orders)
    lines, views = (np.c_[visit, item][ordered[visit] == which].tolist() for which in (True, False))
    insert(OrderLine, "order_id, product_id, quantity, total", ((n + 1, p, 1, 9) for n, p in lines))

    # Views go where `recs.track` would have put them.
    sync_catalogs()
    persons = (Person(USER, str(pk)) for pk in users)
    insert(Visitor, 'digest, kind, "key", opted_out', ((p.digest, *p, False) for p in persons))
    visitors = {int(key): pk for key, pk in Visitor.objects.values_list("key", "pk")}
    items = {int(key): pk for key, pk in Item.objects.values_list("object_id", "pk")}
    rows = (
        (visitors[user[n]], items[pk], at[n], digest, "view", "", "", Interaction.TRACKED)
        for (n, pk), digest in zip(
            views, rng.integers(2**63, size=len(views)).tolist(), strict=True
        )
    )
    insert(Interaction, "visitor_id, item_id, at, digest, kind, query, basket, origin", rows)


def create_products(rng: np.random.Generator, categories: int) -> np.ndarray:
    size = categories * ITEMS_PER_CATEGORY
    vocabulary = rng.permutation(["".join(word) for word in product(SYLLABLES, repeat=3)])[:30_000]
    words = vocabulary[long_tail(rng, len(vocabulary), size * 23, 1)].reshape(size, -1).tolist()
    department = Department.objects.create(name="Simulated", slug="simulated")
    shelves = create(
        Category(department=department, name=name, slug=name) for name in vocabulary[-categories:]
    )
    brands, prices = long_tail(rng, size // 40, size, 0.8), rng.lognormal(3, 0.8, size)
    made = create(
        Product(
            sku=n,
            category=(shelf := shelves[n // ITEMS_PER_CATEGORY]),
            name=" ".join([*words[n][:3], shelf.name]),
            description=" ".join(words[n][3:]),
            brand=f"brand {brands[n]}",
            colour=f"colour {n % 12}",
            price=f"{prices[n]:.2f}",
            stock=int(n % 50 != 49),
            image=f"products/{n}.jpg",
        )
        for n in range(size)
    )
    return np.array([each.pk for each in made])


def long_tail(rng: np.random.Generator, choices: int, size: int, steepness: float) -> np.ndarray:
    weights = np.arange(1, choices + 1) ** -float(steepness)
    return rng.choice(choices, size, p=weights / weights.sum())


def create(objects: Iterable[Any]) -> list[Any]:
    listed = list(objects)
    return type(listed[0]).objects.bulk_create(listed, batch_size=2000)


def insert(model: type[Model], columns: str, rows: Iterable[tuple[Any, ...]]) -> None:
    into = f"{model._meta.db_table} ({columns})"
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {into} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            marks = ", ".join("%s" for _ in columns.split(","))
            cursor.executemany(f"INSERT INTO {into} VALUES ({marks})", rows)
