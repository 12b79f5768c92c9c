"""The simulated shop's products, from the files in data/."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from random import Random
from typing import Any

from django.utils.text import slugify

from shop_demo.shop.models import Category, Department, Product
from shop_demo.showroom.seed.artwork import COLOURS, DATA, picture

COLOURS_EACH = 2
FORMATS = {"Albums": ("Vinyl LP", ["12", "14", "19"]), "Film songs": ("Single", ["1.29", "1.49"])}


@dataclass(eq=False)
class Good:
    """A product, and what the simulation knows of it that the shop does not."""

    product: Product
    family: str  # products that are alternatives to each other
    goes_with: list[str] = field(default_factory=list)  # families
    peak: int | None = None  # the month in which it sells best
    lasts: int | None = None  # days, if it gets used up
    launch: bool = False


def read(name: str) -> dict[str, Any]:
    return tomllib.loads((DATA / f"{name}.toml").read_text(encoding="utf-8"))


def category(department: str, name: str) -> Category:
    parent, _ = Department.objects.get_or_create(name=department, slug=slugify(department))
    return Category.objects.get_or_create(department=parent, name=name, slug=slugify(name))[0]


def create_goods(random: Random, now: datetime) -> list[Good]:
    goods = [*wares(random), *records(random)]
    for number, good in enumerate(goods, start=1001):
        product = good.product
        product.sku = f"FH-{number}"
        product.stock = 0 if random.random() < 0.02 and product.colour else random.randint(4, 90)
        product.added_at = now - timedelta(days=0 if good.launch else random.uniform(5, 1500))
        product.save()
    return goods


def wares(random: Random) -> Iterator[Good]:
    for department, shelves in read("goods").items():
        for name, shelf in shelves.items():
            shelved = category(department, name)
            for drawing, kind in shelf["kinds"].items():
                colours = list(kind.get("colours", COLOURS))
                random.shuffle(colours)
                for model, price in kind["models"].items():
                    brand = random.choice(shelf["brands"])
                    for colour in (colours.pop() for _ in range(COLOURS_EACH)):
                        product = Product(
                            name=f"{colour} {model}",
                            description=kind["about"],
                            category=shelved,
                            kind=kind["name"],
                            brand=brand,
                            colour=colour,
                            price=price,
                            image=picture(drawing, colour, model),
                        )
                        yield Good(
                            product, drawing, kind["goes_with"], kind.get("peak"), kind.get("lasts")
                        )


def records(random: Random) -> Iterator[Good]:
    for scene in read("music")["scenes"]:
        shelved = category("Music", scene["category"])
        family = f"{scene['language']} {scene['genre']}"
        kind, prices = FORMATS[scene["category"]]
        for title in filter(None, [*scene["titles"], scene.get("launch")]):
            artist = random.choice(scene["artists"])
            product = Product(
                name=title,
                description=scene["about"].format(artist=artist),
                category=shelved,
                kind=kind,
                artist=artist,
                genre=scene["genre"],
                language=scene["language"],
                price=Decimal(random.choice(prices)),
                image=picture(scene["genre"], random.choice(list(COLOURS)), title, artist),
            )
            yield Good(product, family, [family], launch=title == scene.get("launch"))
