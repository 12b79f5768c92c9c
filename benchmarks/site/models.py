from django.db import models


class Pair(models.Model):
    """One result of the implicit pipeline."""

    kind = models.CharField(max_length=8)
    subject = models.IntegerField(db_index=True)
    product = models.IntegerField()
    score = models.FloatField()

    def __str__(self) -> str:
        return f"{self.subject}: {self.product}"
