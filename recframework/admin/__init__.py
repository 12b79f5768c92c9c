"""The control room, in Django's own admin.

Every web process imports this package, so views import what loads NumPy, SciPy or plugins.
"""

from django.contrib import admin

from recframework import models
from recframework.admin.kit import menu
from recframework.admin.pages.audiences import AudienceAdmin
from recframework.admin.pages.builds import RunAdmin
from recframework.admin.pages.evaluations import EvaluationAdmin
from recframework.admin.pages.experiments import ExperimentAdmin
from recframework.admin.pages.features import ExtractorAdmin, FacetAdmin
from recframework.admin.pages.items import ItemAdmin
from recframework.admin.pages.overview import OverviewAdmin
from recframework.admin.pages.people import InteractionAdmin, VisitorAdmin
from recframework.admin.pages.placements import PlacementAdmin
from recframework.admin.pages.preview import PreviewAdmin
from recframework.admin.pages.rules import RuleAdmin
from recframework.admin.pages.sales import SalesAdmin
from recframework.admin.pages.settings import ControlAdmin, RetentionAdmin
from recframework.admin.pages.strategies import StrategyAdmin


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
