"""Fill the shop's own tables from Online Retail (Chen, Sain and Guo, 2012)."""

import csv
import gzip
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from statistics import median_low
from string import capwords
from typing import NamedTuple

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.core.management import CommandError
from django.db import connection
from django.db.models import Count

from shop_demo.shop.models import Order, OrderLine, Product
from shop_demo.showroom.models import Persona
from shop_demo.showroom.seed.artwork import COLOURS, picture
from shop_demo.showroom.seed.catalogue import category, read

COLUMNS = "InvoiceNo StockCode Description Quantity InvoiceDate UnitPrice CustomerID"
PRODUCT_CODE = re.compile(r"\d{5}")  # the other codes are postage, fees and adjustments


class Sale(NamedTuple):
    invoice: str
    code: str
    name: str
    quantity: int
    at: datetime
    price: Decimal
    customer: str


def load(path: Path) -> None:
    sales = list(dict.fromkeys(read_sales(path)))  # the file repeats some lines
    if not sales:
        raise CommandError(f"{path} holds no sales.")
    products = create_products(sales)
    users = {
        key: User(
            username=f"customer-{key}", first_name=f"Customer {key}", password=make_password(None)
        )
        for key in sorted({sale.customer for sale in sales} - {""})
    }
    User.objects.bulk_create(users.values())
    orders = {
        invoice: Order(customer=users.get(sale.customer), placed_at=sale.at)
        for invoice, sale in {sale.invoice: sale for sale in sales}.items()
    }
    Order.objects.bulk_create(orders.values())
    lines = [
        (orders[sale.invoice].pk, products[sale.code].pk, sale.quantity, sale.quantity * sale.price)
        for sale in sales
    ]
    with connection.cursor() as cursor:  # bulk_create is several times slower on half a million
        cursor.executemany(
            "INSERT INTO shop_orderline (order_id, product_id, quantity, total)"
            " VALUES (%s, %s, %s, %s)",
            lines,
        )
    create_personas()


def read_sales(path: Path) -> Iterator[Sale]:
    """The lines that sold a product: no cancellations, returns or fees."""
    opener = gzip.open if path.suffix == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
            rows = csv.DictReader(file, restval="")
            if missing := [name for name in COLUMNS.split() if name not in (rows.fieldnames or [])]:
                raise CommandError(f"{path} is not Online Retail: it lacks {', '.join(missing)}.")
            for row in rows:
                try:
                    sale = parse(row)
                except (ValueError, ArithmeticError) as error:
                    raise CommandError(f"{path}, line {rows.line_num}: {error}") from error
                if sale.quantity > 0 and sale.price > 0 and PRODUCT_CODE.match(sale.code):
                    yield sale
    except (OSError, EOFError, UnicodeError, csv.Error) as error:
        raise CommandError(f"Cannot read {path}: {error}") from error


def parse(row: dict[str, str]) -> Sale:
    return Sale(
        invoice=row["InvoiceNo"],
        code=row["StockCode"].upper(),
        name=row["Description"],
        quantity=int(row["Quantity"]),
        at=datetime.fromisoformat(row["InvoiceDate"]).replace(tzinfo=UTC),
        price=Decimal(row["UnitPrice"]),
        customer=row["CustomerID"] if row["CustomerID"].isdigit() else "",
    )


def create_products(sales: list[Sale]) -> dict[str, Product]:
    by_code = defaultdict(list)
    for sale in sales:
        by_code[sale.code].append(sale)
    shelves = [
        (re.compile(rf"\b({'|'.join(words)})(e?s)?\b", re.I), drawing, category(department, name))
        for department, categories in read("retail").items()
        for name, drawings in categories.items()
        for drawing, words in drawings.items()
    ]
    products = {}
    for code, sold in by_code.items():
        name = capwords(Counter(sale.name for sale in sold).most_common(1)[0][0])
        _, drawing, shelf = next((each for each in shelves if each[0].search(name)), shelves[-1])
        any_colour = list(COLOURS)[zlib.crc32(code.encode()) % len(COLOURS)]
        colour = next((colour for colour in COLOURS if colour in name.split()), any_colour)
        products[code] = Product(
            sku=code,
            name=name,
            category=shelf,
            price=median_low(sale.price for sale in sold),
            stock=99,
            image=picture(drawing, colour, name),
            added_at=min(sale.at for sale in sold),
        )
    Product.objects.bulk_create(products.values())
    return products


def create_personas() -> None:
    """For each department, the customer who keeps to it most, among those with some history."""
    bought: dict[int, Counter[str]] = defaultdict(Counter)
    known = OrderLine.objects.exclude(order__customer=None)
    counts = known.values_list("order__customer", "product__category__department__name")
    for customer, department, count in counts.annotate(Count("pk")):
        bought[customer][department] = count
    for department in read("retail"):
        share = {key: each[department] / (each.total() + 20) for key, each in bought.items()}
        keenest = max(share, key=lambda key: share[key], default=0)
        if line := known.filter(
            order__customer=keenest, product__category__department__name=department
        ).last():
            user = User.objects.get(pk=keenest)
            persona = Persona.objects.create(
                slug=department.lower(),
                name=user.first_name,
                about=f"Often shops in {department}: most lately, {line.product}."[:200],
                picture=line.product.image,
            )
            persona.accounts.add(user)
