"""A later file gives an order to another buyer, or a variant to another product."""

from unittest.mock import Mock

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError

import recframework as recs
from tests.files.conftest import (
    AS_ORDERS,
    SHOPIFY,
    SHOPIFY_ORDERS,
    columns,
    events,
    items,
    products,
    run,
)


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
