"""Files as Shopify, WooCommerce, GA4, spreadsheets and pandas write them."""

import io
import random
from contextlib import nullcontext
from unittest.mock import Mock

import openpyxl
import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError

import recframework as recs
from recframework.files.formats import EXACT
from recframework.files.writers import guard, unguard
from tests.files.conftest import events, items, run

SHOPIFY = "Name,Email,Financial Status,Paid at,Cancelled at,Lineitem sku"
SHOPIFY_ORDERS = [
    "#1,a@example.com,paid,2025-03-02 09:00:00 -0500,,TRAY",
    "#1,a@example.com,,,,MAT",
    "#2,b@example.com,refunded,2025-03-03 09:00:00 -0500,2025-03-04 09:00:00 -0500,TRAY",
    "#2,b@example.com,,,,JUG",
    "#2,b@example.com,,,,MAT",
]
AS_ORDERS = ["item=Lineitem sku", "user=Email", "basket=Name", "timestamp=Paid at"]
WOO = "ID,SKU,Name,Published,Visibility in catalog,Description,In stock?,Parent\n"
WOO += "1,LIVE,Towel,1,visible,Soft\\ncotton,1,\n"


def columns(pairs):
    return [f"--column={pair}" for pair in pairs]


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


def test_an_order_follows_a_guest_into_their_account_and_is_refunded_there(load):
    options = [*columns(AS_ORDERS), "--accounts=email", "--cancelled=Financial Status=refunded"]
    paid = "\n".join([SHOPIFY, *SHOPIFY_ORDERS[:2]])
    load("interactions", paid, *options)
    ann = User.objects.create(username="ann", email="a@example.com")
    load("interactions", paid, *options)
    assert events("visitor__kind", "item__key") == [("user", "MAT"), ("user", "TRAY")]
    User.objects.filter(pk=ann.pk).update(email="ann@example.com")
    load("interactions", paid + paid.removeprefix(SHOPIFY).replace("paid", "refunded"), *options)
    assert events() == []


@pytest.mark.parametrize("first", ["ann@old.example", ""])
@pytest.mark.parametrize("status", ["paid", "refunded"])
def test_an_order_follows_its_corrected_buyer(load, first, status):
    options = [*columns(AS_ORDERS), "--cancelled=Financial Status=refunded"]
    paid = "\n".join([SHOPIFY, *SHOPIFY_ORDERS[:2]])
    load("interactions", paid.replace("a@example.com", first), *options)
    for _ in range(2):
        load("interactions", paid.replace("paid", status), *options)
        assert events("visitor__key") == [("a@example.com",)] * 2 * (status == "paid")


@pytest.mark.parametrize("day", ["2024-01-01", ""])
@pytest.mark.parametrize(("alike", "buyers"), [("join", ["bob"]), ("apart", ["ann", "bob"])])
def test_a_second_buyer_of_an_order_with_no_time_is_asked_about(load, day, alike, buyers):
    content = "user,item,basket,timestamp\n{},A,1,{}"
    load("interactions", content.format("ann", day))
    with pytest.raises(CommandError, match="order '1' is stored with another buyer"):
        load("interactions", content.format("bob", day))
    assert events("visitor__key") == [("ann",)]
    load("interactions", content.format("bob", day), f"--alike={alike}")
    assert [key for (key,) in events("visitor__key")] == buyers


@pytest.mark.parametrize("others", [2, 20])
@pytest.mark.parametrize("status", ["paid", "void"])
def test_people_may_number_their_orders_alike(load, others, status):
    header, row = "user,item,basket,timestamp,status\n", "{},A,1,2024-01-01 10:00,{}\n"
    load("interactions", header + "".join(row.format(who, "paid") for who in range(others)))
    load("interactions", header + row.format("ann", status), "--cancelled=status=void")
    assert len(events()) == others + (status == "paid")


