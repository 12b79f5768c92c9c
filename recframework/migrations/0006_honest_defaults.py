from django.db import migrations
from django.db.models import F

# As version 1 made them.
ALSO_BOUGHT = [
    ("bought-together", 1, False),
    ("similar-orders", 0, False),
    ("ease-orders", 0, False),
    ("bought-with-similar", 0, False),
    ("content", 0, True),
    ("price", 0, True),
    ("trending", 0, True),
    ("same-season", 0, True),
]
AUDIENCE = [("content", 1, False), ("decision-tree", 0.3, False), ("activity", 0.1, True), ("price", 0, True)]
PLACEMENTS = {
    "similar-items": ["similar", "trending"],
    "cart": ["also-bought", "similar", "best-sellers"],
}


def update_unedited(apps, schema_editor):
    """What staff never edited becomes what a new site gets."""
    alias = schema_editor.connection.alias
    strategies = apps.get_model("recframework", "Strategy").objects.using(alias)

    def unedited(name, released):
        hybrid = strategies.filter(name=name, plugin="hybrid").first()
        parts = hybrid and hybrid.parts.order_by("position", "pk").values_list("strategy__name", "weight", "refines")
        return hybrid if hybrid and not hybrid.params and list(parts) == released else None

    def add(hybrid, name, weight, position, **fields):
        strategy, _ = strategies.get_or_create(name=name, defaults={"plugin": name, **fields})
        hybrid.parts.filter(position__gte=position).update(position=F("position") + 1)
        hybrid.parts.create(strategy=strategy, weight=weight, position=position)

    if hybrid := unedited("audience", AUDIENCE):
        for name, weight in (("decision-tree", 0.01), ("activity", 0.05)):
            hybrid.parts.filter(strategy__name=name).update(weight=weight)
        add(hybrid, "broad-interest", 0, position=2)
    if hybrid := unedited("also-bought", ALSO_BOUGHT):
        add(hybrid, "goes-with", 0.5, position=4, heading="Goes well with this")
        hybrid.parts.filter(strategy__name="content").update(refines=False)
    placements = apps.get_model("recframework", "Placement").objects.using(alias)
    for placement in placements.filter(name__in=PLACEMENTS):
        fallbacks = placement.fallbacks.order_by("position", "pk")
        names = [placement.strategy.name, *fallbacks.values_list("strategy__name", flat=True)]
        if names == PLACEMENTS[placement.name]:
            placements.filter(pk=placement.pk).update(top_up=False)
            fallbacks.filter(strategy__name="similar").delete()


class Migration(migrations.Migration):

    dependencies = [
        ('recframework', '0005_lists_and_reasons'),
    ]

    operations = [
        migrations.RunPython(update_unedited, migrations.RunPython.noop),
    ]
