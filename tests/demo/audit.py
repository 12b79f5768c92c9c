"""Run inside the demo: prints each wording's count, and every reason that its tables belie."""

import json
import re
from collections import Counter, defaultdict
from datetime import timedelta
from itertools import permutations

from django.contrib.auth.models import User
from django.utils import timezone

import recframework as recs
from recframework.models import Interaction, Placement
from shop_demo.shop.models import OrderLine, Product, Review, Wish

products = list(Product.objects.select_related("category__department"))
by_name = defaultdict(list)
for each in products:
    by_name[each.name].append(each)

orders, visits, times = defaultdict(set), defaultdict(set), defaultdict(lambda: defaultdict(list))
lines = OrderLine.objects.values_list("order", "order__customer", "product", "order__placed_at")
for order, who, pk, at in lines:
    orders[who, order].add(pk)
    times[pk][who].append(at)
views = Interaction.objects.filter(kind="view").order_by("visitor", "at")
visit, last = 0, (None, None)
for who, pk, at in views.values_list("visitor__key", "item__object_id", "at"):
    visit += who != last[0] or at - last[1] > timedelta(hours=1)
    visits[int(who), visit].add(int(pk))
    times[int(pk)][int(who)].append(at)
    last = who, at
for pk, who, at in [
    *Review.objects.values_list("product", "author", "written_at"),
    *Wish.objects.values_list("product", "owner", "saved_at"),
]:
    times[pk][who].append(at)


def sharing(baskets):
    shoppers = defaultdict(set)
    for (who, _), basket in baskets.items():
        for pair in permutations(basket, 2):
            shoppers[pair].add(who)
    return lambda named, result: len(shoppers[named.pk, result.pk])


def both(named, result, test=lambda first, second: True):
    own, other = times[named.pk], times[result.pk]
    return sum(test(own[who], other[who]) for who in own.keys() & other.keys())


def described(product):
    return " ".join(
        map(str, [*vars(product).values(), product.category, product.category.department])
    ).lower()


def quotes(words, *these):
    return all(
        w.rpartition(": ")[2].lower() in described(p) for w in words.split(", ") for p in these
    )


def buyers(product):
    return {who for (who, _), basket in orders.items() if product.pk in basket}


def lately(product):
    return sum(max(own) > timezone.now() - timedelta(days=33) for own in times[product.pk].values())


bought, viewed = sharing(orders), sharing(visits)
CHECKS = {
    "Often bought with {item}": lambda p, item, **_: bought(item, p) >= 3,
    "Also bought with {item}": lambda p, item, **_: bought(item, p) >= 2,
    "Often viewed with {item}": lambda p, item, **_: viewed(item, p) >= 3,
    "Also viewed with {item}": lambda p, item, **_: viewed(item, p) >= 2,
    "Often chosen with {item}": lambda p, item, **_: both(item, p) >= 3,
    "Often chosen after {item}": lambda p, item, **_: (
        both(item, p, lambda a, b: min(a) < max(b)) >= 3
    ),
    "Often chosen before {item}": lambda p, item, **_: (
        both(item, p, lambda a, b: max(a) > min(b)) >= 3
    ),
    "Chosen by shoppers who also chose {item}": lambda p, item, **_: both(item, p) >= 2,
    "Bought with products like {item}": lambda p, **_: any(bought(q, p) >= 2 for q in products),
    # These stand in where the product that a reason would name is sold out.
    "Bought with similar products": lambda p, **_: any(bought(q, p) >= 2 for q in products),
    "Often bought together": lambda p, **_: any(bought(q, p) >= 3 for q in products),
    "Often viewed together": lambda p, **_: any(viewed(q, p) >= 3 for q in products),
    "Often chosen together": lambda p, **_: any(both(q, p) >= 3 for q in products if q != p),
    "Often chosen next": lambda p, **_: any(both(q, p) >= 3 for q in products if q != p),
    "Goes with {item}": lambda p, item, **_: item != p,
    "Like {item}: {words}": lambda p, item, words, **_: quotes(words, p, item),
    "Like {item}": lambda p, item, **_: item != p,
    "From your interest in {item}": lambda p, item, user, **_: user.pk in times[item.pk],
    "Fits what you tend to choose ({words})": lambda p, words, **_: all(
        quotes(word, p) or re.search("[≤>]", word) for word in words.split(", ")
    ),
    "Buy it again": lambda p, user, **_: user.pk in buyers(p),
    "You viewed this": lambda p, user, **_: user.pk in times[p.pk],
    "You showed interest in this": lambda p, user, **_: user.pk in times[p.pk],
    "A best seller": lambda p, **_: len(buyers(p)) >= 2,
    "Trending now": lambda p, **_: lately(p) >= 2,
    "Popular in this shop": lambda p, **_: len(times[p.pk]) >= 2,
    "Highly rated": lambda p, **_: Review.objects.filter(product=p, stars__gte=4).exists(),
    "New in the shop": lambda p, **_: p.added_at > timezone.now() - timedelta(days=61),
}
OPINIONS = {
    *("From our range", "Chosen by shoppers with similar taste", "Related to what you chose"),
    *("Fits the pattern of earlier choices", "In the same price range", "From the same season"),
    *("Completes the set", "Similar to what you looked at"),
}
PATTERNS = {re.sub(r"\\{(\w+)\\}", r"(?P<\1>.+)", re.escape(text)): text for text in CHECKS}


def judge(result, user):
    """The reason's wording, or None if it is false or unknown."""
    for pattern, text in PATTERNS.items():
        if found := re.fullmatch(pattern, result.reason):
            parts = {"words": ""} | found.groupdict()
            named = by_name[parts.pop("item")] if "item" in parts else [None]
            if any(CHECKS[text](result.object, item=item, user=user, **parts) for item in named):
                return text
    return result.reason if result.reason in OPINIONS else None


counts, false = Counter(), []
for placement in Placement.objects.exclude(goal="audience"):
    questions = [{"user": user} for user in User.objects.all()]
    if placement.goal in ("alike", "bought-together", "viewed-together"):
        questions = [{"item": p} for p in products] + [
            {"items": products[n::90]} for n in range(90)
        ]
    for question in questions[:1] if placement.goal == "popular" else questions:
        for result in recs.recommend(placement.name, **question):
            counts[wording := judge(result, question.get("user"))] += 1
            false += [] if wording else [[placement.name, result.title, result.reason]]
print(json.dumps({"false": false, "counts": counts}))
