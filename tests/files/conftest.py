import io

import pytest
from django.core.management import call_command

from recframework.models import Interaction, Item, Visitor

SHOPIFY = "Name,Email,Financial Status,Paid at,Cancelled at,Lineitem sku"
SHOPIFY_ORDERS = [
    "#1,a@example.com,paid,2025-03-02 09:00:00 -0500,,TRAY",
    "#1,a@example.com,,,,MAT",
    "#2,b@example.com,refunded,2025-03-03 09:00:00 -0500,2025-03-04 09:00:00 -0500,TRAY",
    "#2,b@example.com,,,,JUG",
    "#2,b@example.com,,,,MAT",
]
AS_ORDERS = ["item=Lineitem sku", "user=Email", "basket=Name", "timestamp=Paid at"]


def run(*arguments):
    output = io.StringIO()
    call_command(*map(str, arguments), stdout=output, stderr=io.StringIO())
    return output.getvalue()


@pytest.fixture
def load(db, tmp_path):
    """`load("items", "item,title\\nA,Teapot", "--dry-run")` gives what the command printed."""

    def load(what, content, *options, name="file.csv"):
        if content is not None:
            (tmp_path / name).write_bytes(
                content if isinstance(content, bytes) else content.encode()
            )
        return run("recs_import", what, tmp_path / name, *options)

    return load


def items():
    return {
        item.key: {"title": item.title, "available": item.available and not item.retired}
        | ({"description": item.description} if item.description else {})
        | attributes(item)
        for item in Item.objects.counted()
    }


def attributes(item):
    found = {}
    for row in item.attributes.order_by("pk"):
        if row.kind == "category":
            found.setdefault(row.name, []).append(row.value)
        else:
            found[row.name] = row.value if row.kind == "text" else row.number
    return found


def events(*fields):
    fields = fields or ("visitor__key", "item__key", "kind", "at", "value", "basket")
    return sorted(Interaction.objects.counted().values_list(*fields), key=repr)


def wipe():
    Item.objects.all().delete()
    Interaction.objects.all().delete()
    Visitor.objects.all().delete()


def columns(pairs):
    return [f"--column={pair}" for pair in pairs]


def products(load, listed, *options):
    content = "\n".join(["item,sku", *listed.split()])
    return load("items", content, *columns(["item=item", "item=sku"]), *options)
