import pytest
from django.test import override_settings

from recframework.models import Item, Learning
from tests import outsiders
from tests.shops import build, crowd, did, happen, only, place, planted, shared, stock, strategy

ORDER = "cabdefghij"  # not that of the keys or the rows


@pytest.fixture(scope="module")
def built(django_db_setup, django_db_blocker):
    """The placement "told" ranks `ORDER` on every page; "y" and "z" are only best sellers."""
    with shared(django_db_blocker), override_settings(RECFRAMEWORK=outsiders.SETTING):
        stock(
            {
                key: {"title": key, "brand": "Acme" if key in "pabc" else "Zen", "price": 10 * at}
                for at, key in enumerate("abcpdefghijxyz", 1)
            }
        )
        happen(crowd(4, "z"), crowd(3, "y"), crowd(2, "p a"), crowd(2, "p d"), crowd(2, "j d"))
        happen(did("ann", "p"))
        scores = " ".join(f"{key}={20 - at}" for at, key in enumerate(ORDER))
        strategy("told", "says", scores=scores)
        place("told", "alike", "best-sellers", length=4, heading="Told")
        build()
        yield {item.key: item for item in Item.objects.all()}


@pytest.fixture
def items(built, db):
    return built


@pytest.fixture(scope="class", params=[24, 240], ids=["fixed", "learned"])
def planted_shop(request, django_db_setup, django_db_blocker):
    """`for-you` alone, with too little history to learn from, and with enough."""
    with shared(django_db_blocker):
        planted(request.param)
        only("for-you")
        build()
        assert ("returning visitors" in (Learning.objects.get().blend or {})) == (
            request.param > 100
        )
        yield
