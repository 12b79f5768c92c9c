"""Who gets which arm, through every way in."""

import pytest
from django.contrib.auth import login
from django.core.cache import cache
from django.db import connection
from django.test.utils import CaptureQueriesContext

import recframework as recs
from recframework.models import Control, Participant, Visitor
from tests.experiments.conftest import by_arm, experiment, report, start
from tests.manual import examples
from tests.shops import build, keys
from tests.web.conftest import browser_client, post, render, titles
from tests.web.test_sales import request_of

BOUGHT = "others-also-bought"
WIDGET = f'{{% recommend "{BOUGHT}" item=product %}}'


def browsers(count):
    made = [browser_client() for _ in range(count)]
    for client in made:
        client.session.save()
    return made


def in_each_arm(goods, rf):
    """A browser that has entered each arm, by the arm's name."""
    found = {}
    while len(found) < 2:
        [client] = browsers(1)
        found[recs.recommend(BOUGHT, item=goods.teapot, request=request_of(client, rf)).arm] = (
            client
        )
    return found


def test_each_arm_shows_its_own_strategy_and_people_stay_in_it(goods, crowd):
    people, ask = crowd(40), {"item": goods.teapot, "n": 2}
    expected = {"also-bought": keys(BOUGHT, **ask), "nothing": [], "site": []}
    expected["similar"] = keys("similar-items", **ask)
    start(against="similar nothing site")
    arms = [recs.recommend(BOUGHT, user=user, **ask).arm for user in people]
    assert [keys(BOUGHT, user=user, **ask) for user in people] == [expected[arm] for arm in arms]
    assert by_arm("people") == {name: arms.count(name) for name in expected}
    assert set(arms) == set(expected)
    assert recs.recommend("similar-items", user=people[0], **ask).arm == ""


def test_it_costs_one_query_and_one_write(goods, crowd):
    [user] = crowd(1)

    def statements():
        recs.recommend("trending")  # loads the configuration
        with CaptureQueriesContext(connection) as queries:
            recs.recommend("trending", user=user)
        return [each["sql"].split()[0] for each in queries if "SAVEPOINT" not in each["sql"]]

    before = statements()
    start(placement="trending", against="trending")
    experiment("start", "all", "--site-wide", "--shares", "99", "1")
    assert sorted(statements()) == sorted([*before, "SELECT", "INSERT"])
    assert sorted(statements()) == sorted([*before, "SELECT"])
    assert Participant.objects.count() == 2


def test_those_whom_we_may_not_follow_get_todays_and_are_not_counted(goods, member, settings):
    experiment("start", "test", "--placement", BOUGHT, "--against=nothing", "--shares", "1", "199")
    url, client = f"/recs/lists/{BOUGHT}/?item={goods.teapot.pk}", member()
    answers = [browser_client().get(url)]  # no session
    answers += [client.get(url, headers=h) for h in ({"Sec-GPC": "1"}, {"User-Agent": "Googlebot"})]
    Control.change(tracking=False)
    answers.append(client.get(url))
    Control.change(tracking=True)
    recs.opt_out(client.user)
    answers.append(client.get(url))
    assert all(answer.json()["results"] and "arm" not in answer.json() for answer in answers)
    assert not Participant.objects.exists()
    recs.opt_in(client.user)
    assert client.get(url).json() | {"heading": ""} == {
        **{"placement": BOUGHT, "heading": "", "results": [], "arm": "nothing"}
    }


def test_a_back_end_asks_for_others_whatever_its_user_agent(goods, member, crowd):
    start()
    back_end, [user] = member("view_visitor"), crowd(1)
    for account in (user.pk, 10**6):
        query = {"item": goods.teapot.pk, "account": account}
        back_end.get(f"/recs/lists/{BOUGHT}/", query, headers={"User-Agent": "curl/8"})
    assert list(Participant.objects.values_list("kind", "key")) == [("user", str(user.pk))]


def test_the_arm_follows_a_browser_through_login_and_the_first_entry_wins(goods, shop, rf):
    start()
    for number, (arm, client) in enumerate(in_each_arm(goods, rf).items()):
        user, request = shop.user(f"new{number}"), request_of(client, rf)
        login(request, user)
        others = in_each_arm(goods, rf)
        counted = Participant.objects.count()
        for other in others.values():
            login(request_of(other, rf), user)
        assert Participant.objects.count() == counted - 2
        assert recs.recommend(BOUGHT, item=goods.teapot, user=user).arm == arm
        shop.order(user, goods.tea)
    build()
    assert by_arm("revenue") == {"also-bought": 10, "nothing": 10}


