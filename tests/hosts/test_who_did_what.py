"""Random days in a shop, held against a plain model of who did what."""

import random
from dataclasses import dataclass, field

import pytest
from django.contrib.auth import login

import recframework as recs
from recframework.ingest.sync import sync_all
from recframework.models import Interaction, Problem
from tests.host.models import Order
from tests.host.shop import Products, Purchases, order, product, user
from tests.hosts.helpers import did, visit
from tests.shops import manage

pytestmark = pytest.mark.slow

ADDRESSES = ["a@example.com", "b@example.com", "c@example.com"]


@dataclass(eq=False)
class Deed:
    kind: str
    title: str
    holders: set = field(default_factory=set)  # browsers' numbers, users' names and addresses
    placed: Order | None = None


class Day:
    def __init__(self, seed, commit, folder):
        self.random, self.commit, self.folder = random.Random(seed), commit, folder
        self.users = {f"user{n}": user(f"user{n}", email=ADDRESSES[n]) for n in range(2)}
        self.browsers = {number: visit() for number in range(3)}
        self.deeds, self.made, self.before_erasure = [], 0, {}

    def goods(self):
        """A product of its own for each deed, so that a title names the deed."""
        self.made += 1
        return product(f"Thing {self.made}", sku=f"S{self.made}")

    def browse(self):
        number, thing = self.random.choice(list(self.browsers)), self.goods()
        recs.track(self.browsers[number], thing, "view")
        self.deeds.append(Deed("view", thing.name, {number}))

    def buy(self):
        number, thing = self.random.choice(list(self.browsers)), self.goods()
        name = self.random.choice([None, None, *self.users])
        email, buyer = self.random.choice(ADDRESSES), self.users.get(name)
        with self.commit(execute=self.random.random() < 0.5):
            placed = order(buyer, thing, email=email)
        recs.track(buyer or self.browsers[number], thing, "purchase", basket=placed)
        self.deeds.append(Deed("purchase", thing.name, {name} if name else {number, email}, placed))

    def cancel(self):
        if deeds := [deed for deed in self.deeds if deed.placed]:
            sync_all()
            (deed := self.random.choice(deeds)).placed.status = "cancelled"
            with self.commit(execute=self.random.random() < 0.5):
                deed.placed.save()
            sync_all()
            deed.kind, deed.placed = "retracted", None

    def log_in(self):
        number, name = self.random.choice(list(self.browsers)), self.random.choice(list(self.users))
        login(self.browsers[number], self.users[name])
        self.browsers[number] = visit()
        for deed in self.held_by(number):
            deed.holders = deed.holders - {number} | {name}
        # What happened before an account was erased cannot join it afterwards.
        for deed in self.before_erasure.get(name, ()):
            deed.holders.discard(name)

    def load(self):
        name, thing = self.random.choice(list(self.users)), self.goods()
        (file := self.folder / "likes.csv").write_text(f"user,item,kind\n{name},{thing.sku},like")
        manage("recs_import", "interactions", str(file), "--accounts", "username")
        if name not in self.before_erasure:  # an undated row may be from before
            self.deeds.append(Deed("like", thing.name, {name}))

    def forget_browser(self):
        recs.forget(self.browsers[number := self.random.choice(list(self.browsers))])
        self.erase({number})

    def forget_address(self):
        sync_all()
        recs.forget(email=(email := self.random.choice(ADDRESSES)))
        self.erase({email})

    def forget_user(self):
        sync_all()
        recs.forget(account := self.users[self.random.choice(list(self.users))])
        self.before_erasure[account.username] = list(self.deeds)
        self.erase({account.username, account.email})

    def erase(self, holders):
        orders = [deed for holder in holders for deed in self.held_by(holder) if deed.placed]
        holders |= {holder for deed in orders for holder in deed.holders if holder in self.browsers}
        self.deeds = [deed for deed in self.deeds if not deed.holders & holders]

    def held_by(self, holder):
        return [deed for deed in self.deeds if holder in deed.holders]

    def check(self):
        sync_all()
        asked = {name: {"who": who} for name, who in (self.users | self.browsers).items()}
        for holder, question in (asked | {email: {"email": email} for email in ADDRESSES}).items():
            for kind in ("view", "purchase", "like"):
                expected = sorted(deed.title for deed in self.held_by(holder) if deed.kind == kind)
                assert did(kind=kind, **question) == expected, (holder, kind)
        standing = [deed.title for deed in self.deeds if deed.holders and deed.kind != "retracted"]
        assert sorted(Interaction.objects.values_list("item__title", flat=True)) == sorted(standing)


@pytest.mark.django_db
@pytest.mark.parametrize("seed", range(6))
def test_history_is_what_people_did(seed, register, commit, tmp_path):
    register("host.Product", Products, key="sku")
    register("host.OrderLine", Purchases)
    day = Day(seed, commit, tmp_path)
    steps = [day.browse, day.buy] * 4 + [day.log_in, day.check] * 2 + [day.cancel, day.load]
    steps += [day.forget_browser, day.forget_address, day.forget_user]
    for step in day.random.choices(steps, k=40):
        step()
    day.check()
    assert not Problem.objects.exists()
