from django.db import migrations, models

# The hybrid "for-you" as version 1 made it: each part's weight, and whether it only reorders.
FOR_YOU = [
    ("content", 0.7, False),
    ("user-cf", 1, False),
    ("decision-tree", 0.15, False),
    ("ease", 0, False),
    ("bought-together", 0.5, False),
    ("bought-next", 0, False),
    ("two-steps-on", 0, False),
    ("buy-again", 0.5, False),
    ("trending", 0.1, False),
    ("price", 0, True),
    ("newest", 0, True),
    ("top-rated", 0, True),
]


def add_views_to_for_you(apps, schema_editor):
    """A site that never edited the hybrid gets the parts that a new site does."""
    strategies = apps.get_model("recframework", "Strategy").objects.using(schema_editor.connection.alias)
    hybrid = strategies.filter(name="for-you", plugin="hybrid").first()
    views = strategies.filter(name="viewed-together", plugin="viewed-together").first()
    if not (hybrid and views) or hybrid.params:
        return
    parts = hybrid.parts.order_by("position", "pk")
    if list(parts.values_list("strategy__name", "weight", "refines")) == FOR_YOU:
        parts.filter(position__gte=5).update(position=models.F("position") + 1)
        hybrid.parts.create(strategy=views, weight=0.5, position=5)


def drop_work_in_the_old_format(apps, schema_editor):
    """The next build learns again, and a run that was under way cannot be finished."""
    alias = schema_editor.connection.alias
    apps.get_model("recframework", "Learning").objects.using(alias).delete()
    runs = apps.get_model("recframework", "Run").objects.using(alias)
    runs.filter(status__in=["queued", "running"]).delete()


class Migration(migrations.Migration):

    dependencies = [
        ('recframework', '0001_initial'),
    ]

    operations = [
        migrations.AddField(
            model_name='visitor',
            name='handle',
            field=models.BigIntegerField(db_index=True, editable=False, null=True),
        ),
        migrations.AddField(
            model_name='visitor',
            name='relayed',
            field=models.BooleanField(db_default=False, default=False, editable=False),
        ),
        migrations.AlterField(
            model_name='visitor',
            name='kind',
            field=models.CharField(choices=[('user', 'account'), ('imported', 'imported'), ('guest', 'guest'), ('anonymous', 'anonymous'), ('session', 'imported session')], max_length=9, verbose_name='kind'),
        ),
        migrations.RunPython(add_views_to_for_you, migrations.RunPython.noop),
        migrations.RunPython(drop_work_in_the_old_format, drop_work_in_the_old_format),
    ]
