from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('recframework', '0004_released_history'),
    ]

    operations = [
        migrations.AddField(
            model_name='item',
            name='translations',
            field=models.JSONField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name='placement',
            name='top_up',
            field=models.BooleanField(default=True, help_text='Untick to use a fallback only when there is nothing else to show.', verbose_name='top up a short list'),
        ),
        migrations.AddField(
            model_name='rule',
            name='page_attribute',
            field=models.CharField(blank=True, max_length=255, verbose_name='on the pages of products whose'),
        ),
        migrations.AddField(
            model_name='rule',
            name='page_value',
            field=models.CharField(blank=True, help_text='Such as category and Cameras. In a cart, one such product is enough.', max_length=255, verbose_name='is'),
        ),
        migrations.AlterField(
            model_name='placement',
            name='goal',
            field=models.CharField(choices=[('alike', 'Alike'), ('bought-together', 'Bought together'), ('viewed-together', 'Viewed together'), ('personal', 'Personal'), ('popular', 'Popular'), ('audience', 'Audience'), ('buy-again', 'Buy again'), ('recently-viewed', 'Recently viewed')], max_length=20, verbose_name='goal'),
        ),
        migrations.AlterField(
            model_name='rule',
            name='action',
            field=models.CharField(choices=[('pin', 'Pin at a position'), ('show', 'Show products with this value first'), ('block', 'Block'), ('boost', 'Boost'), ('bury', 'Bury'), ('same', 'Only the same value as the product on the page'), ('different', 'Only a different value from the product on the page'), ('range', 'Only a number near that of the product on the page')], max_length=9, verbose_name='action'),
        ),
        migrations.AlterField(
            model_name='strategy',
            name='goal',
            field=models.CharField(blank=True, choices=[('alike', 'Alike'), ('bought-together', 'Bought together'), ('viewed-together', 'Viewed together'), ('personal', 'Personal'), ('popular', 'Popular'), ('audience', 'Audience'), ('buy-again', 'Buy again'), ('recently-viewed', 'Recently viewed')], help_text='Leave empty to follow the goal of the placement that uses it.', max_length=20, verbose_name='goal'),
        ),
    ]
