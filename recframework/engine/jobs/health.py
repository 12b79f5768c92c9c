"""For a site's own monitoring."""

from django.utils.translation import gettext as _

from recframework.engine.status import Status


def problems() -> list[str]:
    """Which lists are missing or stale. Empty when none is."""
    status = Status()
    found = [finding.text for finding in status.faults()]
    return found + [_("Staff have paused publishing.")] * bool(found and status.control.paused)
