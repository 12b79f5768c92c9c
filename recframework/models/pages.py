"""Admin pages that are not lists. A proxy gives each a place in the menu, and a permission."""

from django.utils.translation import gettext_lazy as _

from recframework.models.builds import Run
from recframework.models.control import Control
from recframework.models.history import Visitor
from recframework.models.placements import Placement


class Overview(Control):
    class Meta:
        proxy = True
        default_permissions = ["view"]
        verbose_name = verbose_name_plural = _("overview")


class Preview(Placement):
    class Meta:
        proxy = True
        default_permissions = ["view"]
        verbose_name = verbose_name_plural = _("preview")


class Audience(Visitor):
    class Meta:
        proxy = True
        default_permissions = ()  # Visitor has "view_audience", which the API checks too
        verbose_name = _("audience")
        verbose_name_plural = _("audiences")


class Evaluation(Run):
    class Meta:
        proxy = True
        default_permissions = ["add", "delete", "view"]
        verbose_name = _("evaluation")
        verbose_name_plural = _("evaluations")
