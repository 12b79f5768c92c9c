"""Files as Shopify, WooCommerce, GA4, spreadsheets and pandas write them."""

import io
import random
from contextlib import nullcontext

import openpyxl
import pytest
from django.core.management import CommandError

from recframework.files.formats import EXACT
from recframework.files.writers import guard, unguard
from tests.files.conftest import (
    AS_ORDERS,
    SHOPIFY,
    SHOPIFY_ORDERS,
    columns,
    events,
    items,
)

WOO = "ID,SKU,Name,Published,Visibility in catalog,Description,In stock?,Parent\n"
WOO += "1,LIVE,Towel,1,visible,Soft\\ncotton,1,\n"


def available():
    return sorted(key for key, item in items().items() if item["available"])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "where", ["Financial Status=paid", "Financial Status!=refunded,voided", "Cancelled at="]
)
def test_what_one_row_says_of_its_order_holds_for_every_line(load, where, seed):
    rows = SHOPIFY_ORDERS + SHOPIFY_ORDERS[:seed]  # exports may overlap
    random.Random(seed).shuffle(rows)
    load("interactions", "\n".join([SHOPIFY, *rows]), *columns(AS_ORDERS), f"--where={where}")
    assert events("basket", "item__key", "at__day") == [("#1", "MAT", 2), ("#1", "TRAY", 2)]


def test_an_order_that_was_refunded_since_the_last_file_is_removed(load):
    options = [*columns(AS_ORDERS), "--cancelled=Financial Status=refunded"]
    later = "\n".join([SHOPIFY, *SHOPIFY_ORDERS])
    load("interactions", later.replace("refunded", "paid"), *options)
    assert "3 from earlier files" in load("interactions", later, *options, "--dry-run")
    assert len(events()) == 5
    assert "3 from earlier files" in load("interactions", later, *options)
    assert "earlier files" not in load("interactions", later, *options)
    assert events("basket", "item__key") == [("#1", "MAT"), ("#1", "TRAY")]


def test_a_cancelled_line_leaves_a_product_that_its_order_still_has(load):
    load("interactions", "basket,item,quantity\n1,A,1\n1,B,1")
    load(
        "interactions", "basket,item,quantity\n1,A,0\n1,A,1\n1,B,0\n1,C,0", "--cancelled=quantity=0"
    )
    assert events("item__key") == [("A",)]


@pytest.mark.parametrize("where", ["Status=active", "Tags!~Caps", "Stock>0"])
def test_a_condition_keeps_or_leaves_a_shopify_product_whole(load, where):
    content = "Handle,Title,SKU,Status,Tags,Stock\nhat,Hat,H-S,active,,0\nhat,,H-L,,,3\n"
    content += "cap,Cap,C-S,draft,Caps,0\ncap,,C-L,,,0"
    load("items", content, *columns(["item=Handle", "item=SKU"]), f"--where={where}")
    load("interactions", "user,item\nann,H-L\nbob,H-S")
    assert {key: item["title"] for key, item in items().items()} == {"hat": "Hat"}
    assert events("item__key") == [("hat",), ("hat",)]


def test_a_woocommerce_parent_answers_for_its_variations(load):
    rows = "2,,Shirt,-1,visible,,1,\n3,S,Shirt - S,1,visible,,1,id:2"
    options = columns(["item=Parent", "item=SKU", "item=ID", "title=Name"])
    load("items", WOO + rows, *options, "--where=Published=1")
    assert list(items()) == ["LIVE"]


def test_a_column_that_every_order_fills_once_is_the_orders(load):
    content = "basket,item,state,returned\n1,A,paid,\n1,B,,yes\n1,C,,\n2,A,void,\n2,C,,"
    load("interactions", content, "--where=state=paid", "--where=returned!=yes")
    assert events("basket", "item__key") == [("1", "A"), ("1", "C")]


