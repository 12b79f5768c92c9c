"""Makes `loaddata` of a whole dump restore the configuration as staff left it.

`migrate` and `flush` create the defaults, and `loaddata` only adds to a table. So without this, a
default that staff had deleted would return, and parts and fallbacks would be doubled.
"""

from collections import defaultdict
from contextlib import suppress
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from django.db import connections, transaction
from django.db.models import Model, ProtectedError
from django.db.models.signals import pre_save

from recframework.hosts import hashing
from recframework.models import Control, Extractor, Fallback, Part, Placement, Strategy

DEFAULTS = (Placement, Strategy, Extractor)  # those that refer to others go first
REPLACED = "-replaced-"
_loaded: WeakKeyDictionary[Any, dict[type[Model], set[int]]] = WeakKeyDictionary()


def connect() -> None:
    for model in (*DEFAULTS, Fallback, Part, Control):
        pre_save.connect(_loading, sender=model)


def _loading(sender: Any, instance: Any, raw: bool, using: str, **kwargs: Any) -> None:
    if not raw or instance.pk is None:
        return
    loaded = _loaded.setdefault(connections[using], defaultdict(set))
    loaded[sender].add(instance.pk)
    # Make way: a default may have the same name under another primary key.
    others = sender.objects.using(using).exclude(pk=instance.pk)
    if sender is Part:
        others.filter(hybrid=instance.hybrid_id, strategy=instance.strategy_id).delete()
    elif sender in DEFAULTS:
        for other in others.filter(name=instance.name):
            others.filter(pk=other.pk).update(name=f"{other.name[:70]}{REPLACED}{other.pk}")
    transaction.on_commit(partial(_drop_leftovers, using), using)


def _drop_leftovers(using: str) -> None:
    loaded = _loaded.pop(connections[using], {})
    hashing.stored_key.cache_clear()
    if not loaded.keys() >= {Control, Strategy, Placement}:
        return  # a fixture of a few rows, which is meant to add them
    seeded = Control.get().seeded
    with transaction.atomic(using):
        for model, owner, parent in (
            (Fallback, "placement", Placement),
            (Part, "hybrid", Strategy),
        ):
            of_loaded = model.objects.filter(**{f"{owner}__in": loaded[parent]})
            of_loaded.exclude(pk__in=loaded[model]).delete()
        for named in DEFAULTS:
            for row in named.objects.exclude(pk__in=loaded[named]).order_by("-pk"):
                if f"{named._meta.model_name}:{row.name.partition(REPLACED)[0]}" in seeded:
                    with suppress(ProtectedError):  # staff's own rows, made since, may use it
                        row.delete()