@pytest.mark.parametrize(
    ("files", "stored"),
    [
        (["old,A,1,1", "new,A,1,1 new,A,-1,5"], ["new A return"]),
        (["old,A,2,1 old,A,-1,3", "new,A,2,1", "new,A,-1,5"], ["new A return"]),
        ([",A,2,1", "new,A,2,1 new,A,-1,3", "new,A,-1,5"], ["new A return"]),
        (["old,A,1,1 old,A,-1,5", "new,A,1,1 new,A,-1,5"], ["new A return"]),
        (["old,A,1,1 old,B,1,1", "new,A,1,1"], ["new A purchase", "new B purchase"]),
        (["ann,A,-1,3", "ann,A,3,1", "ann,A,-1,3"], ["ann A purchase"]),  # older orders come later
        (["ann,A,-1,3", "ann,A,3,1", "ann,A,-2,4"], ["ann A return"]),
        (["ann,A,1,1", "ann,A,-1,3", "ann,A,1,1"], ["ann A return"]),
    ],
)
def test_returns_hold_whatever_later_files_say_of_their_order(load, files, stored):
    load("items", "item\nA\nB")
    for content in files:
        rows = (row.rpartition(",") for row in content.split())
        lines = [f"1,{said},2024-01-0{day} 10:00" for said, _, day in rows]
        content = "\n".join(["basket,user,item,quantity,timestamp", *lines])
        planned, done = (load("interactions", content, *dry) for dry in (["--dry-run"], []))
        assert planned.splitlines()[:-1] == done.splitlines()[:-1]
    assert list(map(" ".join, events("visitor__key", "item__key", "kind"))) == stored


@pytest.mark.parametrize(("bought", "kind"), [(1, "return"), (2, "purchase")])
def test_a_return_is_not_weighed_against_a_cancelled_order(load, bought, kind):
    header = "user,item,basket,quantity,status\n"
    load("interactions", header + f"ann,A,1,{bought},paid\nann,A,2,3,paid\nann,A,2,-1,paid")
    load("interactions", header + "ann,A,2,3,void\nann,A,1,-1,paid", "--cancelled=status=void")
    assert events("kind") == [(kind,)]


def test_an_account_keeps_its_order_when_a_guest_has_one_alike(load):
    User.objects.create(username="ann", email="ann@example.com")
    for name in ("ann", "bob"):
        content = f"user,item,basket,timestamp\n{name}@example.com,A,1,2024-01-01"
        load("interactions", content, "--accounts=email", "--alike=apart")
    assert events("visitor__kind") == [("guest",), ("user",)]


def test_an_order_stays_with_a_buyer_whom_we_know_better(load, tmp_path):
    ann = User.objects.create(username="ann", email="ann@example.com")
    content = "user,item,basket,timestamp,quantity\nann@example.com,A,1,2024-01-01 10:00,3"
    for quantity in (",2", ",3"):
        load("interactions", content.replace(",3", quantity), "--accounts=email")
    User.objects.update(email="new@example.com")
    run("recs_export", "interactions", own := tmp_path / "own.jsonl")
    assert '"quantity":3' in own.read_text()
    for output in (
        load("interactions", content, "--accounts=email"),
        load("interactions", content.replace("ann@example.com", "")),
        run("recs_import", "interactions", own),
    ):
        assert "Interactions: 0 added, 0 changed" in output
    assert events("visitor__kind", "visitor__key") == [("user", str(ann.pk))]


def test_a_forgotten_guest_stays_forgotten_with_an_account(load):
    content = "user,item,basket,timestamp\nann@example.com,A,1,2024-01-01 10:00"
    load("interactions", content, "--accounts=email")
    recs.forget(email="ann@example.com")
    User.objects.create(username="ann", email="ann@example.com")
    load("interactions", content, "--accounts=email")
    assert events() == []


def test_no_order_moves_where_each_persons_are_counted_from_1(load):
    header, row = "user,item,basket,timestamp\n", "{},A,{},2024-01-01 09:00\n"
    load("interactions", header + "".join(row.format(n, 1) for n in range(11)) + row.format(0, 2))
    load("interactions", header + row.format(1, 2))
    assert len(events()) == 13


def test_a_return_with_no_quantity_is_stored_as_it_is_however_often(load):
    content = "user,item,basket,kind,timestamp\nann,A,1,,2024-01-01\nann,A,1,return,2024-01-02"
    for _ in range(2):
        load("interactions", content)
        assert events("kind") == [("purchase",), ("return",)]


def test_an_undated_return_becomes_a_part_when_the_export_has_grown(load):
    content = "user,item,basket,quantity\nann,A,1,1\nann,A,1,-1"
    load("interactions", content)
    load("interactions", content + "\nann,A,2,1")
    assert events("kind") == [("purchase",)] * 2


def test_a_purchase_that_was_reported_twice_is_refunded_once(load):
    rows = (f"ann,A,1,{n},2024-01-01 10:0{at}" for at, n in enumerate((1, 1, -1)))
    load("interactions", "\n".join(["user,item,basket,quantity,timestamp", *rows]))
    assert events("kind") == [("return",)]


def products(load, listed, *options):
    content = "\n".join(["item,sku", *listed.split()])
    return load("items", content, *columns(["item=item", "item=sku"]), *options)


