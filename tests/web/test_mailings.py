"""Lists for many people, what a mail does with them, and resting."""

import csv
import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.core import mail
from django.db.models import F

import recframework as recs
from recframework.ingest.sync import sync_all
from recframework.models import (
    Click,
    Exposure,
    Item,
    Participant,
    Placement,
    Problem,
    Receipt,
    Rule,
)
from recframework.sales.report import totals
from recframework.sales.retention import prune
from tests.host.models import Product
from tests.shops import edit, keys, manage
from tests.web.conftest import browser_client, examples, post
from tests.web.test_sales import ALWAYS

SHOP = "https://shop.example"


def whole(results):
    return results.heading, results.arm, [(r.object, r.reason, r.score, r.rules) for r in results]


def send(user, placement="for-you", **options):
    [(_, results)] = recs.recommend_many(placement, [user], sending=True, **options)
    return results


def test_each_gets_what_recommend_gives(goods, shop, monkeypatch):
    monkeypatch.setattr("recframework.widgets.mailing.BATCH", 4)
    monkeypatch.setattr("recframework.serving.people.MOST_JOINED", 2)
    for name, bought in (("regular", [goods.teapot]), ("trader", [goods.teapot, goods.lock])):
        recs.track(user := shop.user(name), goods.tea, "dislike")
        for product in bought:
            recs.track(user, product, "purchase")
        for number in range(30):  # which leave those out of their latest events
            recs.track(user, kind="search", query=f"tea bike {number}")
    recs.track(fresh := shop.user("fresh"), goods.bike)
    recs.track(fresh, goods.tea, "dislike")
    recs.opt_out(User.objects.first())
    shop.user("nobody")
    Product.objects.filter(pk=goods.cup.pk).update(in_stock=False)
    Rule.objects.create(name="up", action="boost", target=Item.objects.get(title="Bike Bell"))
    manage("recs_experiment", "start", "t", "--placement", "for-you", "--against", "nothing")
    users = User.objects.order_by("-username")
    questions = [{"n": 3}, {"n": 2, "offset": 1, "exclude": [goods.lock], "item": goods.teapot}]
    questions.append({"within": Product.objects.filter(name__contains="Bike")})
    for placement in Placement.objects.exclude(goal="audience").values_list("name", flat=True):
        for question in questions:
            many = [(u, whole(own)) for u, own in recs.recommend_many(placement, users, **question)]
            assert many == [
                (u, whole(recs.recommend(placement, user=u, **question))) for u in users
            ]
    assert Participant.objects.count() == len(users) - 1
    assert not Problem.objects.exists()


def test_mistakes_raise(goods):
    with pytest.raises(recs.UnknownPlacement):
        list(recs.recommend_many("nope", User.objects.all()))
    with pytest.raises(TypeError, match="a list or a QuerySet"):
        recs.recommend_many("for-you", User.objects.first())
    with pytest.raises(ValueError, match="https://"):
        recs.recommend_many("for-you", [], base_url="shop.example")


def test_the_manuals_mailing_is_sent_and_its_clicks_are_credited(goods, shop, settings):
    settings.MEDIA_URL = "/media/"
    Product.objects.update(photo="a.png")
    recs.track(ann := shop.user("ann", email="ann@shop.example"), goods.teapot)
    exec(examples("mailings.md", "python")[0], example := {})
    example["send_weekly_mail"](User.objects.filter(pk=ann.pk))
    [html] = (message.alternatives[0].content for message in mail.outbox)
    assert set(re.findall('src="(.*?)"', html)) == {f"{SHOP}/media/a.png"}
    pk, token = re.search(f'href="{SHOP}/products/(\\d+)/#recs=(.*?)"', html).groups()
    for device in (browser_client(), browser_client(REMOTE_ADDR="192.0.2.1")):
        post(device, "counts", {"clicked": [token]})
    shop.order(ann, Product.objects.get(pk=pk))
    sync_all()
    [total] = totals(*ALWAYS, by=())
    assert (total.impressions, total.clicks, total.revenue) == (6, 1, 10)
    recs.forget(ann)
    post(browser_client(), "counts", {"clicked": [token]})
    assert not Click.objects.exists()


def test_the_manuals_export_has_links_that_count(goods, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    manage(*examples("mailings.md", "console")[0].split()[2:])
    rows = list(csv.DictReader((tmp_path / "mail.csv").read_text("utf-8-sig").splitlines()))
    assert rows[0]["link"].startswith(f"{SHOP}/products/")
    post(browser_client(), "counts", {"clicked": [rows[0]["link"].partition("#recs=")[2]]})
    assert f"user:{Click.objects.get().visitor.key}" == rows[0]["for_user"]
    assert totals(*ALWAYS, by=())[0].impressions == len(rows)


def test_nothing_is_recorded_unless_it_is_sent_to_someone_willing(goods, shop):
    edit("for-you", rest_days=7)
    ann, bob = shop.user("ann"), shop.user("bob")
    recs.opt_out(bob)
    [(_, looked)] = recs.recommend_many("for-you", [ann])
    assert all(result.link == result.url for result in [*looked, *send(bob)])
    lists = recs.recommend_many("for-you", [ann, *User.objects.all()], sending=True, n=2)
    next(lists)
    lists.close()
    assert Exposure.objects.count() == 2


def test_what_was_sent_rests_except_for_pins(goods, shop):
    edit("for-you", rest_days=10)
    Rule.objects.create(name="pin", action="pin", target=Item.objects.get(title="Green Tea"))
    first, second = ([r.key for r in send(ann, n=3)] for ann in [shop.user("ann")] * 2)
    assert {*first} & {*second} == {str(goods.tea.pk)}
    ann = User.objects.get(username="ann")
    assert len(recs.export_person(ann)["shown"]) == 6
    Exposure.objects.update(at=F("at") - timedelta(days=11))
    assert keys("for-you", user=ann, n=3) == first
    prune()
    assert not Exposure.objects.exists()


def test_what_was_seen_often_and_ignored_rests(goods, member):
    edit("trending", rest_days=7, rest_after=2)
    client = member()

    def shown():
        return client.get("/recs/lists/trending/", {"n": 2, "tokens": 1}).json()["results"]

    ignored, clicked = shown()
    for report in ({"clicked": [clicked["token"]]}, {"seen": [clicked["token"]]}):
        post(client, "counts", {"seen": [ignored["token"]]})
        post(client, "counts", report)
        assert shown()[0]["key"] == ignored["key"]
        Exposure.objects.update(at=F("at") - timedelta(days=1))  # and a day passes
        Receipt.objects.all().delete()
    assert shown()[0]["key"] == clicked["key"]
    assert keys("trending")[0] == ignored["key"]
