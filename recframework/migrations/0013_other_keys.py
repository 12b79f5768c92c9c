from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('recframework', '0012_truthful_admin'),
    ]

    operations = [
        migrations.RenameModel(old_name='FormerKey', new_name='OtherKey'),
        migrations.AddField(
            model_name='otherkey',
            name='key',
            field=models.CharField(default='', max_length=255),
        ),
        migrations.RemoveField(model_name='control', name='reloaded_at'),
        migrations.AddField(
            model_name='item',
            name='moved_at',
            field=models.DateTimeField(editable=False, null=True),
        ),
    ]