@pytest.mark.parametrize(
    ("orders", "options", "kept"),
    [(2, ["--gaps=fill"], ""), (2, ["--gaps=keep"], "BB"), (10, [], ""), (2, [], None)],
)
def test_a_guess_at_an_orders_column_removes_nothing_unasked(load, orders, options, kept):
    content = "basket,item,note\n" + "".join(f"{n},A,broken\n{n},B,\n" for n in range(orders))
    load("interactions", content)
    with pytest.raises(CommandError, match="--gaps fill") if kept is None else nullcontext():
        load("interactions", content, "--cancelled=note=broken", *options)
    assert "".join(key for (key,) in events("item__key")) == ("AABB" if kept is None else kept)


def test_gaps_are_filled_though_an_order_is_listed_twice(load):
    content = "basket,user,item,status\n1,ann,A,void\n1,,B,\n" + "2,bob,A,paid\n2,,B,\n" * 2
    load("interactions", content, "--cancelled=status=void", "--gaps=fill")
    assert events("visitor__key", "item__key") == [("bob", "A"), ("bob", "B")]
    with pytest.raises(CommandError, match="one buyer for each order"):
        load("interactions", content + "1,cy,A,", "--cancelled=status=void", "--gaps=fill")


def test_a_status_in_its_buyers_row_is_the_orders_and_any_other_is_asked_about(load):
    content = "basket,user,item,status\n1,ann,A,{}\n1,,B,{}"
    assert "2 cancelled" in load("interactions", content.format("x", ""), "--cancelled=status=x")
    with pytest.raises(CommandError, match="--gaps fill"):
        load("interactions", content.format("", "x"), "--cancelled=status=x")


def test_an_id_is_not_taken_for_a_sku(load):
    load("items", "ID,SKU,title\n13,12,Lamp\n12,,Mug", *columns(["item=SKU", "item=ID"]))
    assert {key: item["title"] for key, item in items().items()} == {"12": "Lamp", "id:12": "Mug"}


def test_guests_and_conditions_see_through_floats(load):
    load("interactions", "user,item,basket\n0.0,A,1\n99.0,B,2", "--guests=0", "--where=user!=99")
    assert events("visitor__key", "item__key") == [(None, "A")]


def test_an_order_number_that_lost_its_zeros_is_noticed(load):
    load("interactions", "item,basket\nA,001001")
    with pytest.raises(CommandError, match="'1001' is new, but '001001' is stored"):
        load("interactions", "item,basket\nA,1001")


def test_a_mark_on_one_line_is_not_its_orders(load):
    load("interactions", "basket,item,note\n1,A,broken\n1,B,\n2,A,\n2,C,", "--where=note!=broken")
    assert events("basket", "item__key") == [("1", "B"), ("2", "A"), ("2", "C")]


@pytest.mark.parametrize(
    "rows",
    [
        "2,DRAFT,Bowl,-1,visible,,1,\n3,PENDING,Cup,2,visible,,1,",
        "2,DRAFT,Bowl,'-1,visible,,1,",
        "2,SECRET,Bowl,1,hidden,,1,",
        "2,STAFF,Shirt,0,visible,,1,\n3,STAFF-S,Shirt - S,1,visible,,1,STAFF",
        "2,V,Shirt,1,visible,,1,\n3,V-S,S,0,visible,,1,V\n4,V-M,M,1,visible,,0,V",
        "2,,Shirt,0,visible,,1,\n3,,Shirt - S,1,visible,,1,id:2",
    ],
)
def test_woocommerce_shows_only_what_is_published(load, rows):
    load("items", WOO + rows, *columns(["item=Parent", "item=SKU", "item=ID", "title=Name"]))
    assert available() == ["LIVE"]
    assert items()["LIVE"]["description"] == "Soft cotton"


def test_variations_without_their_parents_row_leave_it_hidden_and_named(load):
    options = columns(["item=Parent", "item=SKU", "item=ID", "title=Name"])
    variation = "3,STAFF-S,Shirt - S,1,visible,,1,STAFF"
    load("items", f"{WOO}2,STAFF,Shirt,0,visible,,1,\n{variation}", *options)
    load("items", WOO + variation, *options)
    assert (items()["STAFF"]["title"], available()) == ("Shirt", ["LIVE"])


