from django.db import migrations
from django.db.models import Count

OWN_ORIGINS = ("", "browser", "import")


def carry_over(apps, schema_editor):
    alias = schema_editor.connection.alias
    reports = apps.get_model("recframework", "Interaction").reports.using(alias)
    sizes = apps.get_model("recframework", "TableSize").objects.using(alias)
    synced = reports.exclude(origin__in=OWN_ORIGINS)
    # Erased orders are known by their Source's label.
    for label, size in synced.values_list("origin").annotate(Count("pk")).order_by():
        sizes.get_or_create(name=label, defaults={"size": size})
    browsers = apps.get_model("recframework", "Visitor").objects.using(alias).filter(kind="anonymous")
    reports.filter(origin="", visitor__in=browsers).update(origin="browser")
    # A guest's order keeps its credit in What sells.
    ordered = reports.filter(origin="browser").exclude(basket="")
    for pk, item, kind, basket in list(ordered.values_list("pk", "item", "kind", "basket")):
        if row := synced.filter(basket=basket, item=item, kind=kind).first():
            reports.filter(pk=pk).update(same_as=row.digest)


def carry_back(apps, schema_editor):
    reports = apps.get_model("recframework", "Interaction").reports.using(schema_editor.connection.alias)
    reports.filter(origin="browser").update(origin="")


class Migration(migrations.Migration):

    dependencies = [
        ('recframework', '0003_one_history'),
    ]

    operations = [
        migrations.RunPython(carry_over, carry_back),
    ]
