import django.core.validators
import recframework.models.validators
from django.db import migrations, models

from recframework.core.words import unaccented


def keep_within_limits(apps, schema_editor):
    """Values that made every build fail."""
    for model, field, most in (
        ("Control", "build_every", 24 * 365),
        ("Control", "learn_every", 3650),
        ("Extractor", "weight", 1e6),
        ("Facet", "weight", 1e6),
        ("Part", "weight", 1e6),
        ("Rule", "strength", 1e6),
    ):
        rows = apps.get_model("recframework", model).objects.using(schema_editor.connection.alias)
        rows.filter(**{f"{field}__gt": most}).update(**{field: most})


def fill_keywords(apps, schema_editor):
    alias = schema_editor.connection.alias
    items = apps.get_model("recframework", "Item").objects.using(alias)
    values = apps.get_model("recframework", "Attribute").objects.using(alias).filter(kind="category")
    last = 0
    while page := items.filter(pk__gt=last).order_by("pk").only("title")[:300]:
        words = {item.pk: [item.title] for item in page}
        for item, value in values.filter(item__in=words).order_by("pk").values_list("item", "value"):
            words[item].append(value)
        for item in page:
            item.keywords, last = unaccented(" ".join(words[item.pk])), item.pk
        items.bulk_update(page, ["keywords"])


class Migration(migrations.Migration):

    dependencies = [
        ('recframework', '0011_unique_on_mariadb'),
    ]

    operations = [
        migrations.AddField(
            model_name='control',
            name='removed',
            field=models.JSONField(default=list, editable=False),
        ),
        migrations.AddField(
            model_name='item',
            name='keywords',
            field=models.TextField(default='', editable=False),
        ),
        migrations.AddField(
            model_name='placement',
            name='after',
            field=models.JSONField(blank=True, default=list, help_text='Placements above it on the page. It leaves out what they show, but for pins.', verbose_name='comes after'),
        ),
        migrations.AddField(
            model_name='run',
            name='rejected',
            field=models.BooleanField(default=False),
        ),
        migrations.AlterField(
            model_name='control',
            name='build_every',
            field=models.PositiveSmallIntegerField(default=24, validators=[recframework.models.validators.is_a_number, django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(8760)], verbose_name='hours between full builds'),
        ),
        migrations.AlterField(
            model_name='control',
            name='learn_every',
            field=models.PositiveSmallIntegerField(default=7, validators=[recframework.models.validators.is_a_number, django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(3650)], verbose_name='days between learning'),
        ),
        migrations.AlterField(
            model_name='control',
            name='refresh_every',
            field=models.PositiveSmallIntegerField(default=15, help_text='A refresh takes in new orders and views, if there are any.', validators=[recframework.models.validators.is_a_number, django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(10080)], verbose_name='minutes between refreshes'),
        ),
        migrations.AlterField(
            model_name='extractor',
            name='weight',
            field=models.FloatField(default=1, help_text='How much its features count beside those of other extractors.', validators=[recframework.models.validators.is_a_number, django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(1000000)], verbose_name='weight'),
        ),
        migrations.AlterField(
            model_name='facet',
            name='weight',
            field=models.FloatField(default=1, help_text='How much it counts in making products alike. 0 ignores it.', validators=[recframework.models.validators.is_a_number, django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(1000000)], verbose_name='weight'),
        ),
        migrations.AlterField(
            model_name='part',
            name='weight',
            field=models.FloatField(default=1, help_text='Used when the hybrid does not learn, or has too little history to.', validators=[recframework.models.validators.is_a_number, django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(1000000)], verbose_name='weight'),
        ),
        migrations.AlterField(
            model_name='rule',
            name='strength',
            field=models.FloatField(default=3, help_text='With 3, a boost lifts place 9 to place 3, and burying drops 3 to 9.', validators=[recframework.models.validators.is_a_number, django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(1000000)], verbose_name='strength'),
        ),
        migrations.RunPython(keep_within_limits, migrations.RunPython.noop),
        migrations.RunPython(fill_keywords, migrations.RunPython.noop),
    ]
