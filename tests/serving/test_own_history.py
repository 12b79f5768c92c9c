"""`recently-viewed` and `buy-again`."""

from random import Random

import pytest

import recframework as recs
from recframework.models import Item, Rule
from tests.hosts.helpers import visit
from tests.shops import build, did, happen, keys, only, stock

pytestmark = pytest.mark.django_db


def test_recently_viewed_is_newest_first_with_no_build():
    stock("a b c d e")
    request = visit()
    for key in "abcdeb":
        recs.track(request, key, "view")
    for _ in range(30):
        recs.track(request, "a", "cart")
    recs.track(request, "c", "dislike")
    Item.objects.filter(key="d").update(available=False)
    results = recs.recommend("recently-viewed", request=request)
    assert [result.key for result in results] == ["b", "e", "a"]
    assert (results.heading, results[0].reason) == ("Recently viewed", "You viewed this")
    assert keys("recently-viewed", request=request, item="b") == ["e", "a"]
    session = request.session.session_key
    for other in (visit(), visit(session=session, sec_gpc="1")):
        assert keys("recently-viewed", request=other) == []
    recs.opt_out(request)
    assert keys("recently-viewed", request=request) == []


@pytest.mark.parametrize("regulars", [3, 150], ids=["by rule", "learned"])
def test_buy_again_has_what_is_due(regulars):
    only("buy-again")
    stock("coffee soap sofa")
    random, history = Random(0), []
    for who in range(regulars):
        history.append(did(f"p{who}", "sofa", ago=100))
        for item, gap in (("coffee", 30), ("soap", 60)):
            last = random.randrange(gap)
            history += [
                did(f"p{who}", item, ago=last + n * gap + random.randrange(4)) for n in range(5)
            ]
    for item, days in (("coffee", (29, 59, 89)), ("soap", (2, 62, 122)), ("sofa", (70,))):
        history += [did("ann", item, ago=ago) for ago in days]
    happen(*history, did("bob", "sofa"))
    build()
    assert keys("buy-again", user="ann") == ["coffee"]
    assert keys("buy-again", user="bob") == []
    recs.track("ann", "coffee", "purchase")
    assert keys("buy-again", user="ann") == []


def test_promotions_stay_out_of_a_persons_own_history():
    stock("a b")
    Rule.objects.create(name="pin", action="pin", target=Item.objects.get(key="b"))
    recs.track("ann", "a", "view")
    assert keys("recently-viewed", user="ann") == ["a"]
