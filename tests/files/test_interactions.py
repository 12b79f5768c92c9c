import pytest
from django.core.management import CommandError

import recframework as recs
from recframework.models import Item, Visitor
from tests.files.conftest import events, items, run, wipe
from tests.host import shop as host

ORDERS = """Invoice,Code,Name,Quantity,Price,Customer,Status
1,100a,Pot,2,5.0,7,paid
1,100A,Pot,2,5.0,7,paid
1,POST,Postage,1,9,7,paid
2,100A,damp box,1,50,,paid
3,200,Mug,1,2,NULL,paid
4,200,Mug,1,2,0,paid
C5,200,Mug,-1,2,7,paid
6,200,Mug,1,2,7,Cancelled
7,200,Mug,1,0,7,paid
"""


def test_order_lines_load_in_one_command(load):
    columns = "item=Code basket=Invoice title=Name price=Price user=Customer"
    options = [f"--column={pair}" for pair in columns.split()]
    options += ["--where=Code~^[0-9]", "--where=Price>0", "--where=Status!=cancelled,refunded"]
    output = load("interactions", ORDERS, *options, "--upper-keys", "--guests=0")
    assert "9 read, 3 left out by --where." in output
    assert events("basket", "visitor__key", "item__key") == [
        ("1", "7", "100A"),
        ("2", None, "100A"),
        ("3", None, "200"),
        ("4", None, "200"),
        ("C5", "7", "200"),
    ]
    assert ("C5", "return") in events("basket", "kind")
    assert items()["100A"] == {"title": "Pot", "available": True, "price": 5}


def test_kinds(load, settings):
    settings.RECFRAMEWORK = {"KINDS": {"listen": 0.5}}
    load("interactions", "user,item,query,kind\na,A,,\nb,A,,View\nc,,blue pot,\nd,A,,listen")
    load("interactions", "user,item,rating\ne,A,4")
    load("interactions", "user,item,rating\nf,A,4", "--column", "value=rating")
    load("interactions", "user,item\ng,A", "--kind", "like")
    kinds = [kind for _, kind in events("visitor__key", "kind")]
    assert kinds == ["purchase", "view", "search", "listen", "rating", "rating", "like"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a,A,bought,", "kind: 'bought' is not one of view"),
        (",A,,", "it names no user, session or basket"),
        ("a,,,", "the item is empty"),
        ("a,A,search,", "a search needs a query"),
        ("a,A,rating,", "a rating needs a value"),
        ("a,A,rating,9", "the rating 9 is not from 0 to 5"),
        ("a,A,rating,good", "value: 'good' is not a number"),
    ],
)
def test_a_bad_row_stops_the_whole_file(load, row, cause):
    with pytest.raises(CommandError, match=f"line 3: {cause}"):
        load("interactions", f"user,item,kind,value\nb,B,,\n{row}")
    assert (items(), events(), Visitor.objects.count()) == ({}, [], 0)


def test_an_overlapping_file_adds_only_what_is_new(load):
    load("interactions", "user,item,rating\na,A,4\na,B,2")
    output = load("interactions", "RATING;ITEM;USER\n4,0;A;a\n5;B;a\n1;C;a")
    assert "Interactions: 1 added, 1 changed, 1 already" in output
    assert events("item__key", "value") == [("A", 4), ("B", 5), ("C", 1)]


def test_a_key_that_the_catalogue_lacks_keeps_its_history_but_is_not_offered(load):
    load("items", "item,title\nA,Pot")
    assert "not in the catalogue ('B')" in load("interactions", "user,item\na,A\na,B")
    assert (len(events()), items()["B"]["available"]) == (2, False)
    load("items", "item,title\nB,Mug")
    assert items()["B"] == {"title": "Mug", "available": True}


def test_history_alone_makes_items_and_only_fills_gaps(load):
    load("interactions", "user,item\na,A")
    assert items() == {"A": {"title": "", "available": True}}
    load("interactions", "user,item,title\na,A,Pot")
    load("interactions", "user,item,title\na,A,Old name")
    assert items()["A"]["title"] == "Pot"


def test_files_join_on_a_stable_key_only(load, register):
    register("host.Product", host.Products, key="sku")
    pot = host.product("Pot", sku="P-1")
    assert "site's own" in load("items", "item,title\nP-1,Renamed")
    load("interactions", f"user,item\na,P-1\na,{pot.pk}")
    assert events("item__catalog", "item__title") == [("", ""), ("host.product", "Pot")]
    assert Item.objects.get(catalog="").retired


def test_people_are_joined_to_accounts_only_by_an_option(load, django_user_model):
    ann = django_user_model.objects.create(username="ann", email="Ann@example.com")
    load("interactions", f"user,item\n{ann.pk},A")
    assert "1 of people with no account" in load(
        "interactions", f"user,item\n{ann.pk},B\n0,B", "--accounts=pk"
    )
    load("interactions", "user,item\nann@EXAMPLE.com,C\nbo@example.com,D", "--accounts=email")
    kinds = events("item__key", "visitor__kind")
    assert kinds == [("A", "imported"), ("B", "user"), ("C", "user"), ("D", "guest")]
    assert not Visitor.objects.filter(key__contains="@")


def test_a_forgotten_person_is_not_loaded_again(load):
    load("interactions", "user,item\na,A\nb,A")
    recs.forget("a")
    assert "1 left out as erased" in load("interactions", None)
    assert events("visitor__key") == [("b",)]


def test_a_row_is_its_users_or_else_its_sessions_in_whatever_file(load, tmp_path):
    early = "Session,user,item,kind\na.1,,pot,view\nb.2,(not set),cup,view\nb.2,,tea,view\n"
    expected = [
        ("imported", "ann", "cup", "view"),
        ("imported", "ann", "tea", "view"),
        ("session", "a.1", "pot", "view"),
        ("session", "b.2", "cup", "view"),
        ("session", "b.2", "tea", "view"),
    ]
    for rows in (early, f"{early}b.2,ann,cup,view\nb.2,ann,tea,view", early):
        load("interactions", rows)
    assert events("visitor__kind", "visitor__key", "item__key", "kind") == expected
    run("recs_build")
    assert not recs.recommend("others-also-viewed", item="cup")  # ann is that browser
    for name in ("again.csv", "again.jsonl"):
        run("recs_export", "interactions", tmp_path / name)
        wipe()
        load("interactions", None, name=name)
        assert events("visitor__kind", "visitor__key", "item__key", "kind") == expected


def test_rows_of_sessions_alone_are_views(load):
    load("interactions", "client,item\n7,pot", "--column", "session=client")
    assert events("visitor__kind", "kind") == [("session", "view")]


def test_a_person_is_forgotten_with_the_sessions_that_they_logged_in_to(load):
    rows = "session,user,item,kind\ns1,,pot,view\ns1,ann,cup,view\ns2,,tea,view"
    load("interactions", rows)
    assert {row["item"] for row in recs.export_person("ann")["interactions"]} == {"pot", "cup"}
    recs.forget("ann")
    for _ in range(2):
        assert list(Visitor.objects.values_list("key", flat=True)) == ["s2"]
        load("interactions", rows)