def test_an_order_whose_status_is_in_a_broken_row_is_skipped_whole(load, tmp_path):
    rows = [row + ",extra" * ("refunded" in row) for row in SHOPIFY_ORDERS]
    options = ["--where=Financial Status!=refunded", f"--skip-bad={tmp_path / 'bad.csv'}"]
    output = load("interactions", "\n".join([SHOPIFY, *rows]), *columns(AS_ORDERS), *options)
    assert events("basket", "item__key") == [("#1", "MAT"), ("#1", "TRAY")]
    assert "3 refused" in output


def test_shopify_drafts_are_not_available_though_published(load):
    load("items", "item,Published,Status\nA,TRUE,active\nA,,\nB,TRUE,draft\nC,TRUE,archived")
    assert available() == ["A"]


def test_one_odd_cell_never_drops_a_column_that_decides_availability(load):
    with pytest.raises(CommandError, match="line 4: published: 'soon' does not say whether"):
        load("items", "item,published\nA,1\nB,0\nC,soon")


def test_a_status_of_another_kind_is_an_attribute(load):
    load("items", "item,status\nA,new\nB,used")
    assert items()["B"] == {"title": "", "available": True, "status": ["used"]}


def test_a_line_break_in_a_workbook(load):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["item", "title"])
    book.active.append(["A", "Blue_x000D_\nteapot"])
    book.save(saved)
    load("items", saved.getvalue(), name="items.xlsx")
    assert items()["A"]["title"] == "Blue teapot"


def test_keys_that_pandas_made_floats_are_the_same_keys(load):
    load("interactions", "user,item,basket\n17850,22,5")
    assert "0 added" in load("interactions", "user,item,basket\n17850.0,22.0,5.0", "--alike=apart")
    assert events("visitor__key", "item__key", "basket") == [("17850", "22", "5")]


def test_keys_that_were_stored_as_floats_stay_so(load):
    stored = '{"recs_export": 1, "user": "17850.0", "item": "A", "basket": "5.0"}'
    load("interactions", stored.replace("recs_export", EXACT), name="stored.jsonl")
    load("interactions", "user,item,basket\n17850,B,6\n17850.0,A,5.0")
    assert events("visitor__key", "basket") == [("17850.0", "5.0"), ("17850.0", "6")]


@pytest.mark.parametrize(("stored", "typed"), [("ann", "ANN"), ("1001", "1,001"), ("007", "7")])
@pytest.mark.parametrize(
    ("field", "row"), [("visitor__key", '"{}",A,{}'), ("item__key", 'u,"{}",{}')]
)
def test_a_key_like_a_stored_one_stops_the_import_until_told(load, stored, typed, field, row):
    first, second = (f"user,item,basket\n{row.format(*k)}" for k in ((stored, 1), (typed, 2)))
    load("interactions", first)
    with pytest.raises(CommandError, match=f"'{typed}' is new, but '{stored}' is stored"):
        load("interactions", second)
    load("interactions", second, "--alike=join")
    assert events(field) == [(stored,), (stored,)]
    load("interactions", second, "--alike=apart")
    assert (typed,) in events(field)


def test_a_key_that_a_spreadsheet_rounded_is_refused(load):
    with pytest.raises(CommandError, match=r"rounded the item to 4\.00638E\+12"):
        load("items", "item,title\n4.00638E+12,Pen")


@pytest.mark.parametrize(
    "key", ["MAR-12", "12%", "TRUE", "false", "1-Jan", "SEPT2", "$5", "9 am", "'12"]
)
def test_exported_keys_stay_text(key):
    assert guard(key) == f"'{key}"
    assert unguard(guard(key)) == key


@pytest.mark.parametrize("key", ["MARBLE-12", "May", "True Blue", "100% wool", "12"])
def test_other_text_is_exported_as_it_is(key):
    assert guard(key) == key
