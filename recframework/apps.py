from typing import Any

from django.apps import AppConfig
from django.core.checks import register
from django.db import router
from django.db.models.signals import post_delete, post_migrate, post_save
from django.utils.module_loading import autodiscover_modules
from django.utils.translation import gettext_lazy as _

# Saving or deleting one of these changes what the next request shows.
SERVED_CONFIGURATION = (
    "Control",
    "Experiment",
    "Facet",
    "Fallback",
    "Placement",
    "Rule",
    "Strategy",
)


class RecframeworkConfig(AppConfig):
    name = "recframework"
    verbose_name = _("Recommendations")
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from recframework.checks import money, site  # noqa: F401
        from recframework.checks.plugins import check_plugins
        from recframework.configuration import fixtures
        from recframework.configuration.defaults import create_defaults
        from recframework.ingest import live
        from recframework.routers import NoReplica

        if router.routers:
            router.routers.insert(0, NoReplica())
        autodiscover_modules("recommendations")
        live.connect()
        fixtures.connect()
        register(check_plugins, "recframework")
        post_migrate.connect(create_defaults, sender=self)
        post_delete.connect(placement_removed, sender=self.get_model("Placement"))
        for name in SERVED_CONFIGURATION:
            post_save.connect(configuration_changed, sender=self.get_model(name))
            post_delete.connect(configuration_changed, sender=self.get_model(name))


def placement_removed(instance: Any, **kwargs: Any) -> None:
    from recframework.models import Control, Placement

    for removed in Control.objects.values_list("removed", flat=True):
        Control.change(removed=sorted({*removed, instance.name}))
    for placement in Placement.objects.all():
        if instance.name in placement.after:
            placement.after.remove(instance.name)
            placement.save(update_fields=["after"])


def configuration_changed(**kwargs: Any) -> None:
    from recframework.models import Control

    Control.change()
