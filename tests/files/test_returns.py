"""Returns are weighed against their sales, in one file or across several."""

import random

import pytest

from tests.files.conftest import (
    columns,
    events,
    products,
)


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
