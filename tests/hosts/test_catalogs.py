from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from django.db import connection, transaction
from django.db.models import F
from django.test.utils import CaptureQueriesContext
from django.utils.functional import SimpleLazyObject

import recframework as recs
from recframework.engine.data.read_items import MAX_ATTRIBUTES, read_items
from recframework.hosts.products import item_ref
from recframework.hosts.registry import catalogs
from recframework.ingest.html import to_text
from recframework.ingest.items import ItemRecord, Value, write_items
from recframework.ingest.losses import MassLoss
from recframework.ingest.sync import sync_all, sync_catalogs
from recframework.models import Attribute, Facet, Item, Rule, TableSize
from tests.host.models import Article, Brand, Category, Course, Product, Review, Variant
from tests.host.shop import Products, product, user
from tests.hosts.helpers import Everything, attributes, history

pytestmark = pytest.mark.django_db


def test_attributes_come_from_fields_relations_json_and_methods(register):
    register(
        "host.Product",
        Products,
        attributes=[
            *("brand__name", "categories", "price", "size", "in_stock", "specs__colour"),
            *("initial", "review__stars", "extras"),
        ],
        extras=lambda self, obj: {"finish": ["matt", "rough"], "litres": 1.5, "gap": float("nan")},
    )
    pot = product("Pot", brand=Brand.objects.create(name="Kiln"), size=2, specs={"colour": "blue"})
    pot.categories.set([Category.objects.create(name=name) for name in ("Tea", "Gifts")])
    Review.objects.create(product=pot, author=user("a"), stars=4)
    product("Bare", in_stock=False)
    sync_catalogs()
    assert attributes("Pot") == [
        *[("brand", "Kiln"), ("categories", "Gifts"), ("categories", "Tea"), ("finish", "matt")],
        *[("finish", "rough"), ("in_stock", "in stock"), ("initial", "P"), ("litres", "1.5")],
        *[("price", "10.00"), ("review__stars", "4"), ("size", "Large"), ("specs__colour", "blue")],
    ]
    numbers = Attribute.objects.filter(item__title="Bare", kind="number")
    assert dict(numbers.values_list("name", "number")) == {"price": 10, "litres": 1.5}


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>one</p><p>two<br>three</p><ul><li>a</li><li>b</li></ul>", "one two three a b"),
        ("<style>p {color: red}</style>Tea &amp; c<b>ak</b>e<script>x()</script>", "Tea & cake"),
        ("3 < 4,\n caf&eacute;&nbsp;au lait<!-- note -->", "3 < 4, café au lait"),
        ("", ""),
    ],
)
def test_html_becomes_text(html, text):
    assert to_text(html) == text


def test_text_that_no_database_stores_does_not_stop_the_scan(register):
    register("host.Product", Products, text=["odd"], odd=lambda self, obj: "<p>a\0b\ud800</p>")
    product("Pot")
    sync_catalogs()
    assert Item.objects.get().description == "ab"


def test_a_scan_changes_only_what_changed_and_sees_bulk_updates(shop):
    product("Pot"), product("Cup")
    sync_catalogs()
    before = dict(Item.objects.values_list("title", "changed_at"))
    Product.objects.filter(name="Cup").update(price=12)
    counts = sync_catalogs()["host.product"]
    assert (counts["added"], counts["changed"], counts["unchanged"]) == (0, 1, 1)
    after = dict(Item.objects.values_list("title", "changed_at"))
    assert after["Pot"] == before["Pot"]
    assert after["Cup"] > before["Cup"]
    assert attributes("Cup") == [("price", "12.00")]


def test_queries_do_not_grow_with_rows(shop):
    brand, buyer = Brand.objects.create(name="Kiln"), user("a")

    def queries(more):
        for number in range(more):
            shop.order(buyer, product(f"P{number}", brand=brand), email=f"{number}@example.com")
        with CaptureQueriesContext(connection) as captured:
            sync_all()
        return len(captured)

    queries(1)
    assert queries(2) == queries(40)
    assert len(history()) == 43


def test_cards_have_defaults_and_cost_one_query(register, django_assert_num_queries):
    register(
        "host.Product", Products, title="brand__name", scope="brand", price=lambda s, o: o.price * 2
    )
    register("host.Article", Everything)
    brand = Brand.objects.create(name="Kiln")
    pot, hidden = product("Pot", brand=brand, photo="pot.png"), product("No", in_stock=False)
    catalog = catalogs["host.product"]
    with django_assert_num_queries(1):
        found = catalog.fetch([str(pot.pk), str(hidden.pk), "not a number"], None)
        [(card, [scope])] = [(catalog.card(obj), catalog.scopes_of(obj)) for obj in found.values()]
    assert card == ("Kiln", f"/products/{pot.pk}/", "/pot.png", Decimal(20))
    assert scope == str(brand.pk)
    assert catalogs["host.article"].card(Article(name="News")) == ("News", "", "", None)


def test_a_card_that_reads_many_rows_costs_one_more_query(register, django_assert_num_queries):
    register("host.Product", Products, image="variants__name")
    ids = [str(Variant.objects.create(name=n, product=product(n)).product_id) for n in "abc"]
    catalog = catalogs["host.product"]
    with django_assert_num_queries(2):
        assert {catalog.card(obj).image for obj in catalog.fetch(ids, None).values()} == set("abc")


def test_integer_uuid_and_string_keys_are_kept_apart(register):
    for model in ("Product", "Article", "Course"):
        register(f"host.{model}", Everything)
    objects = [product("Pot", pk=7), Article.objects.create(name="News")]
    objects += [Course.objects.create(pk=key, name=key) for key in ("7", "007", "a:b/c")]
    sync_catalogs()
    assert {item.ref for item in Item.objects.all()} == set(map(item_ref, objects))
    for obj in objects:
        assert catalogs[obj._meta.label_lower].fetch([str(obj.pk)], None) == {str(obj.pk): obj}


