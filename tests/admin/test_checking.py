"""Forms, the configuration file and buttons share one check."""

import io

import pytest

import recframework as recs
from recframework.configuration import transfer
from recframework.models import Control, Extractor, Facet, Placement, Problem, Strategy
from tests.admin.conftest import errors, item, text
from tests.admin.test_transfer import load
from tests.web.conftest import render


def path(model, name):
    return f"{model._meta.model_name}/{model.objects.get(name=name).pk}/change/"


@pytest.mark.parametrize(
    ("section", "entry", "cause"),
    [
        ("placements", {"name": "cart", "goal": "personal"}, "goal cannot change"),
        ("placements", {"name": "trending", "strategy": "content"}, "cannot make lists"),
        ("placements", {"name": "similar-items", "strategy": "activity"}, "cannot make lists"),
        ("placements", {"name": "cart", "strategy": "buy-again"}, "cannot make lists"),
        ("placements", {"name": "cart", "after": ["cart"]}, "come after itself"),
        ("placements", {"name": "cart", "after": ["basket"]}, "on a page is named “basket”"),
        ("placements", {"name": "cart", "after": ["audience"]}, "on a page is named “audience”"),
        ("placements", {"name": "cart", "cap_attribute": "knid"}, "the attribute “knid”"),
        ("strategies", {"name": "content", "parts": [{"strategy": "ease"}]}, "Only a hybrid"),
        ("strategies", {"name": "similar", "parts": []}, "needs a part"),
        ("strategies", {"name": "similar", "goal": "personal"}, "Placement “similar-items”"),
        ("strategies", {"name": "price", "params": {"attribute": "prize"}}, "number for “prize”"),
        ("strategies", {"name": "ease", "params": {"ridge": 0}}, "ridge: It must be greater"),
        ("strategies", {"name": "ease", "params": {"rigde": 1}}, "rigde: There is no such"),
        ("extractors", {"name": "text", "weight": "inf"}, "less than or equal"),
        ("attributes", {"name": "price", "weight": "nan"}, "Enter a number"),
    ],
)
def test_a_file_that_would_break_the_shop_is_refused(goods, section, entry, cause):
    before = transfer.dump()
    with pytest.raises(transfer.InvalidConfiguration, match=cause) as refusal:
        load(**{section: [entry]})
    assert "pydantic" not in str(refusal.value)
    assert transfer.dump() == before


def test_a_file_restores_a_weight_of_one(goods):
    before = transfer.dump().encode()
    Facet.objects.create(name="price", weight=5, private=True)
    transfer.load(io.BytesIO(before))
    assert Facet.objects.values_list("weight", "private").get() == (1, True)


def test_a_form_is_refused_for_what_depends_on_it(boss):
    response = boss.save(path(Strategy, "similar"), goal="personal", heading="Changed")
    assert "Placement “similar-items”: “similar” cannot make lists" in text(response)
    assert "successfully" not in text(response)
    assert not Strategy.objects.filter(heading="Changed")
    refused = boss.save(path(Strategy, "price"), param_attribute="prize")
    assert errors(refused) == {"param_attribute": ["No product has a number for “prize”."]}
    assert "successfully" in text(boss.save(path(Strategy, "price"), param_attribute="Price"))


def test_an_old_fault_stands_in_nobodys_way(boss):
    Strategy.objects.filter(name="price").update(params={"attribute": "prize"})
    assert "successfully" in text(boss.save(path(Placement, "cart"), heading="More"))


def test_preview_offers_only_strategies_that_fit(boss):
    form = boss.get("preview/", placement=Placement.objects.get(name="similar-items").pk)
    offered = {strategy.name for strategy in form.context["form"].fields["other"].queryset}
    assert {"content", "trending", "ease"} <= offered
    assert not {"activity", "audience", "buy-again", "recently-viewed"} & offered


def test_staff_are_told_when_no_extractor_is_on(boss):
    Extractor.objects.update(enabled=False)
    for page in ("overview/", "extractor/"):
        assert "No feature extractor is on" in boss.read(page)


def test_settings_have_limits_and_keep_a_colleagues_change(boss):
    assert "learn_every" in errors(boss.save("control/1/change/", learn_every=9999999))
    shown = {"widgets": True, "tracking": True, "build_every": 24, "refresh_every": 15}
    shown["learn_every"] = 7
    assert 'name="initial-widgets"' in boss.get("control/1/change/").text
    Control.change(widgets=False)
    initial = {f"initial-{name}": value for name, value in shown.items()}
    boss.post("control/1/change/", **shown | initial | {"build_every": 12})
    assert (Control.get().widgets, Control.get().build_every) == (False, 12)


def test_a_deleted_placement_leaves_its_pages_whole(boss, goods, settings):
    Placement.objects.filter(name="trending").update(after=["cart"])
    boss.post(path(Placement, "cart").replace("change", "delete"), post="yes")
    settings.DEBUG = True
    assert recs.recommend("cart", items=[goods.teapot]) == []
    assert not render('{% recommend "cart" item=it %}', it=item(goods.teapot))
    assert "was deleted, but the site still asks" in Problem.objects.get().message
    assert Placement.objects.get(name="trending").after == []
    with pytest.raises(recs.UnknownPlacement):
        recs.recommend("crat")
