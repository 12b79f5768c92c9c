import uuid

from django.contrib.auth.base_user import AbstractBaseUser
from django.db import models


class Member(AbstractBaseUser):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    handle = models.CharField(max_length=50, unique=True)
    USERNAME_FIELD = "handle"


class Book(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    title = models.CharField(max_length=50)

    def __str__(self):
        return self.title


class Sale(models.Model):
    book = models.ForeignKey(Book, models.CASCADE)
    member = models.ForeignKey(Member, models.CASCADE, to_field="handle")
    receipt = models.CharField(max_length=50)
    at = models.DateTimeField(auto_now_add=True)

    def __str__(self):
        return self.receipt
