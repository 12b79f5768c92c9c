"""What callers may send, with its limits. `openapi.json` is made from these."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _
from rest_framework import ISO_8601, serializers
from rest_framework.exceptions import ValidationError

from recframework.conf import kind_weights
from recframework.core.keys import MAX_KEY_LENGTH, clean_key, clean_number, clean_text
from recframework.core.links import IMAGE_DATA, safe_link
from recframework.hosts import registry
from recframework.ingest.items import Value
from recframework.models.placements import MAX_LENGTH
from recframework.serving.recommend import MAX_OFFSET

MAX_BATCH = 1000
MAX_KEYS = 200
MAX_RANKED = 10_000
MAX_AUDIENCE = 10_000
MAX_TEXT = 100_000
MAX_VALUES = 500  # of all the attributes of one item

CATALOG = 'Such as "shop.product"; empty for imported items. Needed where a site has several.'
USER = "An imported key: a person as files and headless sites name them."
ACCOUNT = "The primary key of one of the site's users."
CUSTOMER = "The primary key of one of the site's customers, if it has registered People."
MAX_FILTERS = 20
PERSON_FIELDS = ("user", "account", "customer")


def text(about: str, limit: int = MAX_KEY_LENGTH, **options: Any) -> serializers.CharField:
    options = {"required": False, "trim_whitespace": False} | options
    return serializers.CharField(help_text=about, max_length=limit, **options)


def texts(
    about: str, limit: int = MAX_KEYS, needed: bool = False, **options: Any
) -> serializers.ListField:
    child = text("", required=True, **options)
    return serializers.ListField(child=child, help_text=about, max_length=limit, required=needed)


def whole(about: str, lowest: int, highest: int) -> serializers.IntegerField:
    return serializers.IntegerField(
        help_text=about, min_value=lowest, max_value=highest, required=False
    )


class NumberField(serializers.FloatField):
    def to_internal_value(self, data: Any) -> float:
        try:
            return clean_number(super().to_internal_value(data))
        except ValueError as error:
            raise ValidationError(str(error)) from None


class MomentField(serializers.DateTimeField):
    def default_timezone(self) -> tzinfo:
        """Without USE_TZ too, where REST framework would drop a time's zone."""
        return timezone.get_current_timezone()


class AttributesField(serializers.Field):
    """Names with a text, a number, or a list of those."""

    def to_internal_value(self, data: Any) -> list[Value]:
        if not isinstance(data, dict):
            raise ValidationError(_("Expected an object of names and values."))
        given = [(n, v) for n, vs in data.items() for v in (vs if isinstance(vs, list) else [vs])]
        if len(given) > MAX_VALUES:
            raise ValidationError(_("An item has at most %d attribute values.") % MAX_VALUES)
        values = []
        for name, value in given:
            try:
                values.append(self.value(clean_key(name), value))
            except ValueError as error:
                raise ValidationError({name: str(error)}) from None
        return [value for value in values if value.value]

    @staticmethod
    def value(name: str, value: Any) -> Value:
        if isinstance(value, bool) or not isinstance(value, str | int | float):
            raise ValueError(_("Expected a text, a number, or a list of those."))
        # Many systems write money as text, to keep it exact.
        if not isinstance(value, str) or name.casefold() == "price":
            return Value(name, str(value), "number", clean_number(value))
        return Value(name, clean_text(value, MAX_KEY_LENGTH).strip())


class Input(serializers.Serializer):
    @classmethod
    def read(cls, data: Any) -> dict[str, Any]:
        return _shared(cls).run_validation(data)

    @classmethod
    def read_batch(cls, data: Any) -> dict[str, dict[str, Any]]:
        """One object or a list of them, by the prefix that names each in an error."""
        if not isinstance(data, list):
            return {"": cls.read(data)}
        if len(data) > MAX_BATCH:
            raise ValidationError(_("A batch holds at most %d entries.") % MAX_BATCH)
        entries = serializers.ListField(child=cls()).run_validation(data)
        return {f"{position}.": entry for position, entry in enumerate(entries)}


@cache
def _shared(kind: type[Input]) -> Input:
    """Validating keeps no state, and making a serializer costs more than the rest of a list."""
    return kind()


class Body(Input):
    """A misspelt field or parameter is refused, not dropped."""

    ignored: tuple[str, ...] = ()

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and (unknown := data.keys() - {*self.fields, *self.ignored}):
            message = _("Unknown field. The fields are %s.") % ", ".join(self.fields)
            raise ValidationError({min(unknown): message})
        return super().to_internal_value(data)


