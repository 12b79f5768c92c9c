"""System checks for mistakes in setting up. docs/settings.md lists their ids."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

from django.apps import apps
from django.conf import settings
from django.contrib.auth import get_user_model
from django.core import checks
from django.core.exceptions import FieldError
from django.db import DatabaseError
from django.db.models import DateField, Model
from django.utils.module_loading import import_string

from recframework import db
from recframework.conf import DEFAULTS, kind_weights, setting
from recframework.core import kinds
from recframework.hosts import identity, lookups, registry
from recframework.hosts.catalog import Catalog
from recframework.hosts.handles import table_of
from recframework.hosts.people import People
from recframework.hosts.source import OPTIONS, Source

Errors = Iterator[checks.Error]
SINGLE = ("title", "url", "image", "price", "added", "key", "scope")
LISTS = ("text", "attributes", "private", "select_related")


@checks.register("recframework")
def check_site(**kwargs: Any) -> list[checks.Error]:
    errors = [*_apps(), *_settings()]
    if any(error.id in ("recframework.E002", "recframework.E003") for error in errors):
        return errors  # the other checks read the settings
    errors += _named_by_settings()
    for described, cause in registry.refused:
        hint = 'Register each model once, by a label such as "shop.Product".'
        errors.append(_error(10, f"Cannot be registered: {cause}.", hint, described))
    for catalog in registry.catalogs.values():
        errors += _catalog(catalog)
    for source in registry.sources.values():
        errors += _source(source)
    for people in registry.people.values():
        errors += _people(people)
    return errors


def _error(number: int, message: str, hint: str, about: Any = None) -> checks.Error:
    if about and not isinstance(about, type):
        about = type(about)
    obj = about and f"{about.__module__}.{about.__name__}"
    return checks.Error(message, hint=hint, obj=obj, id=f"recframework.E{number:03}")


def _suggest(name: Any, known: Iterable[str]) -> str:
    known = sorted(known)
    close = get_close_matches(str(name), known, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from {', '.join(known)}."


def _apps() -> Errors:
    for app in ("django.contrib.auth", "django.contrib.contenttypes", "rest_framework"):
        if not apps.is_installed(app):
            yield _error(1, f"recframework needs {app}.", f"Add {app!r} to INSTALLED_APPS.")


def _settings() -> Errors:
    for name, value in getattr(settings, "RECFRAMEWORK", {}).items():
        if name not in DEFAULTS:
            hint = _suggest(str(name).upper(), DEFAULTS)
            yield _error(2, f"RECFRAMEWORK has no setting {name!r}.", hint)
        elif wanted := _wanted(name, value):
            message = f"RECFRAMEWORK[{name!r}] must be {wanted}."
            yield _error(3, message, f"Remove it to use the default, {DEFAULTS[name]!r}.")


def _wanted(name: str, value: Any) -> str | None:
    """What a setting should have been, judging by its default."""
    default = DEFAULTS[name]
    if name == "KINDS":
        sound = isinstance(value, dict) and all(
            isinstance(kind, str) and 0 < len(kind) <= 32 and isinstance(weight, int | float)
            for kind, weight in value.items()
        )
        return None if sound else "a dict from names of up to 32 characters to numbers"
    if isinstance(default, list):
        return None if isinstance(value, list | tuple) else "a list"
    if isinstance(default, int | float) and (name, value) != ("API_RATE", None):
        return None if isinstance(value, int | float) and value >= 0 else "a number, 0 or more"
    if default is None and not (isinstance(value, str | None) or callable(value)):
        return "a string"
    return None


def _named_by_settings() -> Errors:
    for name in ("CONSENT", "AUDIENCE_FILTER"):
        try:
            identity.hook(name)
        except ImportError as error:
            hint = 'Give the dotted path of a function, such as "shop.privacy.consents".'
            yield _error(4, f"RECFRAMEWORK[{name!r}] cannot be imported: {error}", hint)
    for path in setting("API_AUTHENTICATION"):
        try:
            chosen = import_string(path)()
        except (ImportError, AttributeError, TypeError) as error:
            hint = "Give the dotted path of a REST framework authentication class."
            yield _error(4, f"RECFRAMEWORK['API_AUTHENTICATION'] names {path!r}: {error}", hint)
        else:
            from rest_framework.authentication import TokenAuthentication

            if isinstance(chosen, TokenAuthentication) and chosen.get_model()._meta.abstract:
                hint = "Add 'rest_framework.authtoken' to INSTALLED_APPS, and migrate."
                yield _error(1, "TokenAuthentication has no table for its tokens.", hint)
    homes = {"DATABASE": "DATABASES", "SYNC_DATABASE": "DATABASES", "CACHE": "CACHES"}
    for name, home in homes.items():
        alias, known = setting(name), getattr(settings, home)
        if alias and alias not in known:
            message = f"RECFRAMEWORK[{name!r}] is {alias!r}, which is not in {home}."
            yield _error(5, message, _suggest(alias, known))
    if setting("DATABASE") not in (None, db.alias()):
        hint = "Put 'recframework.routers.Router' first in DATABASE_ROUTERS."
        yield _error(6, "RECFRAMEWORK['DATABASE'] is set, but no router sends us there.", hint)


def _catalog(catalog: Catalog) -> Errors:
    if type(catalog).visible is Catalog.visible:
        hint = "Define visible(self, queryset, request). Return queryset if all may be seen."
        yield _error(11, "It does not say which objects may be shown.", hint, catalog)
    yield from _misspelt_options(catalog, Catalog)
    options = [(name, getattr(catalog, name)) for name in SINGLE]
    for name in LISTS:
        value = getattr(catalog, name)
        if not isinstance(value, list | tuple | dict):
            yield _error(13, f"{name} must be a list.", f"Write {name} = [...].", catalog)
        elif not (name == "private" and isinstance(catalog.attributes, dict)):
            options += [(name, v) for v in (value.values() if isinstance(value, dict) else value)]
        else:
            options += [(name, catalog.attributes.get(v, v)) for v in value]
    for name, lookup in options:
        if not lookup or lookup == "__str__" or catalog.method(lookup):
            continue
        if not isinstance(lookup, str):
            hint = "Give the name of a field or a method."
            yield _error(13, f"{name} has {lookup!r}, which is not a name.", hint, catalog)
        elif fix := _typo(catalog, lookup):
            yield _error(12, f"{name} has {lookup!r}, which leads nowhere.", fix, catalog)
    if catalog.variants and not getattr(catalog.parent_field, "many_to_one", False):
        reverse = (f.name for f in catalog.model._meta.get_fields() if f.one_to_many)
        message = "variants must name the reverse side of the variants' foreign key."
        yield _error(12, message, _suggest(catalog.variants, reverse), catalog)
    members = catalog.members and lookups.target(catalog.model, str(catalog.members))
    if catalog.members and not (members and registry.catalog_of(members)):
        related = (f.name for f in catalog.model._meta.get_fields() if f.is_relation)
        message = "members must name a relation to products that have a Catalog."
        yield _error(12, message, _suggest(catalog.members, related), catalog)


def _typo(described: Catalog | Source, lookup: str) -> str | None:
    """A hint, if a lookup has a name that its model does not."""
    names = lookup.split("__")
    fields = lookups.fields_along(described.model, lookup)
    model: type[Model] | None = fields[-1].related_model if fields else described.model
    if len(fields) == len(names) or not model or hasattr(model, name := names[len(fields)]):
        return None
    if not fields:
        try:
            if name in described.queryset().query.annotations:
                return None
        except DatabaseError:  # before the first `migrate`
            return None
    return _suggest(name, (field.name for field in model._meta.get_fields()))


def _misspelt_options(described: Catalog | Source | People, base: type) -> Errors:
    known = [name for name in vars(base) if not name.startswith("_")]
    for name, value in vars(type(described)).items():
        close = get_close_matches(name, known, n=1, cutoff=0.8)
        if close and name not in known and name[0] != "_" and isinstance(value, str | list | dict):
            yield _error(14, f"{name} is not an option.", f"Did you mean {close[0]!r}?", described)


def _source(source: Source) -> Errors:
    yield from _misspelt_options(source, Source)
    if source.kind not in kind_weights():
        hint = f"{_suggest(source.kind, kinds.WEIGHTS)} Add your own to RECFRAMEWORK['KINDS']."
        yield _error(20, f"The kind {source.kind!r} is unknown.", hint, source)
    needs = [("item", "query"), ("user", "guest", "basket")]
    for names in needs + [("value",)] * (source.kind == "rating"):
        if not any(getattr(source, name) for name in names):
            hint = f"Set {' or '.join(names)} to a field of {source.model._meta.label}."
            yield _error(21, f"It has no {' or '.join(names)}.", hint, source)
    for name in OPTIONS:
        if lookup := getattr(source, name):
            yield from _source_option(source, name, str(lookup))


def _source_option(source: Source, name: str, lookup: str) -> Errors:
    fields = lookups.fields_along(source.model, lookup)
    if len(fields) < len(lookup.split("__")):
        try:
            with suppress(DatabaseError):
                source.queryset().values(lookup)
        except FieldError:
            hint = _typo(source, lookup) or "A Source reads fields and annotations, not methods."
            yield _error(12, f"{name} has {lookup!r}, which leads nowhere.", hint, source)
        return
    model = fields[-1].related_model
    if name == "item" and model:
        if not (registry.catalogs_over(model) or registry.catalog_of_variant(model)):
            hint = "Register a Catalog for it, or name it in its parent's `variants`."
            yield _error(22, f"item is a {model._meta.label}, which has no Catalog.", hint, source)
    elif name == "item" and not registry.keyed_labels():
        if registry.catalogs:
            hint = "Name the foreign key, or give the Catalog a `key` that this field holds."
            yield _error(22, "item is not a relation, and no Catalog has a key.", hint, source)
    elif name == "user" and model and not table_of(model):
        hint = f"Register it as recs.People, or go on to the user, as in '{lookup}__user'."
        yield _error(23, f"user is a {model._meta.label}, not the user model.", hint, source)
    elif name == "timestamp" and not isinstance(fields[-1], DateField):
        yield _error(24, "timestamp is not a date.", "Name a DateTimeField or DateField.", source)


def _people(people: People) -> Errors:
    yield from _misspelt_options(people, People)
    if issubclass(people.model, get_user_model()):
        yield _error(30, "Its model is the user model.", "Remove it: users are people.", people)
    for name in ("user", "email"):
        if not (lookup := getattr(people, name)):
            continue
        fields = lookups.fields_along(people.model, str(lookup))
        if len(fields) < len(str(lookup).split("__")):
            model = fields[-1].related_model if fields else people.model
            known = [field.name for field in model._meta.get_fields()] if model else []
            hint = _suggest(str(lookup).split("__")[len(fields)], known)
            yield _error(12, f"{name} has {lookup!r}, which leads nowhere.", hint, people)
        elif any(field.one_to_many or field.many_to_many for field in fields):
            hint = "Follow only foreign keys and one-to-one fields."
            yield _error(31, f"{name} has {lookup!r}, which leads to several.", hint, people)
        elif name == "user" and not issubclass(
            fields[-1].related_model or object, get_user_model()
        ):
            hint = "Name the relation to their login, or leave it out."
            yield _error(31, f"user has {lookup!r}, which is not the user model.", hint, people)
