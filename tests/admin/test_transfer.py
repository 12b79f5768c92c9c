"""Dumping and loading the configuration."""

import io
import json
import shlex

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from recframework.configuration import transfer
from recframework.models import Facet, Fallback, Item, Part, Placement, Rule, Strategy
from tests.admin.conftest import item, text
from tests.manual import examples


def load(**sections):
    return transfer.load(io.BytesIO(json.dumps({"format": 1} | sections).encode()))


def test_the_manuals_commands_restore_everything_by_name(goods, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dump, check, restore = (
        shlex.split(line, comments=True)[2:] for line in examples("admin.md", "sh")[0].splitlines()
    )
    where = {"placement": Placement.objects.get(name="cart"), "item": item(goods.teapot)}
    Rule.objects.create(name="Thé", action="pin", target=item(goods.tea), **where)
    Rule.objects.update(ends_at=timezone.now())
    Facet.objects.create(name="price", weight=2, private=True)
    before = transfer.dump()
    call_command(*dump)
    for model in (Rule, Facet, Fallback, Placement, Part, Strategy):
        model.objects.all().delete()

    call_command(*check, stdout=(said := io.StringIO()))
    assert "rule Thé: added" in said.getvalue()
    assert not Strategy.objects.exists()
    call_command(*restore, stdout=said)
    assert transfer.dump() == before
    assert not transfer.load(io.BytesIO(before.encode("utf-16")))


@pytest.mark.parametrize(
    ("sections", "cause"),
    [
        ({"format": 2}, "format 1"),
        ({"rule": []}, "unknown section"),
        ({"rules": [{"action": "pin"}]}, "each with a name"),
        ({"rules": [{"name": "r", "action": "pin"}]}, "rules, 'r': target: Choose"),
        ({"rules": [{"name": "r", "action": "pin", "target": {"key": "x"}}]}, "no product"),
        ({"rules": [{"name": "r\x00", "action": "same", "attribute": "a"}]}, "rules"),
        ({"placements": [{"name": "cart", "strategy": "nope"}]}, "no strategy is named “nope”"),
        ({"placements": [{"name": "cart", "length": 0}]}, "length"),
        ({"placements": [{"name": "cart", "lenght": 5}]}, "no setting named “lenght”"),
        ({"placements": [{"name": "cart", "fallbacks": 5}]}, "placements, 'cart'"),
        ({"strategies": [{"name": "ease", "params": {"ridge": -1}}]}, "ridge"),
        ({"strategies": [{"name": "ease", "params": {"ridge": float("nan")}}]}, "not JSON"),
        ({"strategies": [{"name": "similar", "parts": [{"strategy": "similar"}]}]}, "itself"),
        ({"extractors": [{"name": "new", "plugin": "gone"}]}, "No extractor named 'gone'"),
        (
            {
                "strategies": [{"name": "similar", "plugin": "gone"}],
                "placements": [{"name": "similar-items"}],
            },
            "No recommender named 'gone'",
        ),
    ],
)
def test_a_fault_is_named_and_changes_nothing(db, sections, cause):
    before = transfer.dump()
    with pytest.raises(transfer.InvalidConfiguration, match=cause):
        load(attributes=[{"name": "brand", "weight": 3}], **sections)
    assert transfer.dump() == before


def test_a_row_number_must_mean_the_same_product(goods):
    Rule.objects.create(name="r", action="block", target=item(goods.tea))
    dumped = transfer.dump().encode()
    Item.objects.filter(title="Green Tea").update(title="Chainsaw")
    with pytest.raises(transfer.InvalidConfiguration, match="no product “Green Tea”"):
        transfer.load(io.BytesIO(dumped))


def test_an_unused_plugin_may_be_missing(db):
    [change] = load(strategies=[{"name": "staging-only", "plugin": "gone"}])
    assert change.summary == "added"
    with pytest.raises(CommandError, match=r"missing\.json"):
        call_command("recs_config", "load", "missing.json")


def test_through_the_admin(boss):
    dumped = boss.get("control/dump/").content
    Placement.objects.filter(name="cart").update(length=3)
    checked = boss.post("control/load/", file=io.BytesIO(dumped), check="on")
    assert "placement cart changed length" in text(checked)
    assert Placement.objects.get(name="cart").length == 3
    boss.post("control/load/", file=io.BytesIO(dumped))
    assert Placement.objects.get(name="cart").length == 8
    assert "not JSON" in text(boss.post("control/load/", file=io.BytesIO(b"a,b\n")))
