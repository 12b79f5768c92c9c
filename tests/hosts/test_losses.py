"""A table that is being reloaded costs nothing, and staff can say that a loss is meant."""

from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError
from django.db.models import F
from django.utils import timezone

import recframework as recs
from recframework.ingest.losses import MassLoss
from recframework.ingest.sync import sync_all
from recframework.models import Click, Erasure, TableSize
from tests.host.models import Order, OrderLine, Product
from tests.host.shop import order, product, user
from tests.hosts.helpers import click, did, history, revenue, visit
from tests.shops import build, only

pytestmark = pytest.mark.django_db


@pytest.fixture
def buyers(shop):
    """Forty people with an old order each, the first of whom had clicked."""
    only("trending")
    pot, people = product("Pot"), [user(f"buyer{number}") for number in range(40)]
    sync_all()
    click(visit(people[0]), pot)
    Click.objects.update(at=(then := timezone.now() - timedelta(days=200)))
    for buyer in people:
        order(buyer, pot, placed_at=then + timedelta(hours=1))
    build()
    return people


def first(model, count):
    return model.objects.filter(
        pk__in=list(model.objects.order_by("pk")[:count].values_list("pk", flat=True))
    )


@pytest.mark.parametrize("missing", [12, 40])
@pytest.mark.parametrize("through_the_orm", [False, True])
def test_a_build_stops_while_orders_are_reloaded(buyers, commit, missing, through_the_orm):
    lines = list(first(OrderLine, missing))
    with commit(execute=through_the_orm):
        first(OrderLine, missing).delete()
    for _ in range(2):
        with pytest.raises(CommandError, match=f"{40 - missing} rows where it had 40"):
            build()
        TableSize.objects.update(small_since=F("small_since") - timedelta(days=1))
    assert (len(history()), revenue()) == (40, 10)
    OrderLine.objects.bulk_create(lines)
    build()
    assert (len(history()), revenue()) == (40, 10)


def test_orders_that_were_cancelled_one_by_one_are_no_surprise(buyers, commit):
    for placed in first(Order, 15):
        placed.status = "cancelled"
        with commit():
            placed.save()
    build()
    assert len(history()) == 25


def test_users_who_are_briefly_missing_are_not_erased(buyers):
    first(User, 19)._raw_delete("default")
    with pytest.raises(MassLoss, match="21 rows where it had 40"):
        sync_all()
    User.objects.bulk_create(buyers[:19])
    sync_all()
    assert (did(buyers[0]), Erasure.objects.count()) == (["Pot"], 0)


def test_staff_can_say_that_a_loss_is_meant_and_a_further_one_is_not(buyers, admin_client):
    def stops():
        with pytest.raises(MassLoss):
            sync_all()
        return admin_client.get("/admin/recframework/overview/").content.decode()

    first(User, 12)._raw_delete("default")
    assert "28 rows where it had 40" in stops()
    pk = TableSize.objects.get(small_since__isnull=False).pk
    admin_client.post(f"/admin/recframework/overview/accept/{pk}/")
    first(User, 12)._raw_delete("default")
    assert "The loss is meant" in stops()
    build("--accept-loss")
    assert len(history()) == 16
    assert recs.export_person(buyers[0])["identities"] == []
    assert b"is meant" not in admin_client.get("/admin/recframework/overview/").content


def test_lines_that_lost_their_product_in_a_reload_stop_a_build_too(buyers):
    OrderLine.objects.update(product=None)
    with pytest.raises(MassLoss, match="0 rows where it had 40"):
        sync_all()


def test_deleting_a_regular_customer_is_no_loss(buyers):
    for _ in range(15):
        order(buyers[0], Product.objects.get())
    sync_all()
    buyers[0].delete()
    sync_all()
    assert len(history()) == 39
