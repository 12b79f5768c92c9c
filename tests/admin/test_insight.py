"""Audiences, people, catalogue health and what sells."""

import csv
import io
from datetime import timedelta

from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import User
from django.utils import timezone

import recframework as recs
from recframework.ingest.sync import sync_all
from recframework.models import Click, DailyCount, Interaction, Visitor
from tests.admin.conftest import build, item, text
from tests.host.models import Brand, Category


def test_an_audience_downloads_as_text_and_is_logged(boss, goods):
    members = recs.audience(goods.red_teapot, 3)
    User.objects.filter(pk=members[0].key).update(username="=SUM(A1)")
    response = boss.get("audience/", item=item(goods.red_teapot).pk, m=3)
    assert f"=SUM(A1) {members[0].reason}" in text(response)
    assert not LogEntry.objects.exists()

    download = boss.press(response, "Download CSV")
    rows = list(csv.DictReader(io.StringIO(download.content.decode("utf-8-sig"))))
    assert [row["key"] for row in rows] == [member.key for member in members]
    assert rows[0]["username"] == "'=SUM(A1)"
    log = LogEntry.objects.get()
    assert (log.user, log.get_edited_object().title) == (boss.user, "Red Teapot")
    assert log.change_message == "Downloaded an audience of 3."


def test_a_person_is_found_shown_exported_and_erased(boss, goods):
    [found] = boss.get("visitor/suggest/", term="SHOPPER3").json()["results"]
    assert found["text"] == "shopper3"
    assert "shopper3 account" in boss.read("visitor/", q="shopper3")
    path = f"visitor/{found['id']}/"
    response = boss.get(path + "change/")
    assert "purchase Green Tea" in text(response)
    assert "entropy" in text(response)
    assert len(boss.press(response, "Export").json()["interactions"]) == 2

    events = Interaction.objects.count()
    boss.press(boss.get(path + "delete/"), "Yes, erase")
    sync_all()
    assert not Visitor.objects.filter(pk=found["id"]).exists()
    assert Interaction.objects.count() == events - 2
    assert set(LogEntry.objects.values_list("object_repr", flat=True)) == {f"person {found['id']}"}


def test_catalogue_health(shop, staff):
    tea, bikes, odd, sale = (Category.objects.create(name=n) for n in ("Tea", "Bike", "tea ", "x"))
    acme = Brand.objects.create(name="Acme")

    def goods(word, category, count):
        made = [shop.product(f"{word} {n}", brand=acme) for n in range(count)]
        category.product_set.add(*made)
        return made

    teas, parts = goods("Leaf", tea, 4) + goods("Herb", odd, 1), goods("Wheel", bikes, 4)
    [mistagged] = goods("Wheel nut", tea, 1)
    # Bought only with bikes too, but so is everything with its tag.
    accessories = goods("Sticker", sale, 2)
    shop.product("Zither")
    for n in range(12):
        shop.order(shop.user(f"t{n}"), *teas)
        shop.order(shop.user(f"b{n}"), *parts, mistagged, accessories[n % 2])
    build()

    tables = staff("view_item").get("item/health/").context["tables"]
    strays, featureless, silent, spellings = (table.rows for table in tables)
    assert [row[1:] for row in strays] == [["categories", "Tea", "Bike", "80%", 12]]
    assert "Wheel nut" in strays[0][0]
    assert len(featureless) == 1
    assert "Zither" in featureless[0][0]
    assert silent == [["price", "Every product has the same value."]]
    assert spellings == [["categories", "“Tea” ×5, “tea” ×1"]]


def test_what_sells(boss, goods):
    sale = item(goods.tea).interactions.first()
    where = {"placement": "cart", "strategy": "content"}
    Click.objects.create(visitor=sale.visitor, item=sale.item, at=sale.at - timedelta(1), **where)
    DailyCount.objects.create(day=timezone.now(), impressions=2000, clicks=50, **where)
    shown = boss.read("dailycount/")
    assert "cart 2,000 50 2.5% 1 10.00" in shown
    assert "content 2,000 50 2.5% 1 10.00" in shown
    assert "Impressions best day: 2,000" in shown
    assert "Orders 1" in boss.read("dailycount/", placement="cart")
    assert "Nothing was counted" in boss.read("dailycount/", placement="trending")
    assert "1 to 366 days" in boss.read("dailycount/", first="2001-01-01")


def test_numbers_in_charts_and_buttons_ignore_the_locale(boss, goods, settings):
    settings.LANGUAGE_CODE, settings.USE_THOUSAND_SEPARATOR = "de", True
    DailyCount.objects.create(day=timezone.now(), impressions=2000, clicks=50)
    response = boss.get("dailycount/")
    assert "2.000" in text(response)
    assert 'width="3.33%"' in response.text
