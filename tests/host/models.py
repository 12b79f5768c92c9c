import uuid

from django.conf import settings
from django.db import models
from django.utils import timezone


class Named(models.Model):
    name = models.CharField(max_length=200)

    class Meta:
        abstract = True

    def __str__(self):
        return self.name


class Brand(Named):
    pass


class Category(Named):
    pass


class Product(Named):
    sku = models.CharField(max_length=50, blank=True)
    description = models.TextField(blank=True)
    brand = models.ForeignKey(Brand, models.SET_NULL, null=True)
    categories = models.ManyToManyField(Category)
    price = models.DecimalField(max_digits=8, decimal_places=2, default=10)
    price_currency = models.CharField(max_length=3, default="EUR")  # as django-money adds it
    photo = models.FileField(blank=True)
    size = models.IntegerField(choices=[(1, "Small"), (2, "Large")], null=True)
    specs = models.JSONField(default=dict)
    supplier = models.CharField(max_length=50, blank=True)
    in_stock = models.BooleanField(default=True)
    tenant = models.CharField(max_length=20, blank=True)
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="children")

    def get_absolute_url(self):
        return f"/products/{self.pk}/"

    def initial(self):
        return self.name[:1]


class Map(Product):
    class Meta:
        proxy = True


class Tent(Product):
    class Meta:
        proxy = True


class Kit(Product):
    number = models.AutoField(primary_key=True)


class Variant(Named):
    product = models.ForeignKey(Product, models.CASCADE, related_name="variants")


class Article(Named):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)


class Course(Named):
    code = models.CharField(primary_key=True, max_length=50)


class Customer(Named):
    login = models.OneToOneField(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, db_constraint=False
    )
    email = models.EmailField(blank=True)
    newsletter = models.BooleanField(default=True)
    wishes = models.ManyToManyField(Product)


class Order(models.Model):
    # No constraint: this app has no migrations, so its tables are made before the users'.
    customer = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, db_constraint=False
    )
    client = models.ForeignKey(Customer, models.SET_NULL, null=True)
    email = models.EmailField(blank=True)
    status = models.CharField(max_length=20, default="paid")
    placed_at = models.DateTimeField(default=timezone.now)

    def __str__(self):
        return f"order {self.pk}"


class OrderLine(models.Model):
    order = models.ForeignKey(Order, models.CASCADE, related_name="lines")
    product = models.ForeignKey(Product, models.SET_NULL, null=True)
    variant = models.ForeignKey(Variant, models.SET_NULL, null=True)
    sku = models.CharField(max_length=50, blank=True)
    total = models.DecimalField(max_digits=8, decimal_places=2, default=10)

    def __str__(self):
        return f"line {self.pk}"


class TillLine(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    receipt = models.CharField(max_length=20, blank=True)
    product = models.ForeignKey(Product, models.CASCADE)
    total = models.DecimalField(max_digits=8, decimal_places=2, default=10)

    def __str__(self):
        return f"till line {self.pk}"


class Review(models.Model):
    product = models.ForeignKey(Product, models.CASCADE)
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, db_constraint=False)
    stars = models.IntegerField(null=True)

    def __str__(self):
        return f"review {self.pk}"
