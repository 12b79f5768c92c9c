"""Syncs what the site saves through the ORM, as soon as its transaction commits."""

from collections import defaultdict
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from django.contrib.auth import get_user_model, signals
from django.db import connections
from django.db.models import Model
from django.db.models.signals import m2m_changed, post_delete, post_save

from recframework import db
from recframework.core.keys import split_ref
from recframework.failsoft import failsoft
from recframework.hosts import lookups, registry
from recframework.hosts.identity import item_ref
from recframework.hosts.source import Source
from recframework.ingest import accounts
from recframework.ingest.catalogs import sync_objects
from recframework.ingest.sources import sync_rows

# For each connection, the values to sync of each Catalog or Source and lookup. Those of a
# transaction that was rolled back are synced with the next one, which does no harm.
_due: WeakKeyDictionary[Any, dict[tuple[Any, str], set[Any]]] = WeakKeyDictionary()


def connect() -> None:
    """Listen. Deletions are left to the scan: a listener would slow the site's bulk deletes."""
    post_save.connect(saved)
    for catalog in registry.catalogs.values():
        for field in catalog.model._meta.get_fields():
            if field.many_to_many:
                relation: Any = field if field.auto_created else field.remote_field
                m2m_changed.connect(linked, sender=getattr(relation, "through", catalog.model))
    signals.user_logged_in.connect(accounts.user_logged_in)
    for model in get_user_model()._meta.apps.get_models():
        if issubclass(model, get_user_model()):
            post_delete.connect(accounts.user_deleted, sender=model)


def saved(sender: type[Model], instance: Model, using: str, **kwargs: Any) -> None:
    if registry.catalog_of(sender) or registry.catalog_of_variant(sender):
        label, object_id = split_ref(item_ref(instance))
        _on_commit(using, registry.catalogs[label], "pk", object_id)
    for source in registry.sources.values():
        # An order is synced whole, also when it is saved itself: its lines may come in bulk,
        # or count only once it is paid.
        order = _order_field(source)
        if isinstance(instance, source.model._meta.concrete_model or source.model):
            if order and (order_id := getattr(instance, order.attname)) is not None:
                _on_commit(using, source, order.name, order_id)
            else:
                _on_commit(using, source, "pk", instance.pk)
        elif order and isinstance(instance, order.related_model):
            _on_commit(using, source, order.name, getattr(instance, order.target_field.attname))


def linked(
    instance: Model, action: str, model: type[Model], pk_set: Any, using: str, **kwargs: Any
) -> None:
    if action.startswith("post_"):
        for side, pks in ((type(instance), [instance.pk]), (model, pk_set or ())):
            if catalog := registry.catalog_of(side):
                _on_commit(using, catalog, "pk", *map(str, pks))


def _order_field(source: Source) -> Any:
    first = lookups.field_of(source.model, str(source.basket).split("__")[0])
    return first if first and first.concrete and first.many_to_one else None


def _on_commit(using: str, described: Any, lookup: str, *values: Any) -> None:
    connection = connections[using]
    if connection.in_atomic_block or connection.get_autocommit():
        _due.setdefault(connection, defaultdict(set))[described, lookup].update(values)
        connection.on_commit(partial(_sync, using))


def _sync(using: str) -> None:
    for (described, lookup), values in _due.pop(connections[using], {}).items():
        with failsoft(f"syncing a saved {described.model._meta.label}"):
            if isinstance(described, Source):
                for chunk in db.chunks(values):
                    rows = described.queryset().using(using)
                    sync_rows(described, rows.filter(**{f"{lookup}__in": chunk}))
            else:
                sync_objects(described, list(values))
