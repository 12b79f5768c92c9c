"""A site's description of the model that holds its customers."""

from functools import cached_property
from typing import Any

from django.contrib.auth import get_user_model
from django.db import router
from django.db.models import DateTimeField, Model, QuerySet

from recframework.hosts import lookups


class People:
    """Subclass it and decorate it with `recs.register`. Options are lookups, as in `values()`."""

    user: str | None = None  # the relation to their login
    email: str | None = None

    label = "recs.People"
    kind = "customer"  # of their Visitors

    def __init__(self, model: type[Model]) -> None:
        self.model = model

    def rows(self) -> QuerySet[Any]:
        """All of them, from the database that the site writes to."""
        return self.model._base_manager.using(router.db_for_write(self.model))

    def login_of(self, obj: Model) -> Any:
        """The primary key of their user."""
        if not self.user:
            return None
        field = lookups.field_of(self.model, self.user)
        direct = field and field.concrete and field.target_field.primary_key  # costs no query
        names = [field.attname] if direct else [*self.user.split("__"), "pk"]
        return next(lookups.follow(obj, names), None)

    def email_of(self, obj: Model) -> str | None:
        return next(lookups.follow(obj, self.email.split("__")), None) if self.email else None

    @property
    def login_column(self) -> list[str]:
        """The lookup of their user's primary key, if they can have one."""
        return [f"{self.user}__pk"] if self.user else []

    @cached_property
    def joined(self) -> str | None:
        """The field that says when a row was made."""
        times = (f for f in self.model._meta.concrete_fields if isinstance(f, DateTimeField))
        return next((f.name for f in times if f.auto_now_add or f.name == "date_joined"), None)


class Users(People):
    """The user model, described in the same way."""

    kind = "user"

    def __init__(self) -> None:
        super().__init__(model := get_user_model())
        if lookups.field_of(model, name := model.get_email_field_name()):
            self.email = name
