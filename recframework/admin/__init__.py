"""The control room, in Django's own admin.

Every web process imports this package, so the engine and plugins are imported inside views.
"""

from django.contrib import admin

from recframework import models
from recframework.admin import menu
from recframework.admin.audiences import AudienceAdmin
from recframework.admin.builds import RunAdmin
from recframework.admin.evaluations import EvaluationAdmin
from recframework.admin.experiments import ExperimentAdmin
from recframework.admin.features import ExtractorAdmin, FacetAdmin
from recframework.admin.items import ItemAdmin
from recframework.admin.overview import OverviewAdmin
from recframework.admin.people import InteractionAdmin, VisitorAdmin
from recframework.admin.placements import PlacementAdmin
from recframework.admin.preview import PreviewAdmin
from recframework.admin.rules import RuleAdmin
from recframework.admin.sales import SalesAdmin
from recframework.admin.settings import ControlAdmin, RetentionAdmin
from recframework.admin.strategies import StrategyAdmin


def register(site: admin.AdminSite) -> None:
    """Put the pages on a site. The default site has them already."""
    site.register(models.Audience, AudienceAdmin)
    site.register(models.Control, ControlAdmin)
    site.register(models.DailyCount, SalesAdmin)
    site.register(models.Evaluation, EvaluationAdmin)
    site.register(models.Experiment, ExperimentAdmin)
    site.register(models.Extractor, ExtractorAdmin)
    site.register(models.Facet, FacetAdmin)
    site.register(models.Interaction, InteractionAdmin)
    site.register(models.Item, ItemAdmin)
    site.register(models.Overview, OverviewAdmin)
    site.register(models.Placement, PlacementAdmin)
    site.register(models.Preview, PreviewAdmin)
    site.register(models.Retention, RetentionAdmin)
    site.register(models.Rule, RuleAdmin)
    site.register(models.Run, RunAdmin)
    site.register(models.Strategy, StrategyAdmin)
    site.register(models.Visitor, VisitorAdmin)
    menu.arrange(site)


register(admin.site)
