import django.core.validators
import django.db.models.deletion
import django.utils.timezone
import recframework.models.control
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='Census',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('catalog', models.CharField(max_length=100, unique=True)),
                ('size', models.PositiveBigIntegerField(default=0)),
                ('small_since', models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name='Control',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('version', models.BigIntegerField(default=recframework.models.control.new_version, editable=False)),
                ('paused', models.BooleanField(default=False, editable=False, verbose_name='publishing is paused')),
                ('tracking', models.BooleanField(default=True, verbose_name='record what visitors do')),
                ('widgets', models.BooleanField(default=True, verbose_name='show recommendations')),
                ('build_every', models.PositiveSmallIntegerField(default=24, validators=[django.core.validators.MinValueValidator(1)], verbose_name='hours between full builds')),
                ('learn_every', models.PositiveSmallIntegerField(default=7, validators=[django.core.validators.MinValueValidator(1)], verbose_name='days between learning')),
                ('reloaded_at', models.DateTimeField(editable=False, null=True)),
                ('seeded', models.JSONField(default=list, editable=False)),
            ],
            options={
                'verbose_name': 'settings',
                'verbose_name_plural': 'settings',
            },
        ),
        migrations.CreateModel(
            name='Erasure',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('digest', models.BigIntegerField(unique=True)),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name='Extractor',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.SlugField(max_length=100, unique=True, verbose_name='name')),
                ('plugin', models.CharField(max_length=100, verbose_name='plugin')),
                ('params', models.JSONField(blank=True, default=dict, verbose_name='parameters')),
                ('enabled', models.BooleanField(default=True, verbose_name='enabled')),
                ('weight', models.FloatField(default=1, help_text='How much its features count beside those of other extractors.', validators=[django.core.validators.MinValueValidator(0)], verbose_name='weight')),
            ],
            options={
                'verbose_name': 'feature extractor',
                'verbose_name_plural': 'feature extractors',
                'ordering': ['name'],
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Facet',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=255, unique=True, verbose_name='attribute')),
                ('weight', models.FloatField(default=1, help_text='How much it counts in making products alike. 0 ignores it.', validators=[django.core.validators.MinValueValidator(0)], verbose_name='weight')),
                ('private', models.BooleanField(default=False, help_text='Never shown to shoppers in a reason.', verbose_name='private')),
            ],
            options={
                'verbose_name': 'attribute weight',
                'verbose_name_plural': 'attribute weights',
            },
        ),
        migrations.CreateModel(
            name='Import',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=255, verbose_name='file')),
                ('started_at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='started')),
                ('complete', models.BooleanField(default=False, verbose_name='complete')),
                ('heartbeat_at', models.DateTimeField(default=django.utils.timezone.now, null=True)),
            ],
            options={
                'verbose_name': 'import',
                'verbose_name_plural': 'imports',
            },
        ),
        migrations.CreateModel(
            name='Placement',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.SlugField(help_text='What templates call it.', max_length=100, unique=True, verbose_name='name')),
                ('goal', models.CharField(choices=[('alike', 'Alike'), ('bought-together', 'Bought together'), ('viewed-together', 'Viewed together'), ('personal', 'Personal'), ('popular', 'Popular'), ('audience', 'Audience')], max_length=20, verbose_name='goal')),
                ('heading', models.CharField(blank=True, max_length=200, verbose_name='heading')),
                ('length', models.PositiveSmallIntegerField(default=8, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(100)], verbose_name='length')),
                ('repeats', models.BooleanField(default=False, help_text='Let a personal list show what the person has already bought or rated.', verbose_name='allow repeats')),
                ('diversity', models.CharField(choices=[('off', 'Off'), ('mild', 'Mild: a few near-duplicates at most'), ('strong', 'Strong: one of each set of near-duplicates')], default='off', max_length=6, verbose_name='diversity')),
                ('cap_attribute', models.CharField(blank=True, help_text='For example the brand, so that one brand cannot fill the list.', max_length=255, verbose_name='limit by attribute')),
                ('cap', models.PositiveSmallIntegerField(default=2, help_text='Products that may share a value of that attribute.', validators=[django.core.validators.MinValueValidator(1)], verbose_name='at most')),
                ('new_every', models.PositiveSmallIntegerField(default=0, help_text='Give one place in this many to a fitting product with no sales yet. 0: none.', verbose_name='room for new products')),
            ],
            options={
                'verbose_name': 'placement',
                'verbose_name_plural': 'placements',
                'ordering': ['name'],
            },
        ),
        migrations.CreateModel(
            name='Problem',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('digest', models.BigIntegerField(editable=False, unique=True)),
                ('doing', models.TextField(verbose_name='while')),
                ('message', models.TextField(verbose_name='error')),
                ('at', models.DateTimeField(verbose_name='last seen')),
            ],
            options={
                'verbose_name': 'problem',
                'verbose_name_plural': 'problems',
                'ordering': ['-at'],
            },
        ),
        migrations.CreateModel(
            name='Receipt',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('digest', models.BigIntegerField(unique=True)),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name='Retention',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(max_length=32, unique=True, verbose_name='kind')),
                ('days', models.PositiveIntegerField(validators=[django.core.validators.MinValueValidator(1)], verbose_name='days to keep')),
            ],
            options={
                'verbose_name': 'retention period',
                'verbose_name_plural': 'retention periods',
            },
        ),
        migrations.CreateModel(
            name='Run',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('full', 'Full build'), ('partial', 'New and edited products'), ('trial', 'Trial'), ('backtest', 'Backtest')], default='full', max_length=8, verbose_name='kind')),
                ('status', models.CharField(choices=[('queued', 'Waiting'), ('running', 'Running'), ('done', 'Done'), ('failed', 'Failed'), ('cancelled', 'Cancelled')], default='queued', max_length=9, verbose_name='status')),
                ('options', models.JSONField(default=dict)),
                ('plan', models.JSONField(default=dict)),
                ('manifest', models.JSONField(default=dict)),
                ('report', models.JSONField(default=dict)),
                ('error', models.TextField(blank=True, verbose_name='error')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='asked for')),
                ('started_at', models.DateTimeField(null=True, verbose_name='started')),
                ('heartbeat_at', models.DateTimeField(null=True)),
                ('finished_at', models.DateTimeField(null=True, verbose_name='finished')),
                ('published_at', models.DateTimeField(null=True, verbose_name='published')),
            ],
            options={
                'verbose_name': 'build',
                'verbose_name_plural': 'builds',
                'ordering': ['-pk'],
            },
        ),
        migrations.CreateModel(
            name='ScannedPage',
            fields=[
                ('fingerprint', models.BigIntegerField(primary_key=True, serialize=False)),
                ('digests', models.BinaryField()),
                ('newest', models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name='Strategy',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.SlugField(max_length=100, unique=True, verbose_name='name')),
                ('plugin', models.CharField(max_length=100, verbose_name='plugin')),
                ('params', models.JSONField(blank=True, default=dict, verbose_name='parameters')),
                ('heading', models.CharField(blank=True, help_text="Replaces the placement's heading when this strategy fills in as a fallback.", max_length=200, verbose_name='heading')),
                ('goal', models.CharField(blank=True, choices=[('alike', 'Alike'), ('bought-together', 'Bought together'), ('viewed-together', 'Viewed together'), ('personal', 'Personal'), ('popular', 'Popular'), ('audience', 'Audience')], help_text='Leave empty to follow the goal of the placement that uses it.', max_length=20, verbose_name='goal')),
            ],
            options={
                'verbose_name': 'strategy',
                'verbose_name_plural': 'strategies',
                'ordering': ['name'],
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Visitor',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('digest', models.BigIntegerField(editable=False, unique=True)),
                ('kind', models.CharField(choices=[('user', 'account'), ('imported', 'imported'), ('guest', 'guest'), ('anonymous', 'anonymous')], max_length=9, verbose_name='kind')),
                ('key', models.CharField(max_length=255, verbose_name='key')),
                ('opted_out', models.BooleanField(default=False, verbose_name='opted out')),
            ],
            options={
                'verbose_name': 'person',
                'verbose_name_plural': 'people',
                'permissions': [('view_audience', 'Can view and download audiences')],
            },
        ),
        migrations.CreateModel(
            name='Overview',
            fields=[
            ],
            options={
                'verbose_name': 'overview',
                'verbose_name_plural': 'overview',
                'proxy': True,
                'default_permissions': ['view'],
                'indexes': [],
                'constraints': [],
            },
            bases=('recframework.control',),
        ),
        migrations.CreateModel(
            name='DailyCount',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('day', models.DateField(verbose_name='day')),
                ('placement', models.CharField(max_length=100, verbose_name='placement')),
                ('strategy', models.CharField(max_length=100, verbose_name='strategy')),
                ('impressions', models.PositiveBigIntegerField(default=0, verbose_name='impressions')),
                ('clicks', models.PositiveBigIntegerField(default=0, verbose_name='clicks')),
            ],
            options={
                'verbose_name': 'daily count',
                'verbose_name_plural': 'what sells',
                'constraints': [models.UniqueConstraint(models.F('day'), models.F('placement'), models.F('strategy'), name='recs_daily_count_once')],
            },
        ),
        migrations.CreateModel(
            name='Amendment',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('data', models.BinaryField()),
                ('load', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='amendments', to='recframework.import')),
            ],
        ),
        migrations.CreateModel(
            name='Item',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('digest', models.BigIntegerField(editable=False, unique=True)),
                ('ref_digest', models.BigIntegerField(db_index=True, editable=False)),
                ('catalog', models.CharField(blank=True, max_length=100, verbose_name='catalogue')),
                ('key', models.CharField(max_length=255, verbose_name='key')),
                ('object_id', models.CharField(max_length=255, verbose_name='object id')),
                ('scope', models.CharField(blank=True, max_length=255, verbose_name='scope')),
                ('title', models.TextField(blank=True, verbose_name='title')),
                ('description', models.TextField(blank=True, verbose_name='description')),
                ('url', models.TextField(blank=True, verbose_name='URL')),
                ('image', models.TextField(blank=True, verbose_name='image')),
                ('available', models.BooleanField(default=True, verbose_name='available')),
                ('retired', models.BooleanField(default=False, verbose_name='retired')),
                ('content_hash', models.BigIntegerField(default=0, editable=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='first seen')),
                ('changed_at', models.DateTimeField(db_index=True, default=django.utils.timezone.now, verbose_name='changed')),
                ('load', models.ForeignKey(db_constraint=False, editable=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='recframework.import')),
            ],
            options={
                'verbose_name': 'item',
                'verbose_name_plural': 'items',
            },
        ),
        migrations.CreateModel(
            name='Attribute',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=255, verbose_name='name')),
                ('kind', models.CharField(choices=[('category', 'category'), ('number', 'number'), ('text', 'text')], default='category', max_length=8, verbose_name='kind')),
                ('value', models.TextField(verbose_name='value')),
                ('number', models.FloatField(blank=True, null=True, verbose_name='number')),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='attributes', to='recframework.item')),
            ],
            options={
                'verbose_name': 'attribute',
                'verbose_name_plural': 'attributes',
            },
        ),
        migrations.CreateModel(
            name='Preview',
            fields=[
            ],
            options={
                'verbose_name': 'preview',
                'verbose_name_plural': 'preview',
                'proxy': True,
                'default_permissions': ['view'],
                'indexes': [],
                'constraints': [],
            },
            bases=('recframework.placement',),
        ),
        migrations.CreateModel(
            name='Rule',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200, unique=True, verbose_name='name')),
                ('action', models.CharField(choices=[('pin', 'Pin at a position'), ('block', 'Block'), ('boost', 'Boost'), ('bury', 'Bury'), ('same', 'Only the same value as the product on the page'), ('different', 'Only a different value from the product on the page'), ('range', 'Only a number near that of the product on the page')], max_length=9, verbose_name='action')),
                ('position', models.PositiveSmallIntegerField(default=1, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(100)], verbose_name='position')),
                ('attribute', models.CharField(blank=True, max_length=255, verbose_name='attribute')),
                ('value', models.CharField(blank=True, max_length=255, verbose_name='value')),
                ('strength', models.FloatField(default=3, help_text='With 3, a boost lifts place 9 to place 3, and burying drops 3 to 9.', validators=[django.core.validators.MinValueValidator(1)], verbose_name='strength')),
                ('lowest', models.PositiveIntegerField(blank=True, null=True, verbose_name='from (%)')),
                ('highest', models.PositiveIntegerField(blank=True, null=True, verbose_name='up to (%)')),
                ('starts_at', models.DateTimeField(blank=True, null=True, verbose_name='starts')),
                ('ends_at', models.DateTimeField(blank=True, null=True, verbose_name='ends')),
                ('item', models.ForeignKey(blank=True, help_text='Leave empty for all products.', null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='recframework.item', verbose_name='on the page of')),
                ('placement', models.ForeignKey(blank=True, help_text='Leave empty for all placements.', null=True, on_delete=django.db.models.deletion.CASCADE, related_name='rules', to='recframework.placement', verbose_name='placement')),
                ('target', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='recframework.item', verbose_name='product')),
            ],
            options={
                'verbose_name': 'rule',
                'verbose_name_plural': 'rules',
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='ListSet',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=150)),
                ('run', models.ForeignKey(db_constraint=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='recframework.run')),
            ],
        ),
        migrations.AddField(
            model_name='control',
            name='published',
            field=models.ForeignKey(editable=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='recframework.run'),
        ),
        migrations.CreateModel(
            name='Evaluation',
            fields=[
            ],
            options={
                'verbose_name': 'evaluation',
                'verbose_name_plural': 'evaluations',
                'proxy': True,
                'default_permissions': ['add', 'delete', 'view'],
                'indexes': [],
                'constraints': [],
            },
            bases=('recframework.run',),
        ),
        migrations.AddField(
            model_name='placement',
            name='strategy',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='placements', to='recframework.strategy', verbose_name='strategy'),
        ),
        migrations.CreateModel(
            name='Fallback',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('position', models.PositiveSmallIntegerField(default=0, verbose_name='position')),
                ('placement', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='fallbacks', to='recframework.placement')),
                ('strategy', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='fallback_for', to='recframework.strategy', verbose_name='strategy')),
            ],
            options={
                'verbose_name': 'fallback',
                'verbose_name_plural': 'fallbacks',
                'ordering': ['position', 'pk'],
            },
        ),
        migrations.CreateModel(
            name='Task',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('stage', models.CharField(max_length=20, verbose_name='stage')),
                ('label', models.CharField(max_length=255, verbose_name='task')),
                ('arguments', models.JSONField(default=dict)),
                ('status', models.CharField(choices=[('queued', 'Waiting'), ('running', 'Running'), ('done', 'Done'), ('failed', 'Failed'), ('cancelled', 'Cancelled')], default='queued', max_length=9, verbose_name='status')),
                ('attempts', models.PositiveSmallIntegerField(default=0)),
                ('started_at', models.DateTimeField(null=True, verbose_name='started')),
                ('seconds', models.FloatField(default=0, verbose_name='seconds')),
                ('result', models.JSONField(default=dict)),
                ('error', models.TextField(blank=True, verbose_name='error')),
                ('run', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='tasks', to='recframework.run')),
            ],
            options={
                'verbose_name': 'task',
                'verbose_name_plural': 'tasks',
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='Interaction',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(max_length=32, verbose_name='kind')),
                ('at', models.DateTimeField(null=True, verbose_name='time')),
                ('value', models.FloatField(blank=True, null=True, verbose_name='rating')),
                ('amount', models.FloatField(blank=True, null=True, verbose_name='revenue')),
                ('query', models.CharField(blank=True, max_length=255, verbose_name='search')),
                ('basket', models.CharField(blank=True, max_length=255, verbose_name='basket')),
                ('origin', models.CharField(blank=True, max_length=150, verbose_name='origin')),
                ('digest', models.BigIntegerField(editable=False, null=True, unique=True)),
                ('load', models.ForeignKey(db_constraint=False, db_index=False, editable=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='recframework.import')),
                ('item', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='interactions', to='recframework.item')),
                ('visitor', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='interactions', to='recframework.visitor')),
            ],
            options={
                'verbose_name': 'interaction',
                'verbose_name_plural': 'interactions',
            },
        ),
        migrations.CreateModel(
            name='Click',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('placement', models.CharField(max_length=100, verbose_name='placement')),
                ('strategy', models.CharField(max_length=100, verbose_name='strategy')),
                ('at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='time')),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='recframework.item')),
                ('visitor', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='clicks', to='recframework.visitor')),
            ],
            options={
                'verbose_name': 'click',
                'verbose_name_plural': 'clicks',
            },
        ),
        migrations.CreateModel(
            name='Audience',
            fields=[
            ],
            options={
                'verbose_name': 'audience',
                'verbose_name_plural': 'audiences',
                'proxy': True,
                'default_permissions': (),
                'indexes': [],
                'constraints': [],
            },
            bases=('recframework.visitor',),
        ),
        migrations.CreateModel(
            name='Recommendation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('subject', models.BigIntegerField()),
                ('visitor_id', models.BigIntegerField(db_index=True, null=True)),
                ('data', models.BinaryField()),
                ('list_set', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='recframework.listset')),
            ],
            options={
                'constraints': [models.UniqueConstraint(models.F('list_set'), models.F('subject'), name='recs_list_once')],
            },
        ),
        migrations.CreateModel(
            name='Blob',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100)),
                ('piece', models.PositiveIntegerField()),
                ('data', models.BinaryField()),
                ('run', models.ForeignKey(db_constraint=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='recframework.run')),
            ],
            options={
                'constraints': [models.UniqueConstraint(models.F('run'), models.F('name'), models.F('piece'), name='recs_blob_once')],
            },
        ),
        migrations.CreateModel(
            name='Part',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('weight', models.FloatField(default=1, help_text='Used when the hybrid does not learn, or has too little history to.', validators=[django.core.validators.MinValueValidator(0)], verbose_name='weight')),
                ('refines', models.BooleanField(default=False, help_text='It moves what the other parts found, but adds no product of its own.', verbose_name='only reorders')),
                ('position', models.PositiveSmallIntegerField(default=0, verbose_name='position')),
                ('hybrid', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='parts', to='recframework.strategy')),
                ('strategy', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='part_of', to='recframework.strategy', verbose_name='strategy')),
            ],
            options={
                'verbose_name': 'part',
                'verbose_name_plural': 'parts',
                'ordering': ['position', 'pk'],
                'constraints': [models.UniqueConstraint(models.F('hybrid'), models.F('strategy'), name='recs_part_once')],
            },
        ),
        migrations.CreateModel(
            name='Learning',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('purpose', models.CharField(max_length=40)),
                ('signature', models.BigIntegerField()),
                ('events', models.PositiveBigIntegerField()),
                ('blend', models.JSONField(null=True)),
                ('report', models.JSONField(default=dict)),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
                ('strategy', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='learnings', to='recframework.strategy')),
            ],
            options={
                'constraints': [models.UniqueConstraint(models.F('strategy'), models.F('purpose'), name='recs_learning_once')],
            },
        ),
    ]
