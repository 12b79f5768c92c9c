"""A site on the first release runs `migrate`, and a tick does the rest."""

import pytest
from django.core.management import CommandError, call_command

from recframework.models import Control, Part, Run, Strategy
from tests.shops import build, crowd, happen, keys, stock

pytestmark = pytest.mark.slow


def parts():
    rows = Part.objects.filter(hybrid__name="for-you")
    return list(rows.values_list("strategy__name", "weight", "refines", "position"))


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("edited", [False, True])
def test_only_a_hybrid_that_staff_never_edited_gets_the_new_parts(edited):
    call_command("migrate", verbosity=0)
    new = parts()
    Part.objects.filter(strategy__name="viewed-together").delete()
    for position, part in enumerate(Part.objects.filter(hybrid__name="for-you")):
        Part.objects.filter(pk=part.pk).update(position=position)
    if edited:
        Part.objects.filter(hybrid__name="for-you", strategy__name="content").update(weight=2)
    old = parts()
    call_command("migrate", "recframework", "0001", verbosity=0)
    with pytest.raises(CommandError, match="migrate"):
        build()
    call_command("migrate", verbosity=0)
    assert parts() == (old if edited else new)
    assert Strategy.objects.filter(name="viewed-together").count() == 1


@pytest.mark.django_db
@pytest.mark.parametrize("paused", [False, True])
def test_a_tick_replaces_lists_in_the_old_format(paused):
    stock("pot cup")
    happen(crowd(2, "pot cup"))
    build()
    run = Run.objects.get()
    Run.objects.update(manifest=run.manifest | {"format": 1})
    Control.change(paused=paused)
    assert keys("others-also-bought", item="pot") == []
    build("--if-due")
    assert keys("others-also-bought", item="pot") == ["cup"]