def test_a_build_keeps_people_who_did_nothing_and_erasure_does_not(goods, crowd):
    start()
    people = crowd(5)
    for user in people:
        recs.recommend(BOUGHT, item=goods.teapot, user=user)
    Visitor.objects.create(
        digest=Participant.objects.first().person_id, kind="user", key=people[0].pk
    )
    build()
    assert sum(by_arm("people").values()) == 5
    assert recs.export_person(people[1])["experiments"][0]["name"] == "test"
    recs.forget(people[1])
    recs.opt_out(people[2])
    people[3].delete()
    type(people[4]).objects.filter(pk=people[4].pk)._raw_delete("default")
    build()
    assert list(Participant.objects.values_list("key", flat=True)) == [str(people[0].pk)]


def test_no_arm_is_stored_in_a_shared_cache(goods, rf, settings):
    settings.PAGE, path = WIDGET, f"/cached/{goods.teapot.pk}/"
    start()
    clients = in_each_arm(goods, rf)
    cache.clear()
    first = browser_client().get(path, headers={"Sec-GPC": "1"})
    assert titles(first.text)
    assert (first["Vary"], first.get("Cache-Control")) == ("Cookie", None)
    for arm in ("nothing", "also-bought", "nothing"):
        assert bool(titles(clients[arm].get(path).text)) == (arm != "nothing")


def test_inside_the_cache_tag_a_widget_becomes_a_private_fragment(goods, rf):
    source = "{% load cache %}{% cache 60 widget %}" + WIDGET + "{% endcache %}"
    start()
    clients = in_each_arm(goods, rf)
    cache.clear()
    page = render(source, request_of(clients["also-bought"], rf), product=goods.teapot)
    url = page.split('data-recs-fragment="')[1].split('"')[0]
    assert [bool(titles(clients[arm].get(url).text)) for arm in sorted(clients)] == [True, False]
    cache.clear()
    own = source.replace("product %}", "product as r %}{{ r|length }}")
    assert render(own, request_of(clients["nothing"], rf), product=goods.teapot) != "0"


def test_the_site_fills_its_own_arm(goods, rf, settings):
    start(against="site")
    [source] = examples("experiments.md", "django")
    pages = {
        arm: render(source, request_of(client, rf), product=goods.teapot)
        for arm, client in in_each_arm(goods, rf).items()
    }
    assert ["partner" in pages[arm] for arm in ("site", "also-bought")] == [True, False]
    assert titles(pages["also-bought"])


def test_a_site_wide_holdout_hides_everything_and_comes_first(goods, crowd):
    experiment("start", "all", "--site-wide", "--shares", "1", "1")
    start(against="similar")
    people, products = crowd(20), [goods.bell, goods.tea, goods.bike]
    shown = [bool(keys(BOUGHT, item=goods.teapot, user=user)) for user in people]
    assert [bool(keys("trending", user=user)) for user in people] == shown
    assert by_arm("people", "all") == {"recommendations": sum(shown), "nothing": 20 - sum(shown)}
    assert 0 < sum(by_arm("people").values()) == sum(shown) < 20
    ranked = recs.rank(products, user=people[shown.index(False)])
    assert [result.object for result in ranked] == products


def test_logging_in_to_a_held_out_account_leaves_other_experiments(goods, crowd, rf):
    experiment("start", "all", "--site-wide", "--shares", "1", "1")
    start(against="similar")
    user = next(each for each in crowd(20) if not keys("trending", user=each))
    requests = (request_of(client, rf) for client in browsers(20))
    login(next(each for each in requests if keys(BOUGHT, item=goods.tea, request=each)), user)
    assert sum(by_arm("people").values()) == 0


def test_clicks_are_counted_beside_the_outcome(goods, member):
    start(against="also-bought")
    client = member()
    found = client.get(f"/recs/lists/{BOUGHT}/", {"item": goods.teapot.pk, "tokens": 1}).json()
    post(client, "counts", {"clicked": [card["token"] for card in found["results"][:2]] * 2})
    assert by_arm("clicks")[found["arm"]] == 2


@pytest.mark.parametrize("switch", ["tracking", "widgets"])
def test_an_interruption_is_marked(boss, switch):
    start()
    boss.save("control/1/change/", **{switch: None})
    boss.save("control/1/change/", **{switch: "on"})
    assert "not getting their arms" in report()["warnings"][0]
