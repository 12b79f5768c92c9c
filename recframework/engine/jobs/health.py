"""Whether the lists on show are as fresh as the schedule promises."""

from datetime import datetime, timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from recframework.engine.jobs import resource_limits
from recframework.models import Control
from recframework.serving import config


def problems() -> list[str]:
    """Empty when all is well. One missed build is forgiven."""
    current, control = config.current(), Control.get()
    if not current.manifest:
        return [_("No lists have been published.")]
    allowed = timedelta(
        hours=2 * control.build_every, seconds=min(resource_limits.time_limit(), 86_400)
    )
    found = []
    for name, slot in current.placements.items():
        if not slot.goal.is_built:
            continue
        if not slot.primary:
            found.append(_("%s has no lists of its own.") % name)
        elif (age := timezone.now() - datetime.fromisoformat(slot.primary.entry.at)) > allowed:
            details = {"name": name, "hours": age / timedelta(hours=1)}
            found.append(_("The lists of %(name)s are %(hours)d hours old.") % details)
    if found and control.paused:
        found.append(_("Staff have paused publishing."))
    return found
