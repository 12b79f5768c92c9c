"""Order lines name variants, and recommendations are about products."""

import pytest
from django.core.management import CommandError

import recframework as recs
from tests.files.conftest import events, items, run, wipe
from tests.shops import build, only

BY_HANDLE = ["--column=item=Handle", "--column=item=SKU"]
HEADER = "Handle,SKU,title,brand,Status,price\n"


@pytest.fixture
def products(load):
    return lambda rows, *options: load("items", HEADER + rows, *BY_HANDLE, *options)


def test_orders_that_name_a_variant_count_for_its_product(load):
    products = "Handle,Title,Variant SKU\nhat,Hat,HAT\nhat,,HAT-L\nmug,Mug,1001\njug,Jug,"
    for _ in range(2):
        load("items", products, "--column=item=Handle", "--column=item=Variant SKU")
        load("interactions", "basket,item,title\n1,HAT,Hat - S\n2,HAT-L,Hat - L\n2,1001.0,Mug")
        assert events("basket", "item__key") == [("1", "hat"), ("2", "hat"), ("2", "mug")]
        assert [item["title"] for item in items().values()] == ["Hat", "Mug", "Jug"]


def test_a_variant_that_history_made_an_item_of_is_pointed_out(load):
    load("interactions", "basket,item\n1,HAT-L")
    output = load("items", "Handle,SKU\nhat,HAT-L", *BY_HANDLE)
    assert "1 variants are stored as items of their own ('HAT-L')" in output


def test_shopifys_apostrophe_is_not_part_of_a_key(products, load):
    products("hat,'1001,Hat,Acme,active,9")
    load("interactions", "basket,item\n1,1001")
    assert events("item__key") == [("hat",)]


def test_a_variant_without_its_products_row_clears_nothing_and_publishes_nothing(products):
    products("hat,H-S,Hat,Acme,active,9")
    products("hat,H-L,,,,11\ncap,C-L,,,,5")
    assert items()["hat"] == {"title": "Hat", "available": True, "brand": ["Acme"], "price": 11}
    assert not items()["cap"]["available"]


@pytest.mark.parametrize("step", [1, -1])
def test_a_key_that_a_draft_copied_counts_for_the_product_on_sale(products, load, step):
    output = products("\n".join(["hat,H,Hat,,active,9", "copy,H,Hat,,draft,9"][::step]))
    assert "1 keys belong to several products ('H')" in output
    load("interactions", "basket,item\n1,H")
    assert events("item__key") == [("hat",)]


def test_a_variants_key_that_was_rewritten_is_noticed(products, load):
    products("hat,00123,Hat,,active,9")
    with pytest.raises(CommandError, match="'123' is new, but '00123' is stored"):
        load("interactions", "basket,item\n1,123")
    load("interactions", "basket,item\n1,123", "--alike=join")
    assert events("item__key") == [("hat",)]
    with pytest.raises(CommandError, match="has rounded the variant"):
        products("cap,4.00638E+12,Cap,,active,9")


def test_a_number_that_pandas_rewrote_in_one_column_is_one_item(load):
    content = "Parent,SKU,title\n,100.0,Shirt\n100,101.0,Shirt - S"
    load("items", content, "--column=item=Parent", "--column=item=SKU")
    assert [item["title"] for item in items().values()] == ["Shirt"]


def test_history_follows_a_product_whose_handle_changed(products, load):
    for handle in ("hat", "sunhat", "hat"):
        products(f"{handle},H-S,Hat,,active,9\n{handle},H-L,,,,9")
        load("interactions", "basket,item\n1,H-S")
        assert (list(items()), events("item__key")) == ([handle], [(handle,)])


def test_a_file_of_stock_by_variant_is_asked_about(products, load):
    products("hat,H,Hat,,active,9")
    with pytest.raises(CommandError, match="'H' is a variant of 'hat'"):
        load("items", "item,available\nH,0")
    load("items", "item,available\nH,0", "--alike=join")
    assert {key: item["available"] for key, item in items().items()} == {"hat": False}


def test_an_exact_export_keeps_the_keys_of_variants(products, load, tmp_path):
    products("hat,H-S,Hat,,active,9\nhat,H-L,,,,9\nmug,M,Mug,,active,4")
    run("recs_export", "items", tmp_path / "items.jsonl")
    wipe()
    load("items", None, name="items.jsonl")
    load("interactions", "basket,item\n1,H-L\n1,M")
    assert events("item__key") == [("hat",), ("mug",)]


def test_a_variant_gets_the_lists_of_its_product(products, load, client, settings):
    settings.ROOT_URLCONF = "tests.web.urls"
    only("others-also-bought")
    products("hat,H,Hat,,active,9\nmug,M,Mug,,active,4")
    load("interactions", "basket,item\n1,H\n1,M\n2,H\n2,M")
    build()
    results = recs.recommend("others-also-bought", item="H")
    assert [r.reason for r in results] == ["Also bought with Hat"]
    answer = client.get("/recs/lists/others-also-bought/?item=H&catalog=").json()
    assert [r["reason"] for r in answer["results"]] == ["Also bought with Hat"]
