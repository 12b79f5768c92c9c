import pytest

from recframework.models import Item
from tests.shops import build, crowd, did, edit, happen, keys, only, place, stock

pytestmark = pytest.mark.django_db


def test_near_duplicates_are_spread_out_and_none_is_lost():
    mugs = {f"m{n}": {"title": "Enamel camping mug", "use": "drink"} for n in range(7)}
    others = {f"o{n}": {"title": f"Thing{n}", "use": "drink", "tag": f"t{n}"} for n in range(9)}
    stock(mugs | others | {f"far{n}": "Spade" for n in range(20)})
    only(place("content", "alike").name)
    build()
    shown = {}
    for level in ("off", "mild", "strong"):
        edit("content", diversity=level)
        shown[level] = "".join(key[0] for key in keys("content", item="m0", n=100))
    assert shown["off"][:8] == "mmmmmmoo"
    assert shown["mild"][:8] == "mmommomm"
    assert shown["strong"][:8] == "mooomooo"
    assert {len(each) for each in shown.values()} == {15}


def test_each_stretch_of_a_personal_list_has_room_for_a_new_product():
    old = [f"old{n}" for n in range(9)]
    stock({key: f"Teapot {key}" for key in old} | {f"far{n}": "Spade" for n in range(20)})
    Item.objects.update(created_at="2020-01-01T00:00Z")
    stock({"new1": "Teapot lid spout", "new2": "Teapot lid spout"})
    happen(crowd(3, " ".join(old)), did("ann", "old0"))
    only(place("for-you", "personal").name)
    build()
    assert not {"new1", "new2"} & set(keys("for-you", user="ann"))
    edit("for-you", new_every=4)
    assert [key[0] for key in keys("for-you", user="ann")] == list("ooonooon")
