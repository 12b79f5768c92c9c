"""An ordinary shop's tables. None of them knows about recommendations."""

from decimal import Decimal

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.text import slugify


class Department(models.Model):
    name = models.CharField(max_length=50)
    slug = models.SlugField(unique=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("department", args=[self.slug])


class Category(models.Model):
    department = models.ForeignKey(Department, models.PROTECT, related_name="categories")
    name = models.CharField(max_length=50)
    slug = models.SlugField(unique=True)

    class Meta:
        ordering = ["pk"]
        verbose_name_plural = "categories"

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("category", args=[self.slug])


class Product(models.Model):
    sku = models.CharField("SKU", max_length=20, unique=True)
    name = models.CharField(max_length=200)
    description = models.TextField(blank=True)
    category = models.ForeignKey(Category, models.PROTECT, related_name="products")
    kind = models.CharField(max_length=50, blank=True)
    brand = models.CharField(max_length=50, blank=True)
    colour = models.CharField(max_length=50, blank=True)
    artist = models.CharField(max_length=50, blank=True)
    genre = models.CharField(max_length=50, blank=True)
    language = models.CharField(max_length=50, blank=True)
    price = models.DecimalField(max_digits=8, decimal_places=2)
    stock = models.PositiveIntegerField(default=0)
    image = models.FileField(upload_to="products", blank=True)
    added_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("product", args=[self.pk, slugify(self.name) or "product"])

    def details(self) -> dict[str, str]:
        names = ["brand", "colour", "artist", "genre", "language"]
        return {name: value for name in names if (value := getattr(self, name))}


class Order(models.Model):
    customer = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True)
    email = models.EmailField(blank=True)
    placed_at = models.DateTimeField(default=timezone.now)
    cancelled = models.BooleanField(default=False)
    cart = models.UUIDField(null=True, unique=True, editable=False)  # which is ordered only once

    def __str__(self) -> str:
        return f"Order {self.pk}"


class OrderLine(models.Model):
    order = models.ForeignKey(Order, models.CASCADE, related_name="lines")
    product = models.ForeignKey(Product, models.PROTECT, related_name="lines")
    quantity = models.PositiveIntegerField(default=1)
    total = models.DecimalField(max_digits=10, decimal_places=2, default=Decimal(0))

    def __str__(self) -> str:
        return f"{self.quantity} × {self.product}"


class Review(models.Model):
    product = models.ForeignKey(Product, models.CASCADE, related_name="reviews")
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    stars = models.PositiveSmallIntegerField(choices=[(n, "★" * n) for n in range(1, 6)])
    written_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint("product", "author", name="one_review_each")]

    def __str__(self) -> str:
        return f"{self.stars} stars for {self.product}"


class Wish(models.Model):
    product = models.ForeignKey(Product, models.CASCADE, related_name="wishes")
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    saved_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint("product", "owner", name="one_wish_each")]
        verbose_name_plural = "wishes"

    def __str__(self) -> str:
        return str(self.product)
