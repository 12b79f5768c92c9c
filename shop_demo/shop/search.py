"""A search that forgives accents, plurals and the kind of apostrophe. It reads every product,
which a shop of this size can afford."""

import re
import unicodedata

from django.db.models import QuerySet

from shop_demo.shop.models import Product

SEARCHED = ["name", "description", "kind", "brand", "artist", "genre", "sku"]
SEARCHED += ["category__name", "category__department__name"]


def matching(query: str) -> QuerySet[Product]:
    wanted = [re.sub(r"(?<=...)e?s$", "", word) for word in plain(query).split()]
    texts = {pk: plain(" ".join(own)) for pk, *own in Product.objects.values_list("pk", *SEARCHED)}
    found = (pk for pk, text in texts.items() if wanted and all(word in text for word in wanted))
    return Product.objects.filter(pk__in=list(found))


def plain(text: str) -> str:
    return re.sub("[\u0300-\u036f'’‘]", "", unicodedata.normalize("NFKD", text.casefold()))
