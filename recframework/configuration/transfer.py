"""The configuration as a JSON file that names things, for moving it between sites."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import IO, Any, NamedTuple

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import DataError, models, transaction
from django.utils import timezone
from django.utils.dateparse import parse_date
from django.utils.translation import gettext as _

from recframework import db
from recframework.configuration.validation import Invalid, checked
from recframework.core.keys import clean_text, digest, storable
from recframework.models import Attribute, Extractor, Facet, Item, Placement, Rule, Strategy

FORMAT = 1
LARGEST_FILE = 20_000_000  # bytes
# In the order in which they are loaded: each may name those before it.
SECTIONS: dict[str, Any] = {
    "extractors": Extractor,
    "attributes": Facet,
    "strategies": Strategy,
    "placements": Placement,
    "rules": Rule,
}
ROWS: dict[Any, str] = {Strategy: "parts", Placement: "fallbacks"}


class InvalidConfiguration(ValueError):
    """The file was not loaded. The message says where the fault is."""


class Change(NamedTuple):
    obj: Any
    summary: str


def dump() -> str:
    found = {
        section: list(map(_dumped, model.objects.order_by("pk")))
        for section, model in SECTIONS.items()
    }
    # Named too, so that loading the file undoes a weight that is set later.
    plain = Attribute.objects.exclude(name__in=Facet.objects.values("name")).order_by("name")
    names = plain.values_list("name", flat=True).distinct()
    found["attributes"] += ({"name": name, "weight": 1} for name in names)
    return json.dumps({"format": FORMAT} | found, indent=2, ensure_ascii=False) + "\n"


def load(file: IO[bytes], *, dry_run: bool = False) -> list[Change]:
    """Add what the file names, or replace it; all or nothing. Whatever it omits is left alone."""
    entries = [each for each in _read(file) if not _says_nothing(*each)]
    try:
        with db.atomic():
            with checked():
                stored = _store_all(entries)
            changes = [Change(obj, text) for obj, old in stored if (text := _changed(obj, old))]
            transaction.set_rollback(dry_run, db.alias())
    except Invalid as error:
        raise InvalidConfiguration(str(error)) from None
    return changes


def _store_all(entries: list[tuple[str, dict[str, Any]]]) -> list[tuple[Any, Any]]:
    """Each object, with what it was before."""
    stored = []
    for section, entry in entries:
        with _blaming(section, entry):
            model = SECTIONS[section]
            obj = model.objects.filter(name=entry["name"]).first() or model()
            stored.append((obj, _dumped(obj) if obj.pk else None))
            _store(obj, {name: v for name, v in entry.items() if name != ROWS.get(model)})
            if ROWS.get(model) in entry:
                getattr(obj, ROWS[model]).all().delete()
    # Once every strategy exists, and no old part can be mistaken for a cycle.
    for (section, entry), (obj, _before) in zip(entries, stored, strict=True):
        with _blaming(section, entry):
            for row in entry.get(ROWS.get(type(obj), ""), []):
                rows = getattr(obj, ROWS[type(obj)])
                _store(rows.model(**{rows.field.name: obj}), row)
    return stored


def _says_nothing(section: str, entry: dict[str, Any]) -> bool:
    """An attribute weighs 1 without a row."""
    is_plain = SECTIONS[section] is Facet and entry == {"name": entry["name"], "weight": 1}
    return is_plain and not Facet.objects.filter(name=storable(entry["name"])).exists()


def _read(file: IO[bytes]) -> list[tuple[str, dict[str, Any]]]:
    if len(content := file.read(LARGEST_FILE + 1)) > LARGEST_FILE:
        raise InvalidConfiguration(
            _("The file is larger than %(n)s MB.") % {"n": LARGEST_FILE // 10**6}
        )
    try:
        data = json.loads(content)
        json.dumps(data, allow_nan=False)
    except (ValueError, RecursionError) as error:
        raise InvalidConfiguration(_("The file is not JSON: %s") % error) from None
    if not isinstance(data, dict) or data.pop("format", None) != FORMAT:
        raise InvalidConfiguration(
            _("The file is not a dump of the configuration in format %s.") % FORMAT
        )
    for section, entries in data.items():
        if section not in SECTIONS:
            raise InvalidConfiguration(_("The file has an unknown section, “%s”.") % section)
        if not isinstance(entries, list) or not all(
            isinstance(entry, dict) and isinstance(entry.get("name"), str) for entry in entries
        ):
            raise InvalidConfiguration(
                _("“%s” must be a list of entries, each with a name.") % section
            )
        if len({entry["name"] for entry in entries}) < len(entries):
            raise InvalidConfiguration(_("“%s” has one name twice.") % section)
    return [(section, entry) for section in SECTIONS for entry in data.get(section, [])]


@contextmanager
def _blaming(section: str, entry: dict[str, Any]) -> Iterator[None]:
    where = f"{section}, {entry['name']!r}"
    try:
        yield
    except ValidationError as error:
        faults = (f"{field}: {' '.join(texts)}" for field, texts in error.message_dict.items())
        raise InvalidConfiguration(
            f"{where}: {' '.join(faults).removeprefix('__all__: ')}"
        ) from None
    except (ValueError, TypeError, AttributeError, DataError) as error:  # wrong shapes too
        raise InvalidConfiguration(f"{where}: {error}") from None


def _fields(obj: models.Model) -> dict[str, Any]:
    """Without the id, and without a row's link to its owner."""
    fields = {field.name: field for field in obj._meta.concrete_fields if not field.primary_key}
    owners = {getattr(model, name).field for model, name in ROWS.items()}
    return {name: field for name, field in fields.items() if field not in owners}


