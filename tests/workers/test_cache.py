"""Redis as the cache of public lists."""

import signal

import pytest
from django.contrib.auth.models import User
from django.core.cache import caches
from django.core.management import call_command
from redis import Redis

import recframework as recs
from recframework.models import Problem, Recommendation
from recframework.serving import cache
from tests.host.models import Product
from tests.workers.shop import fill, show


@pytest.fixture
def keys(shop, redis):
    fill()
    show(similar_items="content", for_you="user-cf")
    call_command("recs_build", verbosity=0)
    return Redis(port=redis.port, db=1).keys


def similar():
    first = Product.objects.order_by("pk").first()
    return lambda: [result.title for result in recs.recommend("similar-items", item=first, n=4)]


def test_a_warm_cache_saves_a_query_and_hides_no_change(keys, django_assert_num_queries):
    ask = similar()
    cold, used = ask(), keys()
    with django_assert_num_queries(4):  # the version and the products, within a savepoint
        assert ask() == cold
    Product.objects.filter(name=cold[0]).update(in_stock=False)
    assert ask()[:3] == cold[1:]
    Product.objects.filter(name="white lamp").update(name="red teapot lid")
    call_command("recs_build", verbosity=0)
    assert ask()[0] == "red teapot lid"
    assert keys() == used


def test_personal_lists_stay_out_of_the_cache(keys):
    assert recs.recommend("for-you", user=User.objects.first())
    own = Recommendation.objects.exclude(visitor_id=None).values_list("subject", flat=True)
    assert own
    assert not {int(key.rpartition(b":")[2]) for key in keys()} & set(own)


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_a_failing_cache_is_a_miss_and_is_left_alone(keys, redis, fault, caplog):
    ask = similar()
    before = ask()
    redis.process.send_signal(fault)
    assert [ask() for _ in range(5)] == [before] * 5
    assert len(caplog.records) == 1
    assert Problem.objects.get().doing == "using the cache"
    redis.stop()
    redis.start()
    cache._resting_until = 0
    assert ask() == before
    assert keys()


def test_django_redis_keeps_its_timeouts_and_we_keep_ours(keys, redis, settings):
    own = {"BACKEND": "django_redis.cache.RedisCache", "OPTIONS": {"SOCKET_TIMEOUT": 4}}
    settings.CACHES = {"default": settings.CACHES["default"] | own}
    assert similar()()
    assert keys()
    pools = (
        each.client.get_client().connection_pool
        for each in (caches["default"], cache._impatient("default"))
    )
    assert [pool.connection_kwargs["socket_timeout"] for pool in pools] == [4, cache.PATIENCE]


def test_a_stranger_cannot_grow_the_cache(keys):
    user = User.objects.first()
    similar()()
    recs.recommend("for-you", user=user)
    before = keys()
    for number in range(5):
        recs.recommend("similar-items", item=f"made-up {number}")
        recs.recommend("similar-items", item=Product.objects.first(), scope=number)
        recs.track(user, None, "search", query=f"nonsense{number}")
        recs.recommend("for-you", user=user)
    assert sorted(keys()) == sorted(before)
