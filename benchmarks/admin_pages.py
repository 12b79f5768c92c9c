"""Time the admin's list pages over simulated tables, at a hundredth of the size and then in full.

    python benchmarks/admin_pages.py [--items 100000] [--interactions 5000000]

It uses a temporary SQLite file, and the best of three requests to a warm process. Exit status 1
means that a page took a second of CPU, or that its number of queries grew with the tables.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import django
from django.conf import settings
from django.core.management import call_command
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

MOST_SECONDS = 1
LISTS = "overview item visitor interaction placement strategy rule extractor run evaluation"
PAGES = [
    *(f"{name}/" for name in LISTS.split()),
    *("dailycount/", "item/?q=product+77", "item/?available__exact=0", "item/?p=9"),
    *("visitor/?q=77", "visitor/?opted_out__exact=1", "interaction/?visitor=1"),
    *("visitor/1/change/", "item/1/delete/", "rule/add/"),
]


def insert(model, first: int, last: int, **columns: str) -> None:
    """A row for each `i` after `first`. Other columns get their defaults."""
    rest = [f for f in model._meta.concrete_fields if f.column not in {*columns, "id"}]
    names = ", ".join(f'"{name}"' for name in [*columns, *(field.column for field in rest)])
    values = ", ".join([*(sql.replace("%", "%%") for sql in columns.values()), *["%s"] * len(rest)])
    count = f"n(i) AS (SELECT {first + 1} UNION ALL SELECT i + 1 FROM n WHERE i < {last})"
    table = model._meta.db_table
    with connection.cursor() as cursor:
        cursor.execute(
            f"WITH RECURSIVE {count} INSERT INTO {table} ({names}) SELECT {values} FROM n",
            [field.get_db_prep_save(field.get_default(), connection) for field in rest],
        )


def grow(items: int, interactions: int) -> None:
    from recframework.models import Attribute, Interaction, Item, Visitor

    people, now = interactions // 25, timezone.now().strftime("'%Y-%m-%d'")
    names = {"digest": "i", "key": "i"}
    with connection.constraint_checks_disabled(), transaction.atomic():
        product = {"ref_digest": "i", "object_id": "i", "title": "'Product ' || i"}
        insert(Item, Item.objects.count(), items, **names, **product)
        insert(Visitor, Visitor.objects.count(), people, kind="'imported'", **names)
        value = {"item_id": "(i + 4) / 5", "name": "'attribute ' || (i % 5)", "value": "i % 97"}
        insert(Attribute, Attribute.objects.count(), 5 * items, **value)
        insert(
            Interaction,
            Interaction.objects.count(),
            interactions,
            visitor_id=f"1 + i / 5 % {people}",
            # The first product is a best seller, with a fifth of all rows.
            item_id=f"CASE WHEN i % 5 THEN 1 + i % {items} ELSE 1 END",
            kind="CASE WHEN i % 4 THEN 'view' ELSE 'purchase' END",
            at=f"datetime({now}, (i - {interactions}) || ' seconds')",
        )


def measure(client: Client, page: str) -> tuple[float, float, int]:
    """Seconds of CPU, seconds on the clock, and queries."""
    tries = []
    for _ in range(3):
        cpu, clock = time.process_time(), time.perf_counter()
        with CaptureQueriesContext(connection) as queries:
            status = client.get(f"/admin/recframework/{page}").status_code
        assert status == 200, (page, status)
        tries.append((time.process_time() - cpu, time.perf_counter() - clock, len(queries)))
    return min(tries)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--interactions", type=int, default=5_000_000)
    size = parser.parse_args()
    sys.path.insert(0, str(Path(__file__).parent.parent))
    from tests import settings as site

    with tempfile.TemporaryDirectory() as folder:
        database = {"ENGINE": "django.db.backends.sqlite3", "NAME": Path(folder, "db.sqlite3")}
        own = {name: value for name, value in vars(site).items() if name.isupper()}
        settings.configure(**own | {"DATABASES": {"default": database}, "ALLOWED_HOSTS": ["*"]})
        django.setup()
        from django.contrib.auth.models import User

        call_command("migrate", verbosity=0, skip_checks=True)
        client = Client()
        client.force_login(User.objects.create_superuser("admin"))
        grow(max(size.items // 100, 1000), max(size.interactions // 100, 5000))
        small = {page: measure(client, page) for page in PAGES}
        grow(size.items, size.interactions)
        large = {page: measure(client, page) for page in PAGES}

    print(f"{size.items:,} items, {size.interactions:,} interactions")
    print(f"{'page':30}{'CPU ms':>8}{'clock ms':>10}{'queries':>9}{'when small':>12}")
    for page, (cpu, clock, queries) in large.items():
        print(f"{page:30}{cpu * 1000:8.0f}{clock * 1000:10.0f}{queries:9}{small[page][2]:12}")
    return any(cpu >= MOST_SECONDS or n > small[page][2] for page, (cpu, _, n) in large.items())


if __name__ == "__main__":
    sys.exit(main())
