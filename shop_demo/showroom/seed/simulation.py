"""A year of simulated visits, with tastes, companion products, seasons and noise."""

import math
from collections import defaultdict
from datetime import datetime, timedelta
from itertools import cycle, islice
from random import Random
from typing import Any

from django.contrib.auth.models import User
from django.utils import timezone

import recframework as recs
from shop_demo.shop.models import Order, OrderLine, Review, Wish
from shop_demo.showroom.models import Persona
from shop_demo.showroom.seed.artwork import picture
from shop_demo.showroom.seed.catalogue import Good, create_goods, read

SEED = 7
# The simulated year ends in this season whenever it is made, so the shop is always the same.
LAST_DAY = datetime(2025, 10, 15)
STAND_INS = 5  # accounts behind each ready-made shopper: regulars, with no second taste
NOISE = 0.08  # the share of visits that are for anything at all
LOYALTY = 0.6
Taste = dict[Good, float]


def simulate(shoppers: int) -> None:
    Simulation(Random(SEED)).run(shoppers)


class Simulation:
    def __init__(self, random: Random) -> None:
        self.random = random
        self.now = timezone.now().replace(microsecond=0)
        self.goods = [good for good in create_goods(random, self.now) if not good.launch]
        self.appeal = {good: random.lognormvariate(0, 0.6) for good in self.goods}
        self.families: dict[str, Taste] = defaultdict(dict)
        for good in self.goods:
            self.families[good.family][good] = self.appeal[good]
        self.lines: list[OrderLine] = []
        self.reviews: list[Review] = []
        self.wishes: dict[tuple[User, Good], Wish] = {}

    def run(self, shoppers: int) -> None:
        kinds = read("tastes")
        tastes = {slug: self.taste(kind["interests"]) for slug, kind in kinds.items()}
        for index, slug in enumerate(islice(cycle(kinds), shoppers)):
            kind, number = kinds[slug], index // len(kinds) + 1
            user = User.objects.create_user(f"{slug}-{number}", first_name=kind["name"])
            if "picture" in kind and number <= STAND_INS:
                self.persona(slug, kind).accounts.add(user)
                self.shop(user, [tastes[slug]] * 6)
            else:
                both = [tastes[slug], self.random.choice(list(tastes.values()))]
                visits = 1 + int(self.random.expovariate(1 / 4))
                self.shop(
                    user, self.random.choices([*both, self.appeal], [0.8, 0.12, NOISE], k=visits)
                )
        self.restock()
        OrderLine.objects.bulk_create(self.lines)
        Review.objects.bulk_create(self.reviews)
        Wish.objects.bulk_create(self.wishes.values())

    def persona(self, slug: str, kind: dict[str, Any]) -> Persona:
        fields = {
            "name": kind["name"],
            "about": kind["about"],
            "picture": picture(*kind["picture"]),
        }
        return Persona.objects.get_or_create(slug=slug, defaults=fields)[0]

    def taste(self, interests: list[dict[str, str]]) -> Taste:
        """Each interest gets a third of the attention of the one before it."""
        taste: Taste = {}
        for rank, interest in enumerate(interests):
            matching = [good for good in self.goods if matches(good, interest)]
            taste |= {good: self.appeal[good] / len(matching) / 3**rank for good in matching}
        return taste

    def shop(self, user: User, visits: list[Taste]) -> None:
        """One shopper's year. The shop is growing, so more of the visits are recent."""
        owned: set[Good] = set()
        for days in sorted((1 + 364 * self.random.random() ** 1.8 for _ in visits), reverse=True):
            self.visit(user, visits.pop(), self.now - timedelta(days=days), owned)

    def visit(self, user: User, taste: Taste, at: datetime, owned: set[Good]) -> None:
        chance = self.random.random
        wanted = self.pick(taste, at, owned)
        seen = [wanted, *(self.pick(self.families[wanted.family], at, owned) for _ in range(2))]
        seen.append(self.pick(taste if chance() > NOISE else self.appeal, at, owned))
        basket = []
        if chance() < 0.7:
            companions = [family for family in wanted.goes_with if chance() < 0.6]
            basket = [wanted, *(self.pick(self.families[f], at, owned, wanted) for f in companions)]
            basket += [seen[-1]] if chance() < 0.35 else []
        elif chance() < 0.4:
            self.wishes[user, wanted] = Wish(owner=user, product=wanted.product, saved_at=at)
        # Views have no table in the shop, so they are tracked; the rest arrives by sync.
        for good in dict.fromkeys(seen):
            at += timedelta(seconds=self.random.randint(20, 200))
            recs.track(user, good.product, "view", at=at)
        if new := [good for good in dict.fromkeys(basket) if good not in owned]:
            self.buy(user, new, at + timedelta(minutes=3))
            owned.update(new)

    def buy(self, user: User, basket: list[Good], at: datetime) -> None:
        order = Order.objects.create(customer=user, placed_at=at)
        for good in basket:
            product = good.product
            self.lines.append(OrderLine(order=order, product=product, total=product.price))
            if self.random.random() < 0.4:
                stars = round(self.random.gauss(4.3 + math.log(self.appeal[good]) / 2, 0.7))
                stars = min(5, max(1, stars))
                written_at = at + timedelta(hours=12)
                self.reviews.append(
                    Review(author=user, product=product, stars=stars, written_at=written_at)
                )

    def restock(self) -> None:
        """People come back for what they use up, each time with a good chance."""
        lasts = {good.product: good.lasts for good in self.goods}
        for line in list(self.lines):
            at, product = line.order.placed_at, line.product
            while (days := lasts[product]) and self.random.random() < LOYALTY:
                if (at := at + timedelta(days=days * self.random.uniform(0.8, 1.2))) > self.now:
                    break
                order = Order.objects.create(customer=line.order.customer, placed_at=at)
                self.lines.append(OrderLine(order=order, product=product, total=product.price))

    def pick(self, taste: Taste, at: datetime, owned: set[Good], match: Good | None = None) -> Good:
        """By taste and season; rarely what is owned or not yet on sale; often a matching one."""
        month = (LAST_DAY - (self.now - at)).month

        def weight(good: Good) -> float:
            if good in owned or good.product.added_at > at:
                return 1e-9
            season = math.cos((month - good.peak) * math.pi / 6) if good.peak else 0
            return taste[good] * 2**season * (4 if match and look(good) == look(match) else 1)

        return self.random.choices(list(taste), [weight(good) for good in taste])[0]


def matches(good: Good, interest: dict[str, str]) -> bool:
    category = good.product.category
    fields = vars(good.product) | {
        "category": category.name,
        "department": category.department.name,
    }
    return all(fields[name] == value for name, value in interest.items())


def look(good: Good) -> str:
    return good.product.colour or good.product.artist