def test_variants_fold_into_their_parent(register, django_assert_num_queries):
    register("host.Product", Products, variants="children")
    shirt = product("Shirt")
    small = product("", parent=shirt)
    sync_catalogs()
    assert Item.objects.get().title == "Shirt"
    with django_assert_num_queries(0):
        assert item_ref(small) == item_ref(SimpleLazyObject(lambda: shirt)) == item_ref(shirt)


def test_variants_may_be_a_model_of_their_own(register):
    register("host.Product", Products, variants="variants")
    shirt = product("Shirt")
    assert item_ref(Variant(product=shirt)) == item_ref(shirt)
    with pytest.raises(TypeError, match=r"host\.Brand has no Catalog"):
        item_ref(Brand(pk=1))


def test_a_retired_product_comes_back_under_its_key_with_history_and_rules(register):
    register("host.Product", Products, key="sku")
    pot, _ = product("Pot", sku="P1"), product("Cup", sku="C1")
    recs.track(user("a"), pot, "like")
    rule = Rule.objects.create(name="pin", action="pin", target=Item.objects.get())
    pot.delete()
    assert sync_catalogs()["host.product"]["retired"] == 1
    assert Item.objects.get(key="P1").retired
    again = product("New pot", sku="P1")
    sync_catalogs()
    item = Item.objects.get(key="P1", retired=False)
    assert (item.ref, history(), item.pk) == (item_ref(again), ["New pot"], rule.target_id)


def test_products_without_a_key_of_their_own_are_still_items(register, commit):
    register("host.Product", Products, key="sku")
    first, blank = product("A", sku="S"), product("B")
    sync_catalogs()
    with commit():
        copy = product("C", sku="S")
    for _ in range(2):
        assert dict(Item.objects.filter(retired=False).values_list("object_id", "key")) == {
            str(first.pk): "S",
            str(blank.pk): f"pk:{blank.pk}",
            str(copy.pk): f"pk:{copy.pk}",
        }
        sync_catalogs()


@pytest.mark.parametrize("left", [0, 5])
def test_a_half_reloaded_catalogue_stops_the_scan_until_it_has_lasted(shop, left):
    products = [product(f"P{number}") for number in range(10)]
    shop.order(user("a"), *products)
    sync_all()
    Product.objects.filter(pk__in=[each.pk for each in products[left:]]).delete()
    for _ in range(2):
        with pytest.raises(MassLoss, match=f"{left} rows where it had 10"):
            sync_all()
    assert (Item.objects.filter(retired=False).count(), len(history())) == (10, 10)
    TableSize.objects.update(small_since=F("small_since") - timedelta(hours=2))
    sync_all()
    assert Item.objects.filter(retired=False).count() == left


def test_items_of_a_catalogue_no_longer_registered_are_retired(shop):
    product("Pot")
    sync_catalogs()
    catalogs.clear()
    sync_catalogs()
    assert Item.objects.get().retired


def test_private_attributes_by_lookup_or_name(register, settings):
    settings.RECFRAMEWORK = {"PRIVATE_ATTRIBUTES": ["brand__name"]}
    register("host.Product", Products, private=["supplier"])
    product("Pot", supplier="Acme", brand=Brand.objects.create(name="Kiln"))
    sync_catalogs()
    assert ("supplier", "Acme") in attributes("Pot")
    assert {facet.name for facet in Facet.objects.filter(private=True)} == {"supplier", "brand"}


def test_the_date_of_listing_can_be_the_sites_own(register):
    listed = datetime(2020, 1, 2, tzinfo=UTC)
    register("host.Product", Products, added=lambda self, obj: listed.date())
    product("Pot")
    sync_catalogs()
    assert Item.objects.get().created_at == listed


def test_a_saved_product_is_synced_on_commit_with_its_relations(shop, commit):
    with commit():
        pot = product("Pot")
        assert not Item.objects.exists()
    tea = Category.objects.create(name="Tea")
    with commit():
        tea.product_set.add(pot)
    assert attributes("Pot") == [("categories", "Tea"), ("price", "10.00")]


def test_a_product_that_was_rolled_back_is_no_item(shop, commit):
    with commit():
        with transaction.atomic():
            product("Never")
            transaction.set_rollback(True)
        product("Pot")
    assert [item.title for item in Item.objects.all()] == ["Pot"]


def test_a_failing_method_does_not_break_the_sites_save(register, commit, caplog):
    register("host.Product", Products, title=lambda self, obj: 1 / 0)
    with commit():
        product("Pot")
    assert Product.objects.count() == 1
    assert "Failed while syncing a saved host.Product" in caplog.text


def test_long_descriptions_are_written_in_statements_that_any_database_takes(shop):
    long = (Product(name=f"{n}", description="é" * 60_000) for n in range(300))
    Product.objects.bulk_create(long, batch_size=10)
    sizes = []

    def measure(execute, sql, params, *rest):
        sizes.append(sum(len(str(value).encode()) for value in params or ()))
        return execute(sql, params, *rest)

    with connection.execute_wrapper(measure):
        sync_catalogs()
    assert Item.objects.count() == 300
    assert max(sizes) < 4_000_000


def test_a_build_reads_only_the_commonest_of_thousands_of_attributes(db):
    noise = [Value(f"key {n}", "x") for n in range(5000)]
    write_items(
        ItemRecord(f"{n}", attributes=[Value("zone", f"{n % 2}"), *noise * (n == 0)])
        for n in range(20)
    )
    items, _ = read_items()
    assert len(items.categories) == MAX_ATTRIBUTES
    assert items.categories["zone"][:2] == [["0"], ["1"]]
