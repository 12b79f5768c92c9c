"""The steps of ranking that leave a product out, in words for staff."""

from django.utils.translation import gettext_lazy

from recframework.core.words import readable
from recframework.models import Placement

STEPS = {
    "asked": gettext_lazy("It is the product on the page, or is in the cart."),
    "refused": gettext_lazy("This person dismissed or returned it."),
    "excluded": gettext_lazy("This person dismissed or returned it."),
    "resting": gettext_lazy("It is resting: this person was lately sent it, or kept ignoring it."),
    "shown above": gettext_lazy("“%(name)s” shows it, higher on the page."),
    "pinned below": gettext_lazy("It is pinned in “%(name)s”, lower on the page."),
    "catalogue": gettext_lazy("This placement does not draw on its catalogue."),
    "owned": gettext_lazy("This person has bought or rated it, and repeats are not allowed here."),
    "rule": gettext_lazy("The rule “%(name)s” leaves it out."),
    "hidden": gettext_lazy(
        "The shop hides it: it may be sold out, unpublished or in another shop."
    ),
    "limit": gettext_lazy("The list already has its limit of products with that %(attribute)s."),
}


def why_left_out(step: tuple[str, str], placement: Placement) -> str:
    return STEPS[step[0]] % {"name": step[1], "attribute": readable(placement.cap_attribute)}
