from django.db import migrations

TABLES = ("recframework_blob", "recframework_recommendation")


def storing(how):
    """PostgreSQL would spend a fifth of a build on compressing packed numbers, and gain little."""

    def alter(apps, schema_editor):
        if schema_editor.connection.vendor == "postgresql":
            for table in TABLES:
                schema_editor.execute(f"ALTER TABLE {table} ALTER COLUMN data SET STORAGE {how}")

    return alter


class Migration(migrations.Migration):
    dependencies = [("recframework", "0015_imported_variants_and_refunds")]

    operations = [
        migrations.RunPython(
            storing("EXTERNAL"), storing("EXTENDED"), hints={"model_name": "recommendation"}
        ),
    ]
