"""A site's description of one model whose objects can be recommended."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.db.models import Model, QuerySet
from django.db.models.fields.files import FieldFile

from recframework.core.keys import MAX_KEY_LENGTH, storable
from recframework.hosts import lookups


class Display(NamedTuple):
    """What the finished widget shows of an object."""

    title: str
    url: str
    image: str
    price: Any


class Catalog:
    """Subclass it, define `visible`, and decorate it with `recs.register`.

    An option names a field, a lookup across relations, a method or property of the model, or a
    method of the Catalog that takes the object. One that holds one name may be such a method.
    """

    title: Any = "__str__"
    text: Any = ()
    attributes: Any = ()  # lookups, or a dict from names to lookups
    private: Any = ()  # attributes that count, but that shoppers never see named
    url: Any = None  # `get_absolute_url`, where the model has it
    image: Any = None
    price: Any = None
    added: Any = None  # when it was first listed
    key: Any = None  # unique, and the same after the catalogue is reloaded
    scope: Any = None  # the tenant, site or language; it may lead to several
    variants: str | None = None  # the relation from an object to its variants
    members: str | None = None  # of a brand or a category, the relation to its products
    select_related: Any = ()  # what the methods behind a card read

    def __init__(self, model: type[Model]) -> None:
        self.model = model
        self.label = model._meta.label_lower
        if self.url is None and hasattr(model, "get_absolute_url"):
            self.url = "get_absolute_url"

    def queryset(self) -> QuerySet[Any]:
        """Every object that may ever be recommended. One that leaves it is retired."""
        return self.model._default_manager.all()

    def visible(self, queryset: QuerySet[Any], request: Any) -> QuerySet[Any]:
        """Those that may be shown now, to this visitor. `request` may be None."""
        raise NotImplementedError(f"{type(self).__name__} must define visible(queryset, request).")

    def visible_to(self, queryset: QuerySet[Any], person: Any) -> QuerySet[Any]:
        """Those that are on sale to one person, on pages and in mailings and audiences alike.
        `person` is their customer where the site has `People`, else their user; or None."""
        return queryset

    def public(self, queryset: QuerySet[Any], request: Any) -> QuerySet[Any]:
        """Those that a caller of the API may ask about, such as products that are sold out."""
        return self.visible(queryset, request)

    def scope_for(self, request: Any) -> Any:
        """The scope of a list that no item decides, such as `trending`."""
        return None

    def fetch(
        self, object_ids: list[str], request: Any, person: Any = None, narrow: Any = None
    ) -> dict[str, Model]:
        """The visible ones among these: one query, and one for each to-many lookup of a card."""
        wanted = self.objects().filter(pk__in=self.pks(object_ids))
        # Each step copies the query, which costs a widget more than all its arithmetic.
        if self._prefetches or type(self).queryset is not Catalog.queryset:
            wanted = wanted.prefetch_related(None).prefetch_related(*self._prefetches)
        shown = self.visible_to((narrow or self.visible)(wanted, request), person)
        return {str(obj.pk): obj for obj in (shown.order_by() if shown.ordered else shown)}

    def card(self, obj: Model) -> Display:
        image = self.one(obj, self.image)
        return Display(
            title=self.title_of(obj),
            url=str(self.one(obj, self.url) or ""),
            image=image.url if image and isinstance(image, FieldFile) else str(image or ""),
            price=self.one(obj, self.price),
        )

    def pk_of(self, obj: Model) -> Any:
        """An heir of the model may have a primary key of its own."""
        return getattr(obj, self.model._meta.pk.attname) if isinstance(obj, self.model) else obj.pk

    def key_of(self, obj: Model) -> str:
        key = getattr(obj, self._key_column) if self._key_column else self.one(obj, self.key)
        return storable(key, MAX_KEY_LENGTH)

    def title_of(self, obj: Model) -> str:
        column = self._title_column
        return str((getattr(obj, column) if column else self.one(obj, self.title)) or "")

    def scopes_of(self, obj: Model) -> list[str]:
        found = self.read(obj, self._scope_column)
        return sorted({str(getattr(scope, "pk", scope)) for scope in found}) or [""]

    @property
    def is_personal(self) -> bool:
        """Whether what may be shown depends on whom it is for."""
        return type(self).visible_to is not Catalog.visible_to

    def objects(self) -> QuerySet[Any]:
        """`queryset` without variants, joined to what a card reads."""
        objects = self.queryset()
        if self.parent_field and self.parent_field.model is self.model._meta.concrete_model:
            objects = objects.filter(**{self.parent_field.name: None})
        return objects.select_related(*self._joins) if self._joins else objects

    def pks(self, object_ids: list[str]) -> list[Any]:
        """Ids as the primary key's own type. One that cannot be a key is nobody's."""
        pks, convert = [], self.model._meta.pk.to_python
        for object_id in object_ids:
            try:
                pks.append(convert(object_id))
            except ValidationError:
                continue
        return [pk for pk in pks if not isinstance(pk, int) or abs(pk) < 2**63]

    def read(self, obj: Model, option: Any, labels: bool = False) -> Iterator[Any]:
        """Every value that an option has for an object."""
        if method := self.method(option):
            return lookups.follow(method(obj), [])
        if not option:
            return iter(())
        return lookups.follow(obj, [option] if option == "__str__" else option.split("__"), labels)

    def one(self, obj: Model, option: Any) -> Any:
        return next(self.read(obj, option), None)

    def method(self, option: Any) -> Any:
        """The site's own function that an option stands for, if any."""
        if isinstance(option, str) and not callable(getattr(Catalog, option, None)):
            option = getattr(self, option) if hasattr(type(self), option) else None
        return option if callable(option) else None

    @cached_property
    def named_attributes(self) -> dict[str, Any]:
        """Each attribute's lookup by the name that staff see: `brand` for `brand__name`."""
        named = dict(self.attributes) if isinstance(self.attributes, dict) else {}
        for lookup in [*self.attributes, *self.private]:
            if lookup not in named and lookup not in named.values():
                short = re.sub(r"__(name|title|label)$", "", lookup)
                named[lookup if short in named else short] = lookup
        return named

    @cached_property
    def parent_field(self) -> Any:
        """The foreign key from a variant to its parent."""
        relation = self.variants and lookups.field_of(self.model, self.variants)
        return getattr(relation, "field", None)

    @cached_property
    def _key_column(self) -> str | None:
        return self._column(self.key) if self.key else "pk"

    @cached_property
    def _title_column(self) -> str | None:
        return self._column(self.title)

    def _column(self, option: Any) -> str | None:
        """Every widget reads keys and titles, so one that is a plain field is read directly."""
        field = option and not self.method(option) and lookups.field_of(self.model, option)
        return option if field and not field.is_relation else None

    @cached_property
    def _scope_column(self) -> Any:
        # `shop_id` for `shop`, which costs no query.
        if isinstance(self.scope, str) and lookups.target(self.model, self.scope):
            field = lookups.fields_along(self.model, self.scope)[-1]
            return self.scope.removesuffix(field.name) + getattr(field, "attname", field.name)
        return self.scope

    @cached_property
    def _shown(self) -> list[str]:
        shown = (self.key, self.title, self.url, self.image, self.price, self._scope_column)
        return [option for option in shown if isinstance(option, str)]

    @cached_property
    def _joins(self) -> list[str]:
        found = (lookups.joins(self.model, lookup) for lookup in self._shown)
        return [*self.select_related, *filter(None, found)]

    @cached_property
    def _prefetches(self) -> list[str]:
        found = (lookups.relations(self.model, lookup) for lookup in self._shown)
        return [path for path in found if path and path not in self._joins]
