import pytest
from django.core.management import CommandError

from recframework.models import Facet, Item
from tests.files.conftest import attributes, items

SHOP = """Handle,Name,Body,Vendor,Tags,Published,Size,Cost,Picture
pot,Pot &amp; lid,<p>Holds<br>tea</p><style>p{}</style>,"Smith, Jones","tea, blue",true,S,4,a.png
pot,,,,,,M,9,b.png
pot,,,,,,10,5,
mug,Mug <large>,,Acme,tea,false,S,2,"https://x.test/1.png, https://x.test/2.png"
"""
COLUMNS = ["--column", "item=Handle", "--column", "title=name", "--column", "description=Body"]


def test_rows_that_share_a_key_fold_into_one_item(load):
    load("items", SHOP, *COLUMNS, "--column", "image=Picture")
    assert items()["pot"] == {
        "title": "Pot & lid",
        "description": "Holds tea",
        "available": True,
        "Vendor": ["Smith, Jones"],
        "Tags": ["tea", "blue"],
        "Size": ["S", "M", "10"],
        "Cost": 5,
    }
    mug = Item.objects.get(key="mug")
    assert (mug.title, mug.available, mug.image) == ("Mug <large>", False, "https://x.test/1.png")


def test_attributes_are_chosen_renamed_typed_and_hidden(load):
    options = ["--attributes", "Vendor", "--column", "price=Cost", "--type", "vendor=list"]
    load("items", SHOP, *COLUMNS, *options, "--private", "Cost")
    assert attributes(Item.objects.get(key="pot")) == {"price": 5, "Vendor": ["Smith", "Jones"]}
    assert [facet.name for facet in Facet.objects.filter(private=True)] == ["price"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--column", "titel=Name"], "titel is unknown"),
        (["--column", "user=Name"], "does not apply"),
        (["--column", "title=Nome"], "No column is named 'Nome'"),
        (["--private", "Margin"], "not among the attributes"),
        (["--where", "Cost"], "needs a column"),
        (["--where", "Name~("], "--where"),
        (["--kind", "view"], "--kind applies to interactions"),
    ],
)
def test_a_mistaken_option_is_named(load, options, cause):
    with pytest.raises(CommandError, match=cause):
        load("items", SHOP, "--column", "item=Handle", *options)


def test_types_follow_the_whole_column(load):
    prose = "one two three four five six seven eight nine"
    load("items", f"item,code,weight,mixed,care\nA,007,2 kg,2 kg,{prose}\nB,12,n/a,5 g,")
    found = attributes(Item.objects.get(key="A"))
    assert found == {"code": ["007"], "weight": 2, "mixed": ["2 kg"], "care": prose}


def test_a_later_file_keeps_the_name_and_type_of_an_attribute(load):
    load("items", "item,size\nA,M\nB,8")
    load("items", "item,SIZE\nB,10")
    assert items()["B"] == {"title": "", "available": True, "size": ["10"]}


def test_variants_fold_into_the_first_column_that_is_filled(load):
    table = (
        "SKU,Parent,title,In stock?\nred,tee,Red tee,0\ntee,,Tee,\nblue,tee,Blue tee,3\ncap,,Cap,0"
    )
    load("items", table, "--column", "item=Parent", "--column", "item=SKU")
    assert items() == {
        "tee": {"title": "Tee", "available": True},
        "cap": {"title": "Cap", "available": False},
    }


def test_a_year_of_publication_is_an_attribute(load):
    load("items", "item,published\nA,1999")
    assert items()["A"]["published"] == 1999


def test_a_file_changes_only_the_columns_that_it_has(load):
    load("items", "item,title,tags,brand\nA,Pot,tea,Acme\nB,Mug,tea,Acme")
    before = Item.objects.get(key="B").changed_at
    assert "1 changed, 1 already" in load("items", "item,available,tags\nA,no,\nB,yes,tea")
    assert items()["A"] == {"title": "Pot", "available": False, "brand": ["Acme"]}
    assert Item.objects.get(key="B").changed_at == before


def test_awkward_keys_are_kept_apart(load):
    keys = ["SKU", "sku", "skú", "a:b/c", "7", "007", "7.0", "NULL", "total"]
    load("items", "item,title\n" + "".join(f"{key},Mug\n" for key in keys))
    assert sorted(items()) == sorted(keys)


def test_nested_json_has_dotted_columns(load):
    line = '{"item": 1, "brand": {"name": "Acme"}, "variants": [{"size": "S|M"}, {"size": "L"}]}'
    load("items", line, name="file.jsonl")
    assert attributes(Item.objects.get()) == {"brand.name": ["Acme"], "variants.size": ["S|M", "L"]}
