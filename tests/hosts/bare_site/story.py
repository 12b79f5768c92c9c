"""From installing to dropping our tables. Prints what it saw, as JSON."""

import json
import logging.handlers
import shutil
import sys
from io import StringIO

import django
from django.core.management import call_command
from django.db import connections, transaction

import recframework as recs

django.setup()
seen = {"heavy at start": sorted({"scipy", "sklearn", "recframework.sdk"} & set(sys.modules))}

from recframework.ingest.sync import sync_all  # noqa: E402
from recframework.models import Interaction, Item, Visitor  # noqa: E402
from tests.hosts.bare_site.store.models import Book, Member, Sale  # noqa: E402

log = logging.handlers.BufferingHandler(1000)
logging.getLogger("recframework").addHandler(log)


def manage(*arguments):
    call_command(*arguments, stdout=StringIO())


def ours(alias):
    return [t for t in connections[alias].introspection.table_names() if "recframework" in t]


@transaction.atomic
def checkout(handle, *books):
    member = Member.objects.create(handle=handle)
    for book in books:
        Sale.objects.create(book=book, member=member, receipt=handle)
        recs.track(member, book, "purchase", basket=handle)
    return member


manage("check")
manage("migrate", "--run-syncdb")
first = Book.objects.create(title="Stars")
checkout("early", first).delete()
seen["without tables"] = {
    "books": Book.objects.count(),
    "results": list(recs.recommend("similar-items", item=first)),
    "logged": [record.getMessage() for record in log.buffer],
}
log.flush()

manage("migrate", "recframework", "--database", "recs")
seen["tables"] = {alias: bool(ours(alias)) for alias in ("default", "recs")}
second, third = (Book.objects.create(title=title) for title in ("Tides", "More stars"))
members = [checkout(handle, first, second) for handle in "ab"]
reader = checkout("c", first)
seen["purchases at commit"] = Interaction.objects.count()

shutil.copy("default.sqlite3", "replica.sqlite3")
Book.objects.create(title="Not yet replicated")
Book.objects.filter(pk=third.pk).update(title="Stars again")
manage("recs_build")
seen["items"] = sorted(Item.objects.filter(retired=False).values_list("title", flat=True))
seen["bought"] = recs.recommend("others-also-bought", item=first)[0].object == second
seen["for you"] = sorted(result.title for result in recs.recommend("for-you", user=reader))
seen["audience"] = sorted(person.user.handle for person in recs.audience(third))

with transaction.atomic():
    Member.objects.filter(handle="a").delete()
    transaction.set_rollback(True)
members[1].delete()
sync_all()  # the replica still has their sales
seen["people"] = sorted(Member.objects.get(pk=v.key).handle for v in Visitor.objects.all())
seen["logged"] = [record.getMessage() for record in log.buffer]

manage("migrate", "recframework", "zero", "--database", "recs")
seen["tables left"] = ours("recs")
print(json.dumps(seen))