@pytest.mark.parametrize(
    ("listed", "sales"),
    [
        ("red,S blue,M blue,L", [("1", "blue", 4), ("1", "red", 1), ("2", "blue", 1)]),
        ("red,XS blue,S blue,M blue,L", [("1", "blue", 5), ("2", "blue", 1)]),
        ("red,L blue,S blue,M", [("1", "blue", 3), ("1", "red", 2), ("2", "blue", 1)]),
        (
            "red,S blue,L tee,M",
            [("1", "blue", 2), ("1", "red", 1), ("1", "tee", 2), ("2", "tee", 1)],
        ),
    ],
)
def test_a_variant_takes_its_sales_to_another_product(load, listed, sales):
    orders = "user,basket,item,quantity\nann,1,S,1\nann,1,M,2\nann,1,L,2\n,2,M,1"
    products(load, "red,S red,M blue,L")
    load("interactions", orders)
    before = events("basket", "item__key")
    assert "follow their variants" in products(load, listed, "--dry-run")
    assert events("basket", "item__key") == before
    products(load, listed)
    assert events("basket", "item__key")[-1] == sales[-1][:2]
    assert sum(units for (units,) in events("quantity")) == 6
    assert "follow their variants" not in products(load, listed)
    load("interactions", orders)
    assert events("basket", "item__key", "quantity") == sales


@pytest.mark.parametrize("seed", range(12))
def test_returns_add_up_however_the_rows_are_spread_over_files(load, seed):
    draw, rows, held, kept = random.Random(seed), [], 0, []
    for day in range(1, 9):
        units = -draw.randint(1, min(held, 2)) if held and draw.random() < 0.7 else 3
        rows.append(f"ann,{day},A,{units},2024-01-0{day}")
        held += units
        kept = kept + [str(day)] * (units > 0) if held else []
    start = end = 0
    while end < len(rows):
        end += draw.randint(1, 2)
        for _ in range(draw.randint(1, 2)):
            load(
                "interactions", "\n".join(["user,basket,item,quantity,timestamp", *rows[start:end]])
            )
        start = end * (seed % 2)  # or each export starts at the beginning
    assert [order for order, kind in events("basket", "kind") if kind == "purchase"] == kept


def test_returns_of_two_variants_on_one_day_add_up(load):
    products(load, "tee,S tee,M")
    for rows in ("S,1,1 M,1,1", "S,-1,5", "M,-1,5"):
        lines = (f"ann,1,{row[:-1]}2024-01-0{row[-1]}" for row in rows.split())
        load("interactions", "\n".join(["user,basket,item,quantity,timestamp", *lines]))
    assert events("kind") == [("return",)]


def test_a_file_with_one_moved_variant_renames_nothing(load):
    products(load, "tee,S tee,KID")
    load("interactions", "user,item\nann,S\nbob,KID")
    products(load, "kids,KID")
    assert events("visitor__key", "item__key") == [("ann", "tee"), ("bob", "kids")]


def test_a_rename_is_announced_and_waits_for_the_whole_import(load, monkeypatch):
    products(load, "tee,S")
    assert "'tee' to 'shirt'" in products(load, "shirt,S", "--dry-run")
    with monkeypatch.context() as patch:
        patch.setattr("recframework.files.item_writing.move_history", Mock(side_effect=OSError))
        with pytest.raises(CommandError):
            products(load, "shirt,S")
    assert list(items()) == ["tee"]
    products(load, "shirt,S")
    load("interactions", "user,item\nann,tee")
    assert events("item__key") == [("shirt",)]


def test_partial_refunds_of_money_add_up_and_outlast_a_reload(load):
    for amount, day in [(100, 1), (-60, 2), (100, 1), (-60, 2), (-40, 3)]:
        assert events("kind") in ([], [("purchase",)])
        load("interactions", f"user,basket,item,amount,timestamp\nann,1,A,{amount},2024-01-0{day}")
    assert events("kind") == [("return",)]


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(
    ("sales", "refund", "kind"),
    [
        ("ann,,S,1,10 ann,,M,1,10", "ann,,S,-1,", "purchase"),
        ("ann,,S,1,10 ann,,M,1,10", "ann,,S,,-10", "purchase"),
        ("ann,,S,1,10 ann,,M,1,10", "ann,,S,0,-20", "return"),
        ("ann,,S,1, ann,,S,2,", "ann,,S,-1,", "purchase"),
        ("ann,,S,3,", "ann,,S,,-1", "purchase"),
        ("ann,,S,1,", "ann,,S,,-1", "return"),
        (",s1,S,3,", ",s2,S,-1,", "purchase"),
        ("ann,,S,3,", ",,S,-1,", "purchase"),
        (",s1,S,3,", "ann,s2,S,-3,", "return"),
    ],
)
def test_a_refund_is_weighed_against_its_whole_order(load, sales, refund, kind, together):
    load("items", "item,sku\ntee,S\ntee,M", *columns(["item=item", "item=sku"]))
    rows = [f"1,2024-01-01 15:00,{sale}" for sale in sales.split()], [f"1,2024-01-01,{refund}"]
    for lines in [rows[0] + rows[1]] if together else rows:
        header = "basket,timestamp,user,session,item,quantity,amount"
        load("interactions", "\n".join([header, *lines]))
    assert events("kind") == [(kind,)]