def _dumped(obj: Any) -> dict[str, Any]:
    entry = {name: _plain(getattr(obj, name)) for name in _fields(obj)}
    if rows := ROWS.get(type(obj)):
        entry[rows] = list(map(_dumped, getattr(obj, rows).all()))
    return entry


def _plain(value: Any) -> Any:
    if isinstance(value, Item):
        return {"catalog": value.catalog, "key": value.key, "title": value.title}
    if isinstance(value, Strategy | Placement):
        return value.name
    return value.isoformat() if hasattr(value, "isoformat") else value


def _store(obj: Any, entry: dict[str, Any]) -> None:
    fields = _fields(obj)
    for name, value in entry.items():
        if not (field := fields.get(name)):
            raise ValueError(_("there is no setting named “%s”.") % name)
        if value is not None and field.is_relation:
            value = _named(field.related_model, value)
        elif name == "ends_at" and isinstance(value, str) and (day := parse_date(value)):
            value = datetime.combine(day, Rule.END_OF_DAY)
        elif value is None and not field.null:
            raise ValueError(_("“%s” cannot be empty.") % name)
        setattr(obj, name, clean_text(value) if isinstance(value, str) else value)
    obj.clean_fields()
    for name, field in fields.items():
        at = getattr(obj, name) if isinstance(field, models.DateTimeField) else None
        if at and timezone.is_aware(at) != settings.USE_TZ:  # the other site differs in this
            setattr(
                obj, name, (timezone.make_aware if settings.USE_TZ else timezone.make_naive)(at)
            )
    obj.full_clean()
    obj.save()


def _named(model: Any, name: Any) -> Any:
    if model is not Item:
        if found := model.objects.filter(name=clean_text(name)).first():
            return found
        raise ValueError(
            _("no %(kind)s is named “%(name)s”.") % {"kind": model._meta.verbose_name, "name": name}
        )
    item = Item.objects.filter(digest=digest(name.get("catalog", ""), name.get("key"))).first()
    # A row's number names another product on another site; a SKU does not.
    if item and (not item.catalog or item.key != item.object_id or item.title == name.get("title")):
        return item
    text = _("this site has no product “%(title)s” with the key “%(key)s”.")
    raise ValueError(text % {"title": name.get("title", ""), "key": name.get("key")})


def _changed(obj: Any, before: dict[str, Any] | None) -> str:
    if before is None:
        return _("added")
    after = _dumped(type(obj).objects.get(pk=obj.pk))
    names = [name for name in after if after[name] != before[name]]
    return _("changed %s") % ", ".join(names) if names else ""
