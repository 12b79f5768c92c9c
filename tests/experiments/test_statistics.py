"""The maths, on seeded simulations. `benchmarks.experiments` runs larger ones."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.experiments import DAYS, first_winner, simulated
from recframework.experiments.statistics import detectable, is_mismatched, lifts

HALVES = (0.5, 0.5)


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def shop(random):
    """Customers differ much in what they spend, and in how often."""
    real = [
        random.lognormal(random.normal(4, 0.8), 0.5, random.geometric(0.25)) for _ in range(999)
    ]
    return lambda daily, lift, shares=HALVES: simulated(random, real, daily, lift, shares)


def last(sample, by_revenue=True):
    found = lifts(sample, 2, DAYS, by_revenue)
    return found.low[0, -1], found.lift[0, -1], found.high[0, -1]


@pytest.mark.parametrize("shares", [HALVES, (0.9, 0.1)])
def test_daily_looks_rarely_find_a_winner_where_there_is_none(shop, shares):
    assert sum(first_winner(shop(8, 0, shares), 2)[0] is not None for _ in range(40)) <= 2


def test_a_real_lift_is_found_and_lies_in_its_interval(shop):
    for _ in range(5):
        low, _, high = last(shop(300, 0.25))
        assert low < 1 / 1.25 - 1 < high < 0


def test_one_huge_order_moves_little(shop):
    sample = shop(100, 0)
    huge = sample.value.copy()
    huge[np.argmax(sample.arm[sample.buyer])] = 100 * huge.sum()
    assert last(replace(sample, value=huge)) == pytest.approx(last(sample), abs=0.02)


def test_earlier_spending_narrows_the_interval(shop):
    sample = shop(100, 0)
    spent = np.bincount(sample.buyer, sample.value, len(sample.arm))
    told, blind = (np.ptp(last(replace(sample, earlier=x))) for x in (spent, 0 * spent))
    assert told < np.ptp(last(sample)) < blind


def test_without_history_or_outliers_the_lift_is_the_plain_one(shop):
    sample = shop(50, 0.3)
    sample = replace(sample, earlier=0 * sample.earlier, value=np.ones(len(sample.value)))
    bought = np.isin(np.arange(len(sample.arm)), sample.buyer)
    first, second = (bought[sample.arm == arm].mean() for arm in (0, 1))
    assert last(sample, by_revenue=False)[1] == pytest.approx(second / first - 1)


def test_the_alarm_rings_for_lost_people_and_not_for_chance(random):
    shares = np.array([0.9, 0.1])
    arrivals = random.multinomial(500, shares, (20, 30)).cumsum(axis=1)
    assert not any(is_mismatched(people, shares) for people in arrivals.reshape(-1, 2))
    assert all(is_mismatched(people * [5, 4] // 5, shares) for people in arrivals[:, -1])


def test_the_forecast_lift_is_mostly_found(shop):
    past = shop(60, 0)
    spent = np.bincount(past.buyer, past.value)
    lift = detectable(spent[spent > 0], len(past.buyer), list(HALVES))
    assert sum(last(shop(60, lift))[2] < 0 for _ in range(20)) >= 14
    assert sum(last(shop(60, lift / 3))[2] < 0 for _ in range(20)) <= 6
