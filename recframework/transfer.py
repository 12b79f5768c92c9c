"""The configuration as a JSON file that names things, for moving it between sites."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import DataError, models, transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from recframework import db
from recframework.core.keys import clean_text, digest
from recframework.hosts import registry
from recframework.models import Extractor, Facet, Item, Placement, Rule, Strategy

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


class Refused(ValueError):
    """The file was not loaded. The message says where the fault is."""


class Change(NamedTuple):
    obj: Any
    summary: str


def dump() -> str:
    found = {
        section: list(map(_dumped, model.objects.order_by("pk")))
        for section, model in SECTIONS.items()
    }
    return json.dumps({"format": FORMAT} | found, indent=2, ensure_ascii=False) + "\n"


def load(file: IO[bytes], *, dry_run: bool = False) -> list[Change]:
    """Add what the file names, or replace it; all or nothing. Whatever it omits is left alone."""
    entries = _read(file)
    with db.atomic():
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
        for (section, entry), (obj, _before) in zip(entries, stored, strict=True):
            with _blaming(section, entry):
                _check_plugins(obj)
        changes = [Change(obj, text) for obj, before in stored if (text := _changed(obj, before))]
        transaction.set_rollback(dry_run, db.alias())
    return changes


def _read(file: IO[bytes]) -> list[tuple[str, dict[str, Any]]]:
    if len(content := file.read(LARGEST_FILE + 1)) > LARGEST_FILE:
        raise Refused(_("The file is larger than %(n)s MB.") % {"n": LARGEST_FILE // 10**6})
    try:
        data = json.loads(content)
        json.dumps(data, allow_nan=False)
    except (ValueError, RecursionError) as error:
        raise Refused(_("The file is not JSON: %s") % error) from None
    if not isinstance(data, dict) or data.pop("format", None) != FORMAT:
        raise Refused(_("The file is not a dump of the configuration in format %s.") % FORMAT)
    for section, entries in data.items():
        if section not in SECTIONS:
            raise Refused(_("The file has an unknown section, “%s”.") % section)
        if not isinstance(entries, list) or not all(
            isinstance(entry, dict) and isinstance(entry.get("name"), str) for entry in entries
        ):
            raise Refused(_("“%s” must be a list of entries, each with a name.") % section)
        if len({entry["name"] for entry in entries}) < len(entries):
            raise Refused(_("“%s” has one name twice.") % section)
    return [(section, entry) for section in SECTIONS for entry in data.get(section, [])]


@contextmanager
def _blaming(section: str, entry: dict[str, Any]) -> Iterator[None]:
    where = f"{section}, {entry['name']!r}"
    try:
        yield
    except ValidationError as error:
        faults = (f"{field}: {' '.join(texts)}" for field, texts in error.message_dict.items())
        raise Refused(f"{where}: {' '.join(faults)}") from None
    except (ValueError, TypeError, AttributeError, DataError) as error:  # wrong shapes too
        raise Refused(f"{where}: {error}") from None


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


def _check_plugins(obj: Any) -> None:
    """A plugin may be missing on this site only if nothing would use it."""
    from recframework.engine import plugins
    from recframework.engine.plan import targets_of

    if isinstance(obj, Placement):
        if unknown := set(obj.catalogs) - registry.catalogs.keys():
            names = {"label": min(unknown), "known": ", ".join(registry.catalogs)}
            raise ValueError(_("no Catalog is named “%(label)s”. Known: %(known)s.") % names)
        for spec in (spec for target in targets_of(obj) for spec in target.spec.walk()):
            if spec.plugin not in plugins.recommenders():
                raise ValueError(plugins.why_missing(spec.plugin, "recommender"))
    elif isinstance(obj, Strategy | Extractor):
        known = plugins.recommenders() if isinstance(obj, Strategy) else plugins.extractors()
        if not isinstance(obj.params, dict):
            raise ValueError(_("params must map names to values."))
        if obj.plugin in known:
            known[obj.plugin].Params(**obj.params)
        elif getattr(obj, "enabled", False):
            raise ValueError(plugins.why_missing(obj.plugin, "extractor"))


def _changed(obj: Any, before: dict[str, Any] | None) -> str:
    if before is None:
        return _("added")
    after = _dumped(type(obj).objects.get(pk=obj.pk))
    names = [name for name in after if after[name] != before[name]]
    return _("changed %s") % ", ".join(names) if names else ""
