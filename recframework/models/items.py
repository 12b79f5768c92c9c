"""What can be recommended."""

from typing import Self

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from recframework.conf import setting
from recframework.core.keys import MAX_KEY_LENGTH, make_ref
from recframework.core.words import fold
from recframework.models.validators import between


class Import(models.Model):
    """One loaded file. Its rows count only once it is complete, so no long lock is needed."""

    name = models.CharField(_("file"), max_length=255)
    started_at = models.DateTimeField(_("started"), default=timezone.now)
    complete = models.BooleanField(_("complete"), default=False)
    heartbeat_at = models.DateTimeField(null=True, default=timezone.now)  # None: given up

    class Meta:
        verbose_name = _("import")
        verbose_name_plural = _("imports")

    def __str__(self) -> str:
        return self.name


class Amendment(models.Model):
    """A batch of an import's changes to stored rows, which waits until the import is complete."""

    load = models.ForeignKey(Import, models.CASCADE, related_name="amendments")
    data = models.BinaryField()

    def __str__(self) -> str:
        return f"amendment {self.pk}"


class Loadable(models.QuerySet):
    def counted(self) -> Self:
        """Without the rows of imports that are still running or were cut short."""
        return self.exclude(load__in=Import.objects.filter(complete=False))


class Item(models.Model):
    """A host object, or an imported key (then `catalog` is empty and `object_id` is the key)."""

    digest = models.BigIntegerField(unique=True, editable=False)  # of (catalog, key)
    ref_digest = models.BigIntegerField(db_index=True, editable=False)  # of the ref
    catalog = models.CharField(_("catalogue"), max_length=100, blank=True)
    key = models.CharField(_("key"), max_length=MAX_KEY_LENGTH)
    object_id = models.CharField(_("object id"), max_length=MAX_KEY_LENGTH)
    scope = models.CharField(_("scope"), max_length=MAX_KEY_LENGTH, blank=True)
    other_scopes = models.JSONField(null=True, editable=False)  # where it is in several
    title = models.TextField(_("title"), blank=True)
    description = models.TextField(_("description"), blank=True)
    url = models.TextField(_("URL"), blank=True)
    image = models.TextField(_("image"), blank=True)
    available = models.BooleanField(_("available"), default=True)
    retired = models.BooleanField(_("retired"), default=False)
    # By language, where the site has several and the item differs; see `sdk.Items.translations`.
    translations = models.JSONField(null=True, editable=False)
    keywords = models.TextField(default="", editable=False)  # that staff find it by
    content_hash = models.BigIntegerField(default=0, editable=False)
    created_at = models.DateTimeField(_("first seen"), default=timezone.now)
    # Set with every change to the item or its attributes: refreshes look for it.
    changed_at = models.DateTimeField(_("changed"), default=timezone.now, db_index=True)
    # When it last came back under another primary key, which stored lists do not know.
    moved_at = models.DateTimeField(null=True, editable=False)
    load = models.ForeignKey(
        Import, models.DO_NOTHING, null=True, editable=False, db_constraint=False, related_name="+"
    )

    objects = Loadable.as_manager()

    class Meta:
        verbose_name = _("item")
        verbose_name_plural = _("items")

    def __str__(self) -> str:
        return getattr(self, "picker_label", None) or self.title or self.key

    @property
    def ref(self) -> str:
        return make_ref(self.catalog, self.object_id)

    @property
    def scopes(self) -> list[str]:
        return [self.scope, *(self.other_scopes or ())]


class OtherKey(models.Model):
    """Another key by which order lines and files name an item: a corrected one, or a variant's."""

    digest = models.BigIntegerField(unique=True)  # as an Item with this key would have
    key = models.CharField(max_length=MAX_KEY_LENGTH, default="")
    item = models.ForeignKey(Item, models.CASCADE, related_name="+")

    def __str__(self) -> str:
        return self.key


class Attribute(models.Model):
    """One value of an item. An item may have several categories under one name."""

    class Kind(models.TextChoices):
        CATEGORY = "category", _("category")
        NUMBER = "number", _("number")
        TEXT = "text", _("text")

    item = models.ForeignKey(Item, models.CASCADE, related_name="attributes")
    name = models.CharField(_("name"), max_length=MAX_KEY_LENGTH)
    kind = models.CharField(_("kind"), max_length=8, choices=Kind, default=Kind.CATEGORY)
    value = models.TextField(_("value"))  # as written, numbers too
    number = models.FloatField(_("number"), null=True, blank=True)

    class Meta:
        verbose_name = _("attribute")
        verbose_name_plural = _("attributes")

    def __str__(self) -> str:
        return f"{self.name}: {self.value}"


class Facet(models.Model):
    """How one attribute name is treated. A name without a row weighs 1 and is public."""

    name = models.CharField(_("attribute"), max_length=MAX_KEY_LENGTH, unique=True)
    weight = models.FloatField(
        _("weight"),
        default=1,
        validators=between(0),
        help_text=_("How much it counts in making products alike. 0 ignores it."),
    )
    private = models.BooleanField(
        _("private"), default=False, help_text=_("Never shown to shoppers in a reason.")
    )

    class Meta:
        verbose_name = _("attribute weight")
        verbose_name_plural = _("attribute weights")

    def __str__(self) -> str:
        return self.name

    @classmethod
    def weights(cls) -> dict[str, float]:
        """Those that are not 1."""
        return dict(cls.objects.exclude(weight=1).values_list("name", "weight"))

    @classmethod
    def private_names(cls) -> set[str]:
        """Case-folded: `Supplier` is as private as `supplier`."""
        marked = cls.objects.filter(private=True).values_list("name", flat=True)
        return set(map(fold, [*marked, *setting("PRIVATE_ATTRIBUTES")]))
