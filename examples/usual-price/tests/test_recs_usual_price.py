from recs_usual_price import UsualPrice

from recframework.sdk import testing


def test_it_conforms():
    testing.check(UsualPrice)


def test_the_nearest_price_comes_first():
    prices = {"mug": 8, "cup": 9, "pot": 20, "gift": None}
    data = testing.shop({key: {"price": price} for key, price in prices.items()})
    assert [result.key for result in testing.recommend(UsualPrice(), data, "mug")] == ["cup", "pot"]
    assert testing.recommend(UsualPrice(), data, "gift") == []
