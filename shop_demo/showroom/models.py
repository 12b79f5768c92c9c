from django.conf import settings
from django.db import models


class Showroom(models.Model):
    """One row, saved with the last of the demo's data: whether it is simulated, and a login."""

    simulated = models.BooleanField()
    password = models.CharField(max_length=50)  # in the clear, to be printed at every start

    def __str__(self) -> str:
        return "simulated" if self.simulated else "Online Retail"


class Persona(models.Model):
    """A ready-made shopper. It may have stand-ins, so that "forget me" does not use it up."""

    slug = models.SlugField(unique=True)
    name = models.CharField(max_length=100)
    about = models.CharField(max_length=200)
    picture = models.FileField()
    accounts = models.ManyToManyField(settings.AUTH_USER_MODEL, related_name="+")

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name
