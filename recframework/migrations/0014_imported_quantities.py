from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('recframework', '0013_other_keys'),
    ]

    operations = [
        migrations.AddField(
            model_name='interaction',
            name='quantity',
            field=models.FloatField(editable=False, null=True),
        ),
    ]
