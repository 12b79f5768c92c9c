"""Four public data sets as tasks: a past to load, and questions about what happened next."""

import gzip
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

QUESTIONS = 4000  # at most, for each placement
DISCOUNTS = 1 / np.log2(np.arange(2, 12))


class Question(NamedTuple):
    about: list[str]  # a person, an item or a cart; empty for a new browser
    answers: set[str]
    fresh: Sequence[str] = ()  # what they do after the build, oldest first
    among: Sequence[str] = ()  # the products to put in order


class Task(NamedTuple):
    items: pd.DataFrame
    history: pd.DataFrame
    questions: dict[str, list[Question]]  # by placement, or "sort" or "mid-visit"


def length(placement: str) -> int:
    return 50 if placement == "audience" else 10


def figure(placement: str, shown: Iterable[str], question: Question) -> float:
    """Precision at 50 for an audience, and NDCG at 10 for a list."""
    hits = [key in question.answers for key in shown]
    if placement == "audience":
        return sum(hits) / length(placement)
    return float(DISCOUNTS[: len(hits)] @ hits / DISCOUNTS[: len(question.answers)].sum())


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
    soon = sets_of(sales[later & (sales["timestamp"] < "2011-11-23")], "item", "user")
    again = (Question([who], soon[who] & had[who]) for who in soon if len(had.get(who, ())) >= 20)
    asked["sort"] = some(shelves(products, personal, had))
    asked["buy-again"] = some(question for question in again if question.answers)
    return Task(products, sales[~later], asked)


def small_shop(path: Path) -> Task:
    """The same last month, for a shop that has had only 400 of those orders, of modest size."""
    task = retail(path)
    sizes = task.history.groupby("basket")["item"].transform("size")
    recent = task.history[(sizes <= 20) & (task.history["timestamp"] >= "2011-08-01")]
    orders = np.random.default_rng(0).permutation(recent["basket"].unique())[:400]
    asked = {name: task.questions[name] for name in ("others-also-bought", "cart")}
    return Task(task.items, recent[recent["basket"].isin(orders)], asked)


def shelves(
    products: pd.DataFrame, personal: list[Question], had: dict[str, set[str]]
) -> Iterator[Question]:
    """Each category that a customer went on to buy from. A title's last word stands for one."""
    kinds = sets_of(products.assign(kind=products["title"].str.split().str[-1]), "item", "kind")
    shuffle = np.random.default_rng(0).permutation
    for question in personal:
        for members in (own for own in kinds.values() if 20 <= len(own) <= 300):
            if answers := question.answers & members:
                among = shuffle(sorted(members - had[question.about[0]])).tolist()
                yield Question(question.about, answers, among=among)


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
    for [item] in (question.about for question in audiences):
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


def beauty_live(folder: Path) -> Task:
    """As in papers, the build lacks each reviewer's last two products. The first is tracked."""
    items, history, questions = beauty(folder)
    before = history.duplicated("user", keep="last")
    fresh = history[~before].set_index("user")["item"]
    asked = [q._replace(fresh=[fresh[q.about[0]]]) for q in questions["for-you"]]
    return Task(items, history[before], {"mid-visit": asked})


def clicks(folder: Path) -> Task:
    """Anonymous visits: after each view in the next week, the next product that is new to the
    visit. The files give only the order, so visits are spread evenly over their 145 days."""

    def visits(name: str) -> list[list[str]]:
        with gzip.open(folder / f"diginetica-{name}.txt.gz", "rt") as lines:
            return [line.split() for line in lines]

    past = pd.Series(visits("past"))
    views = past.explode().rename("item").rename_axis("session").reset_index()
    seconds = (
        views["session"] * 145 * 86_400 // len(past) + 60 * views.groupby("session").cumcount()
    )
    views["timestamp"] = pd.Timestamp("2016-01-01") + pd.to_timedelta(seconds, "s")
    asked = (
        Question([], {item}, fresh=visit[:at])
        for visit in visits("next-week")
        for at, item in enumerate(visit)
        if at and item not in visit[:at]
    )
    items = pd.DataFrame({"item": sorted(set(views["item"])), "title": ""})
    return Task(items, views.assign(kind="view"), {"mid-visit": some(asked)})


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


TASKS = {
    task.__name__: task
    for task in (retail, small_shop, launches, beauty, beauty_live, clicks, movies)
}
