"""Customers who are not users."""

import pytest
from django.contrib.auth import login
from django.core.checks import run_checks

import recframework as recs
from recframework.ingest.sync import sync_all
from recframework.models import Strategy, Visitor
from tests.host.models import Customer, Product
from tests.host.shop import Customers, Products, Purchases, customer, order, product, user
from tests.hosts.helpers import did, history, titles, visit
from tests.shops import build, edit, manage, only

pytestmark = pytest.mark.django_db


@pytest.fixture
def pot(register):
    register("host.Product", Products, key="sku")
    register("host.Customer", Customers)
    register("host.OrderLine", Purchases, user="order__client")
    return product("Pot", sku="P1")


@pytest.fixture
def regulars(pot):
    """Ann has no login and Bob has one; both have the pot, which others bought with the cup."""
    only("for-you", "audience")
    edit("audience", strategy=Strategy.objects.get(name="bought-together"))
    cup, ann, bob = product("Cup"), customer("Ann"), customer("Bob", login=user("bob"))
    product("Anvil")
    for name in ("Cat", "Dan"):
        order(None, pot, cup, client=customer(name))
    for each in (ann, bob):
        order(None, pot, client=each)
    recs.track(user("staff"), pot, "view")
    build()
    return ann, bob, cup


def test_customers_get_lists_and_join_audiences(regulars, settings):
    ann, bob, cup = regulars
    for who in (ann, bob, bob.login):
        assert titles(recs.recommend("for-you", user=who)) == ["Cup", "Anvil"]
    assert titles(recs.rank(Product.objects.all(), user=ann))[::2] == ["Cup", "Pot"]
    assert {(m.key, m.user) for m in recs.audience(cup)} == {(str(c.pk), c) for c in (ann, bob)}
    Customer.objects.filter(pk=bob.pk).update(newsletter=False)
    settings.RECFRAMEWORK = {"AUDIENCE_FILTER": lambda rows: rows.filter(newsletter=True)}
    assert [member.user for member in recs.audience(cup)] == [ann]


def test_the_api_the_admin_and_exports_name_customers(regulars, admin_client, tmp_path, settings):
    settings.ROOT_URLCONF = "tests.web.urls"
    ann, bob, cup = regulars
    members = admin_client.get("/recs/audience/", {"item": cup.pk}).json()["results"]
    assert {(m["customer"], m["account"], m["user"]) for m in members} == {
        (str(ann.pk), None, None),
        (str(bob.pk), str(bob.login_id), None),
    }
    event = {"kind": "purchase", "item": cup.pk, "customer": ann.pk}
    assert admin_client.post("/recs/events/", event, "application/json").status_code == 204
    listed = admin_client.get("/recs/lists/for-you/", {"customer": ann.pk}).json()["results"]
    assert [result["title"] for result in listed] == ["Anvil"]
    settings.ROOT_URLCONF = "tests.urls"
    page = admin_client.get("/admin/recframework/visitor/", {"q": "an"})
    assert {visitor.name for visitor in page.context["cl"].result_list} == {"Ann", "Dan"}
    manage("recs_export", "lists", str(file := tmp_path / "lists.csv"))
    assert f'"customer:{bob.pk}",1,' in file.read_text()


@pytest.mark.parametrize("noticed", ["on saving", "by the scan"])
def test_a_customer_and_their_new_login_are_one_person(pot, noticed):
    order(None, pot, client=(ann := customer("Ann")))
    sync_all()
    recs.track(ann, pot, "like")
    recs.track(request := visit(), pot, "view")
    login(request, account := user("ann"))
    ann.login = account
    if noticed == "on saving":
        ann.save()
    else:
        Customer.objects.update(login=account)
    for _ in range(2):
        if noticed == "on saving" or _:
            assert [
                did(who, k) for who in (ann, account) for k in ("purchase", "like", "view")
            ] == [["Pot"]] * 6
            assert Visitor.objects.count() == 1
        sync_all()


@pytest.mark.parametrize("how", ["customer", "login", "email", "deleted", "login deleted"])
def test_erasure_follows_and_outlasts_a_new_login(pot, how):
    ann = customer("Ann", email="ann@example.com", login=user("ann") if "login" in how else None)
    order(None, pot, client=ann, email="billing@example.com")
    order(None, pot, email="ann@example.com")
    sync_all()
    order(None, pot, client=ann)
    {
        "customer": lambda: recs.forget(ann),
        "login": lambda: recs.forget(ann.login),
        "email": lambda: recs.forget(email="ANN@example.com"),
        "deleted": ann.delete,
        "login deleted": lambda: ann.login.delete(),
    }[how]()
    Customer.objects.update(login=user("another"))
    sync_all()
    assert (history(), Visitor.objects.count()) == ([], 0)


def test_a_refusal_follows_a_customer_to_their_login_and_back(pot):
    recs.opt_out(ann := customer("Ann"))
    ann.login = account = user("ann")
    ann.save()
    assert not recs.track(account, pot, "view")
    ann.login = None
    ann.save()
    assert not recs.track(ann, pot, "view")
    recs.opt_in(ann)
    assert recs.track(ann, pot, "view")


def test_a_file_may_name_customers(pot, tmp_path):
    ann, bob = customer("Ann"), customer("Bob", login=user("bob"))
    (file := tmp_path / "till.csv").write_text("user,item\nAnn,P1\nBob,P1\nNobody,P1")
    manage("recs_import", "interactions", str(file), "--customers", "name")
    assert (did(ann), did(bob.login), len(history())) == (["Pot"], ["Pot"], 2)


def test_a_key_is_a_mistake_on_a_site_with_no_imported_people(pot):
    for ask in (lambda: recs.recommend("for-you", user="ann"), lambda: recs.rank([pot], user=7)):
        with pytest.raises(ValueError, match="this site has no imported people"):
            ask()
    recs.track("bob", pot, "view")
    assert not recs.recommend("for-you", user="ann")


@pytest.mark.parametrize(
    ("model", "options", "error"),
    [
        ("host.Customer", {}, None),
        ("host.Customer", {"user": "logn"}, "E012"),
        ("host.Customer", {"user": "name"}, "E031"),
        ("host.Customer", {"email": "order__email"}, "E031"),
        ("auth.User", {"user": None}, "E030"),
    ],
)
def test_checks(register, model, options, error):
    register(model, Customers, **options)
    assert [found.id[-4:] for found in run_checks(tags=["recframework"])] == [error] * bool(error)


def test_a_refusal_at_an_address_covers_a_customer_made_at_checkout(pot):
    recs.opt_out(user("ann", email="ann@example.com"))
    order(None, pot, client=customer("Ann", email="Ann@example.com"))
    sync_all()
    assert history() == []


def test_deleting_a_duplicate_customer_spares_the_other(pot):
    kept, duplicate = (customer(name, email="ann@example.com") for name in ("Ann", "Anne"))
    order(None, pot, client=kept)
    duplicate.delete()
    sync_all()
    assert did(kept) == ["Pot"]