def test_a_quantity_follows_a_later_file(load):
    for units in (1, 3, -1):
        load("interactions", f"user,item,basket,quantity\nann,A,1,{units}")
    assert events("kind", "quantity") == [("purchase", 3)]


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


@pytest.mark.parametrize(
    ("refund", "kind"),
    [
        (",-5", "purchase"),
        ("1,-5", "purchase"),
        *((r, "return") for r in (",-100", ",(100.00)", ",100-")),
    ],
)
def test_money_is_weighed_against_money(load, refund, kind):
    load("interactions", f"user,item,quantity,amount\nann,A,1,100\nann,A,{refund}")
    assert events("kind") == [(kind,)]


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
    ("rows", "kinds"),
    [
        ("2,2024-01-01 -2,2024-01-05", ["return"]),
        ("2,2024-01-01 -1,2024-01-05", ["purchase"]),
        ("-1,2024-01-05 2,2024-01-01 -1,2024-01-06", ["return"]),
        ("-5,2024-01-01 3,2024-01-02 -1,2024-01-03", ["purchase"]),
        ("1,2024-01-01 -1,2024-01-02 3,2024-01-03 -1,2024-01-04", ["purchase"]),
        ("1,2024-01-01 -1,2024-01-05 1,2024-01-06", ["purchase"]),
    ],
)
def test_giving_back_all_of_a_sale_retracts_it(load, rows, kinds):
    content = "user,item,quantity,timestamp\n" + "\n".join(f"ann,A,{row}" for row in rows.split())
    for _ in range(2):
        load("interactions", content)
        assert [kind for (kind,) in events("kind")] == kinds


def test_a_return_in_a_later_file_and_a_guests_return(load):
    load("interactions", "user,basket,item,quantity\nann,1,A,1")
    output = load("interactions", "user,basket,item,quantity\nann,2,A,-1\n,3,B,1\n,3,B,-1\n,3,C,1")
    assert "4 read, 1 sales that were returned" in output
    stored = [("A", "return"), ("B", "return"), ("C", "purchase")]
    assert events("item__key", "kind") == stored


@pytest.mark.parametrize(
    ("who", "files", "kinds"),
    [
        *((who, ["3,1", "-1,2"], "purchase") for who in ("ann", "")),
        *((who, ["3,1", "-3,2"], "return") for who in ("ann", "")),
        ("ann", ["3,1", "3,1 -3,2"], "return"),  # exports overlap
        ("ann", ["1,1", "-1,2", "2,3", "-1,4"], "purchase return"),
        ("ann", ["1,1", "-1,2 1,3", "-1,4"], "return"),
        ("ann", ["1,1", "-1,2", "1,1 2,3", "-2,4"], "return return"),
    ],
)
def test_a_return_is_weighed_against_the_sales_of_earlier_files(load, who, files, kinds):
    for content in files:
        rows = (row.split(",") for row in content.split())
        lines = [f"{who},{day if who else 7},A,{units},2024-01-0{day}" for units, day in rows]
        load("interactions", "\n".join(["user,basket,item,quantity,timestamp", *lines]))
    assert [kind for (kind,) in events("kind")] == kinds.split()


@pytest.mark.parametrize(("units", "kind"), [(1, "purchase"), (3, "return")])
def test_a_row_of_the_kind_return_is_weighed_by_its_quantity(load, units, kind):
    load("interactions", f"user,item,kind,quantity\nann,A,purchase,3\nann,A,return,{units}")
    assert events("kind") == [(kind,)]


@pytest.mark.parametrize(
    "key", ["MAR-12", "12%", "TRUE", "false", "1-Jan", "SEPT2", "$5", "9 am", "'12"]
)
def test_exported_keys_stay_text(key):
    assert guard(key) == f"'{key}"
    assert unguard(guard(key)) == key


@pytest.mark.parametrize("key", ["MARBLE-12", "May", "True Blue", "100% wool", "12"])
def test_other_text_is_exported_as_it_is(key):
    assert guard(key) == key