class NamesItems(Body):
    catalog = text(CATALOG, allow_blank=True)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        labels = list(registry.catalogs)
        if attrs.get("item") or attrs.get("items") or attrs.get("exclude"):
            products = [label for label in labels if registry.drawn_on(label, ())]
            default = None if len(products) > 1 else "".join(products)
            if attrs.setdefault("catalog", default) not in ["", *labels]:
                message = _("Name one of the catalogues: %s.") % ", ".join([*labels, '""'])
                raise ValidationError({"catalog": message})
        if len(given := [name for name in PERSON_FIELDS if name in attrs]) > 1:
            raise ValidationError({given[1]: _("Give only one of user, account and customer.")})
        return attrs


class ListQuery(NamesItems):
    ignored = ("format", "_")  # which HTTP libraries add
    item = texts("The key of the product on the page. Repeat it for a cart.")
    exclude = texts("A key to leave out. Repeat it for several.")
    n = whole("How many; the placement's length by default.", 1, MAX_LENGTH)
    offset = whole("How many to skip.", 0, MAX_OFFSET)
    scope = text("The tenant, site or language, where neither the item nor the request tells.")
    filter = texts("A public attribute and a value: category:Teapots or price:<20.", MAX_FILTERS)
    tokens = serializers.BooleanField(help_text="Add tokens for counts/.", required=False)
    user = text(USER)
    account = text(ACCOUNT)
    customer = text(CUSTOMER)

    def validate_filter(self, filters: list[str]) -> list[tuple[str, str]]:
        pairs = [each.partition(":")[::2] for each in filters]
        if not all(name and value for name, value in pairs):
            raise ValidationError(_("Write each as name:value, such as category:Teapots."))
        return [(name.strip(), value) for name, value in pairs]


class RankSerializer(NamesItems):
    items = texts("The keys of the products, in your own order.", MAX_RANKED, needed=True)
    keep_order = NumberField(
        help_text="How much your own order still counts; 0 by default.",
        min_value=0,
        max_value=1,
        required=False,
    )
    n = whole("How many; all by default.", 1, MAX_RANKED)
    offset = whole("How many to skip.", 0, MAX_RANKED)
    placement = text("Whose strategy and rules to follow; for-you by default.")
    tokens = serializers.BooleanField(help_text="Add tokens for counts/.", required=False)
    user = text(USER)
    account = text(ACCOUNT)
    customer = text(CUSTOMER)


class AudienceQuery(NamesItems):
    ignored = ListQuery.ignored
    item = text("The product's key.", required=True)
    m = whole("How many people; 100 by default.", 1, MAX_AUDIENCE)


class EventSerializer(NamesItems):
    """Without the permission, only `kind`, `item`, `catalog`, `by` and `query`."""

    kind = text("view, search, purchase, rating, or another of the site's kinds.", required=True)
    item = text("The product's key. Only a search needs none.")
    query = text("What was searched for.")
    user = text(USER)
    account = text(ACCOUNT)
    customer = text(CUSTOMER)
    basket = text("The order's number.")
    value = NumberField(help_text="A rating.", required=False)
    amount = NumberField(help_text="The revenue.", required=False)
    timestamp = MomentField(help_text="Now by default.", input_formats=[ISO_8601], required=False)

    def validate_kind(self, kind: str) -> str:
        if kind not in kind_weights():
            raise ValidationError(_("The kinds are %s.") % ", ".join(kind_weights()))
        return kind

    def validate_timestamp(self, at: datetime) -> datetime:
        tomorrow = datetime.now(UTC) + timedelta(days=1)
        if not 1970 <= at.year <= tomorrow.year or at.timestamp() > tomorrow.timestamp():
            raise ValidationError(_("The time is before 1970 or in the future."))
        return at

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        needed = {"search": ["query"], "rating": ["item", "value"]}.get(attrs["kind"], ["item"])
        if missing := [name for name in needed if name not in attrs]:
            raise ValidationError({missing[0]: _("An event of this kind needs this field.")})
        return super().validate(attrs)


class ItemSerializer(Body):
    """It replaces all that was stored under its key."""

    item = text("The key.", required=True)
    title = text("Shown on cards.", 1000, allow_blank=True)
    description = text("Text or HTML.", MAX_TEXT, allow_blank=True)
    url = text("http(s), or relative.", 2000, allow_blank=True)
    image = text("http(s), or relative.", 2000, allow_blank=True)
    available = serializers.BooleanField(help_text="True by default.", required=False)
    attributes = AttributesField(required=False)

    def validate_url(self, url: str, also: tuple[str, ...] = ()) -> str:
        if safe_link(url, also) != url.strip():
            raise ValidationError(_("An address is http(s), or relative."))
        return url.strip()

    def validate_image(self, url: str) -> str:
        return self.validate_url(url, IMAGE_DATA)


class CountsSerializer(Body):
    seen = texts("Tokens of cards that were on screen.", MAX_LENGTH, allow_blank=True)
    clicked = texts("Tokens of cards that were clicked.", MAX_LENGTH, allow_blank=True)
