"""Three public data sets as tasks: a past to load, and questions about what happened next."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

QUESTIONS = 4000  # at most, for each placement


class Question(NamedTuple):
    about: list[str]  # a person, an item or a cart
    answers: set[str]


class Task(NamedTuple):
    items: pd.DataFrame
    history: pd.DataFrame
    questions: dict[str, list[Question]]  # by placement


def some(questions: Iterable[Question]) -> list[Question]:
    listed = list(questions)
    return [listed[at] for at in np.random.default_rng(0).permutation(len(listed))[:QUESTIONS]]


def sets_of(rows: pd.DataFrame, column: str, by: str) -> dict[str, set[str]]:
    return {str(key): set(values) for key, values in rows.groupby(by)[column]}


def gift_shop(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Online Retail's products and sales, without cancellations, fees and repeated lines."""
    names = {"InvoiceNo": "basket", "CustomerID": "user", "InvoiceDate": "timestamp"}
    lines = pd.read_csv(path, dtype=str).rename(columns=names)
    lines["item"], lines["price"] = (
        lines["StockCode"].str.upper(),
        pd.to_numeric(lines["UnitPrice"]),
    )
    sold = (pd.to_numeric(lines["Quantity"]) > 0) & (lines["price"] > 0)
    lines = lines[sold & lines["basket"].str.isdigit() & lines["item"].str.contains(r"^\d{5}")]
    products = [
        (code, own["Description"].mode()[0].strip(), own["price"].median())
        for code, own in lines.groupby("item")
    ]
    sales = lines[["user", "item", "timestamp", "basket"]].drop_duplicates(["item", "basket"])
    sales["timestamp"] = pd.to_datetime(sales["timestamp"])
    return pd.DataFrame(products, columns=["item", "title", "price"]), sales


def retail(path: Path) -> Task:
    """The last month: what known customers bought for the first time, and the rest of orders."""
    products, sales = gift_shop(path)
    later = sales["timestamp"] >= "2011-11-09"
    had, got = sets_of(sales[~later], "item", "user"), sets_of(sales[later], "item", "user")
    firsts = (Question([who], got[who] - had[who]) for who in got if who in had)
    shuffle = np.random.default_rng(0).permutation
    orders = [shuffle(sorted(o)).tolist() for o in sets_of(sales[later], "item", "basket").values()]

    def given(most: int) -> list[Question]:
        cuts = ((order, min(most, len(order) // 2)) for order in orders if 1 < len(order) <= 50)
        return some(Question(order[:cut], set(order[cut:])) for order, cut in cuts)

    personal = some(question for question in firsts if question.answers)
    asked = {"for-you": personal, "others-also-bought": given(1), "cart": given(5)}
    return Task(products, sales[~later], asked)


def launches(path: Path) -> Task:
    """Products first sold from September on: who bought each, and what it sold beside."""
    products, sales = gift_shop(path)
    is_later = sales["timestamp"] >= "2011-09-01"
    before, later = sales[~is_later], sales[is_later]
    by_regulars = later[later["user"].isin(set(before["user"].dropna()))]
    buyers = sets_of(by_regulars[~by_regulars["item"].isin(set(before["item"]))], "user", "item")
    audiences = [Question([item], people) for item, people in buyers.items() if len(people) >= 5]
    small = later[later["basket"].map(later["basket"].value_counts()) <= 50]
    orders_of, similar = sets_of(small, "basket", "item"), []
    for [item], _ in audiences:
        shared = {other: len(orders_of.get(item, set()) & its) for other, its in orders_of.items()}
        often = [other for other, count in shared.items() if count >= 3 and other != item]
        often.sort(key=lambda other: -shared[other] / len(orders_of[other]) ** 0.5)
        if often:
            similar.append(Question([item], set(often[:10])))
    return Task(products, before, {"audience": audiences, "similar-items": similar})


def beauty(folder: Path) -> Task:
    """Each reviewer's last product. The files give only the order, so a step counts as a day."""
    tags = json.loads((folder / "Beauty_item2attributes.json").read_text())
    # Products are numbered as they first appear, and ties broken by key would profit from that.
    numbers = np.random.default_rng(0).permutation(len(tags))
    renamed = {old: str(new) for old, new in zip(tags, numbers, strict=True)}
    history, questions = [], []
    for line in (folder / "Beauty.txt").read_text().splitlines():
        who, *earlier, last = line.split()
        days = pd.date_range(end="2014-06-29", periods=len(earlier))
        history += [(who, renamed[item], day) for item, day in zip(earlier, days, strict=True)]
        questions.append(Question([who], {renamed[last]}))
    products = [(renamed[item], "", "|".join(f"t{tag}" for tag in tags[item])) for item in tags]
    return Task(
        pd.DataFrame(products, columns=["item", "title", "tags"]),
        pd.DataFrame(history, columns=["user", "item", "timestamp"]),
        {"for-you": some(questions)},
    )


def movies(folder: Path) -> Task:
    """A random fifth of the ratings is hidden, and dates are dropped. Four stars is a hit."""
    names = {"movieId": "item", "userId": "user", "rating": "value"}
    films = pd.read_csv(folder / "movies.csv", dtype=str).rename(columns=names)
    ratings = pd.read_csv(folder / "ratings.csv", dtype=str).rename(columns=names)
    ratings = ratings.drop(columns="timestamp").assign(kind="rating")
    shown = np.random.default_rng(0).random(len(ratings)) >= 0.2
    hits = sets_of(ratings[~shown & (pd.to_numeric(ratings["value"]) >= 4)], "item", "user")
    asked = [Question([who], liked) for who, liked in hits.items()]
    return Task(films, ratings[shown], {"for-you": asked})


TASKS = {"retail": retail, "launches": launches, "beauty": beauty, "movies": movies}
