import json

import pytest

from tests.admin.conftest import boss, staff  # noqa: F401
from tests.shops import manage
from tests.web.conftest import built_rows, client, goods, member, site  # noqa: F401


def experiment(*arguments):
    return manage("recs_experiment", *arguments)


def start(name="test", placement="others-also-bought", against="nothing"):
    experiment("start", name, "--placement", placement, "--against", *against.split())


def report(name="test"):
    return json.loads(experiment("report", name, "--json"))


def by_arm(figure, name="test"):
    return {arm["name"]: arm[figure] for arm in report(name)["arms"]}


@pytest.fixture
def crowd(goods, shop):  # noqa: F811
    """With fixed keys, since those decide the arms; falling, to stay clear of automatic ones."""
    return lambda size: [shop.user(f"person{n}", pk=10**6 - n) for n in range(size)]
