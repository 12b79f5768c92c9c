import django.db.models.deletion
import django.db.models.manager
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('recframework', '0002_live_ranking'),
    ]

    operations = [
        migrations.RenameModel('Census', 'TableSize'),
        migrations.RenameField('tablesize', 'catalog', 'name'),
        migrations.AlterField('tablesize', 'name', models.CharField(max_length=200, unique=True)),
        migrations.AddField('tablesize', 'retracted', models.PositiveBigIntegerField(default=0)),
        migrations.AddField('tablesize', 'found', models.PositiveBigIntegerField(default=0)),
        migrations.AddField('tablesize', 'meant', models.BooleanField(default=False)),
        migrations.AlterModelManagers(
            name='interaction',
            managers=[
                ('reports', django.db.models.manager.Manager()),
            ],
        ),
        migrations.AddField(
            model_name='control',
            name='hash_key',
            field=models.CharField(blank=True, editable=False, max_length=64),
        ),
        migrations.AddField(
            model_name='interaction',
            name='record',
            field=models.CharField(editable=False, max_length=255, null=True),
        ),
        migrations.AddField(
            model_name='interaction',
            name='same_as',
            field=models.BigIntegerField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name='interaction',
            name='synced_at',
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name='visitor',
            name='since',
            field=models.DateTimeField(default=django.utils.timezone.now, editable=False, null=True),
        ),
        migrations.AlterField(
            model_name='visitor',
            name='kind',
            field=models.CharField(choices=[('user', 'account'), ('customer', 'customer'), ('imported', 'imported'), ('guest', 'guest'), ('anonymous', 'anonymous'), ('session', 'imported session')], max_length=9, verbose_name='kind'),
        ),
        migrations.AddIndex(
            model_name='interaction',
            index=models.Index(fields=['visitor', 'at'], name='recs_event_by_person'),
        ),
        migrations.AddIndex(
            model_name='interaction',
            index=models.Index(fields=['basket'], name='recs_event_by_basket'),
        ),
        migrations.AddIndex(
            model_name='interaction',
            index=models.Index(fields=['record'], name='recs_event_by_record'),
        ),
        # Last: MariaDB needs an index on a foreign key at all times.
        migrations.AlterField(
            model_name='interaction',
            name='visitor',
            field=models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='interactions', to='recframework.visitor'),
        ),
    ]
