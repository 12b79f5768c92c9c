"""MariaDB has no indexes on expressions, so it never made these constraints."""

from django.db import migrations, models

UNIQUE = {
    "blob": ("recs_blob_once", ("run", "name", "piece")),
    "dailycount": ("recs_daily_count_once", ("day", "placement", "strategy")),
    "learning": ("recs_learning_once", ("strategy", "purpose")),
    "part": ("recs_part_once", ("hybrid", "strategy")),
    "recommendation": ("recs_list_once", ("list_set", "subject")),
}


def keep_the_first_of_each(apps, schema_editor):
    """Every later count went to all the copies of a row, so the first has the whole figure."""
    if schema_editor.connection.features.supports_expression_indexes:
        return
    for model, (_, fields) in UNIQUE.items():
        rows = apps.get_model("recframework", model).objects.using(schema_editor.connection.alias)
        seen, copies = set(), []
        for pk, *key in rows.order_by("pk").values_list("pk", *fields).iterator():
            if tuple(key) in seen:
                copies.append(pk)
            seen.add(tuple(key))
        for start in range(0, len(copies), 900):
            rows.filter(pk__in=copies[start : start + 900]).delete()


class Migration(migrations.Migration):
    dependencies = [("recframework", "0010_refreshes")]

    operations = [
        *(migrations.RemoveConstraint(model, name) for model, (name, _) in UNIQUE.items()),
        migrations.RunPython(keep_the_first_of_each, migrations.RunPython.noop),
        *(
            migrations.AddConstraint(model, models.UniqueConstraint(fields=fields, name=name))
            for model, (name, fields) in UNIQUE.items()
        ),
    ]
