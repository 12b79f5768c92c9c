import io

import pytest
from django.core.management import call_command

from recframework.models import Interaction, Item, Visitor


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
