"""Syncs what the site saves or deletes through the ORM, as soon as its transaction commits."""

from functools import partial
from itertools import product
from typing import Any
from weakref import WeakKeyDictionary

from django.apps import apps
from django.contrib.auth import signals
from django.db import connections
from django.db.models import Model
from django.db.models.signals import m2m_changed, post_delete, post_save, pre_delete, pre_save

from recframework.hosts import handles, registry
from recframework.hosts.catalog import Catalog
from recframework.hosts.failsoft import failsoft
from recframework.hosts.source import Source
from recframework.ingest import accounts
from recframework.ingest.catalogs import SavedObjects
from recframework.ingest.saved_rows import SavedRows

# For each connection, what there is to sync of each Catalog and Source. What a transaction saved
# before it was rolled back is synced with the next one, which does no harm.
_due: WeakKeyDictionary[Any, dict[Any, Any]] = WeakKeyDictionary()


def connect() -> None:
    """Listen. For deletions only where they matter, since a listener slows the site's bulk ones."""
    post_save.connect(saved)
    for catalog in registry.catalogs.values():
        for field in catalog.model._meta.get_fields():
            if field.many_to_many:
                relation: Any = field if field.auto_created else field.remote_field
                m2m_changed.connect(linked, sender=getattr(relation, "through", catalog.model))
    signals.user_logged_in.connect(accounts.user_logged_in)
    for model in apps.get_models(include_auto_created=True):
        if handles.table_of(model):
            pre_save.connect(accounts.saving, sender=model)
            pre_delete.connect(accounts.deleting, sender=model)
        if _sources_of(model):
            post_delete.connect(deleted, sender=model)
            m2m_changed.connect(relinked, sender=model)


def saved(
    sender: type[Model], instance: Model, using: str, created: bool, raw: bool, **kwargs: Any
) -> None:
    parents = registry.catalog_of_variant(sender)
    if parents and (parent := getattr(instance, parents.parent_field.attname)) is not None:
        _pending(using, parents).add(str(parent))
    else:
        for catalog in registry.catalogs_over(sender):
            _pending(using, catalog).add(str(catalog.pk_of(instance)), edited=not (created or raw))
    for source in _sources_of(sender):
        _pending(using, source).add(instance, created=created)
    for source in registry.sources.values():
        # An order's lines may come in bulk, or count only once it is paid.
        for path, model in source.owners.items():
            if isinstance(instance, model):
                _pending(using, source).add_owner(path, instance)
    if not raw and (
        created or (registry.people and not kwargs["update_fields"]) or registry.customers(sender)
    ):
        accounts.saved(instance, using, is_new=created)
    _sync_on_commit(using)


def deleted(sender: type[Model], instance: Model, using: str, **kwargs: Any) -> None:
    for source in _sources_of(sender):
        _pending(using, source).add(instance, deleted=True)
    _sync_on_commit(using)


def relinked(sender: type[Model], instance: Model, action: str, using: str, **kwargs: Any) -> None:
    """The rows of a many-to-many relation, such as a wish list, send no signals of their own."""
    if action in ("post_add", "pre_remove", "pre_clear"):
        with failsoft(f"syncing a saved {sender._meta.label}"):
            sides = (f for f in sender._meta.fields if isinstance(instance, f.related_model or ()))
            for side in sides:
                for row in sender._base_manager.using(using).filter(**{side.name: instance}):
                    for source in _sources_of(sender):
                        _pending(using, source).add(row, deleted=True)
    if action.startswith("post_"):
        _sync_on_commit(using)


def linked(
    instance: Model, action: str, model: type[Model], pk_set: Any, using: str, **kwargs: Any
) -> None:
    if action.startswith("post_"):
        for catalog in registry.catalogs_over(type(instance)):
            _pending(using, catalog).add(str(catalog.pk_of(instance)))
        for catalog, pk in product(registry.catalogs_over(model), pk_set or ()):
            _pending(using, catalog).add(str(pk))
        _sync_on_commit(using)


def _sources_of(model: type[Model]) -> list[Source]:
    sources = registry.sources.values()
    return [s for s in sources if issubclass(model, s.model._meta.concrete_model or s.model)]


def _pending(using: str, described: Catalog | Source) -> Any:
    due = _due.setdefault(connections[using], {})
    if described not in due:
        is_source = isinstance(described, Source)
        due[described] = (SavedRows if is_source else SavedObjects)(described)  # type: ignore[arg-type]
    return due[described]


def _sync_on_commit(using: str) -> None:
    connection = connections[using]
    if connection not in _due:
        return
    if connection.in_atomic_block or connection.get_autocommit():
        connection.on_commit(partial(_sync, using))
    else:  # the site commits by hand, so this is left to the scan
        del _due[connection]


def _sync(using: str) -> None:
    due = _due.pop(connections[using], {})
    for described in sorted(due, key=lambda each: isinstance(each, Source)):  # products first
        with failsoft(f"syncing a saved {described.model._meta.label}"):
            due[described].sync(using)
