"""What our admin classes share: guarded extra views, and tools, notices and tables on any page."""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any

from django.conf import settings
from django.contrib import admin
from django.contrib.admin.models import CHANGE, LogEntry
from django.contrib.contenttypes.models import ContentType
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db import models, transaction
from django.db.models.deletion import get_candidate_relations_to_delete
from django.http import Http404, HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from recframework.admin.kit.parts import Notice, PageTable, Tool, number

COUNTED = 10_000  # rows; counting millions would take most of a second


def may(request: HttpRequest, *permissions: str) -> bool:
    return request.user.has_perms([f"recframework.{name}" for name in permissions])


def view(route: str, *permissions: str, methods: str = "GET HEAD") -> Callable[[Any], Any]:
    """Make a method of an `Admin` a page, named `recframework_MODEL_METHOD`, for staff who have
    all these permissions. One that changes anything must say `methods="POST"`."""

    def mark(method: Any) -> Any:
        method.routed = (route, permissions, methods.split())
        return method

    return mark


class Admin(admin.ModelAdmin):
    linked_from: Any = None  # the model whose page leads here, which keeps this out of the menu
    show_facets = admin.ShowFacets.NEVER
    opened_by: tuple[str, ...] = ()  # any one of these permissions, in place of view or change

    class Media:
        css = {"all": ["recframework/admin/admin.css"]}
        js = ["recframework/admin/admin.js"]

    # What a subclass adds to its list (`obj` is None) and to an object's page.

    def tools(self, request: HttpRequest, obj: Any) -> list[Tool]:
        return []

    def notices(self, request: HttpRequest, obj: Any) -> list[Notice]:
        return []

    def tables(self, request: HttpRequest, obj: Any) -> list[PageTable]:
        return []

    def extras(self, request: HttpRequest, obj: Any = None) -> dict[str, Any]:
        return {
            "tools": self.tools(request, obj),
            "notices": self.notices(request, obj),
            "tables": self.tables(request, obj),
        }

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        response: Any = super().changelist_view(request, extra_context)
        if "cl" in (getattr(response, "context_data", None) or ()):
            plural = capfirst(self.opts.verbose_name_plural)
            response.context_data.update({"title": plural} | self.extras(request))
        return response

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **kw: Any) -> Any:
        if obj := kw.get("obj"):
            # As it is stored: a form with errors has left its values in `obj`.
            context.update(self.extras(request, self.find(request, obj.pk)))
        return super().render_change_form(request, context, *args, **kw)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        if self.opened_by:
            return any(may(request, permission) for permission in self.opened_by)
        return super().has_view_permission(request, obj)

    def get_model_perms(self, request: HttpRequest) -> dict[str, bool]:
        is_linked = self.linked_from and self.may_open(request, self.linked_from)
        return {} if is_linked else super().get_model_perms(request)

    def may_open(self, request: HttpRequest, model: Any) -> bool:
        return self.admin_site.get_model_admin(model).has_view_permission(request)

    def get_urls(self) -> list[URLPattern]:
        methods = (name for name in dir(type(self)) if hasattr(getattr(type(self), name), "routed"))
        return [*map(self._pattern, methods), *super().get_urls()]

    def _pattern(self, name: str) -> URLPattern:
        method = getattr(self, name)
        route, permissions, methods = method.routed

        @require_http_methods(methods)
        @wraps(method)
        def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
            if not may(request, *permissions):
                raise PermissionDenied
            return method(request, **kwargs)

        page = self.admin_site.admin_view(guarded)
        for alias in settings.DATABASES:  # workers must see a run before we have answered
            page = transaction.non_atomic_requests(alias)(page)
        return path(route, page, name=f"recframework_{self.opts.model_name}_{name}")

    def page(self, request: HttpRequest, template: str, title: Any, **context: Any) -> Any:
        request.current_app = self.admin_site.name
        media = self.media + context["form"].media if "form" in context else self.media
        common = {"opts": self.opts, "title": title, "media": media}
        common["has_view_permission"] = self.has_view_permission(request)
        context = self.admin_site.each_context(request) | common | context
        return TemplateResponse(request, f"admin/recframework/{template}.html", context)

    def find(self, request: HttpRequest, pk: Any) -> Any:
        if (obj := self.get_object(request, str(pk))) is None:
            raise Http404
        return obj

    def url(self, name: str, /, *args: Any, **query: Any) -> str:
        site = self.admin_site.name
        return reverse(f"admin:recframework_{name}", args=args, current_app=site, query=query)

    def link(self, request: HttpRequest, obj: Any, text: Any = None) -> str:
        """Only the text, for those who may not open it."""
        if not self.may_open(request, type(obj)):
            return format_html("{}", text or obj)
        target = self.url(f"{obj._meta.model_name}_change", obj.pk)
        return format_html('<a href="{}">{}</a>', target, text or obj)

    def tool(self, request: HttpRequest, model: Any, label: str, url: str) -> list[Tool]:
        """A link to one of a model's pages, for those who may open it."""
        return [Tool(label, url)] * self.may_open(request, model)

    def back(self, request: HttpRequest) -> HttpResponseRedirect:
        """To the page whose button was pressed."""
        target = request.POST.get("next", "")
        if not (target.startswith("/") and url_has_allowed_host_and_scheme(target, None)):
            target = self.url(f"{self.opts.model_name}_changelist")
        return HttpResponseRedirect(target)

    def record(self, request: Any, obj: Any, message: str, flag: int = CHANGE) -> None:
        """Write to the admin's history."""
        LogEntry.objects.create(
            user_id=request.user.pk,
            content_type=ContentType.objects.get_for_model(obj, for_concrete_model=False),
            object_id=str(obj.pk),
            object_repr=self.logged_as(obj)[:200],
            action_flag=flag,
            change_message=message,
        )

    def logged_as(self, obj: Any) -> str:
        return str(obj)


class Page(Admin):
    """A menu entry that is one page, its `changelist` view, and no list."""

    def get_urls(self) -> list[URLPattern]:
        return [url for url in super().get_urls() if hasattr(url.callback, "routed")]

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return may(request, f"view_{self.opts.model_name}")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class CappedPaginator(Paginator):
    @cached_property
    def count(self) -> int:
        rows: Any = self.object_list
        return rows.order_by().values("pk")[:COUNTED].count()


class Records(Admin):
    """Rows that the framework writes and staff read, of which there may be millions."""

    actions = None
    paginator = CappedPaginator
    ordering = ["-pk"]
    show_full_result_count = False
    sortable_by = ()

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        response = super().changelist_view(request, extra_context)
        context = getattr(response, "context_data", {})
        if "cl" in context and context["cl"].result_count == COUNTED:
            text = _("Only the newest %(count)s are listed.") % {"count": number(COUNTED)}
            context["notices"].append(Notice(text, level="info"))
        return response

    def show(self, request: HttpRequest, obj: Any) -> Any:
        """An object's page, in place of the form."""
        context = self.extras(request, obj)
        if self.has_delete_permission(request, obj):
            url = self.url(f"{self.opts.model_name}_delete", obj.pk)
            context["tools"].append(Tool(_("Delete"), url))
        return self.page(request, "page", str(obj), **context)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        if not self.has_view_permission(request) or request.method == "POST":
            raise PermissionDenied
        if (obj := self.get_object(request, object_id)) is None:
            return super().change_view(request, object_id)  # says that it may have been deleted
        return self.show(request, obj)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Count what goes with an object. Django would load and list every row."""
        counts = {self.opts.verbose_name_plural: len(objs)}
        relations: Any = get_candidate_relations_to_delete(self.opts)
        for relation in relations:
            rows = relation.related_model._base_manager.filter(
                **{f"{relation.field.name}__in": objs}
            )
            opts = relation.related_model._meta
            if relation.on_delete is models.CASCADE and (count := rows.count()):
                counts[opts.verbose_name_plural] = counts.get(opts.verbose_name_plural, 0) + count
        return [str(obj) for obj in objs], counts, set(), []


class Rows(admin.TabularInline):
    """Rows that are part of their parent, and need no permission of their own."""

    extra = 0

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return may(request, f"{'change' if obj else 'add'}_{self.parent_model._meta.model_name}")

    has_change_permission = has_delete_permission = has_add_permission

    def formfield_for_dbfield(self, db_field: Any, request: Any, **kwargs: Any) -> Any:
        field: Any = super().formfield_for_dbfield(db_field, request, **kwargs)
        if db_field.is_relation:
            field.widget = field.widget.widget  # without four icons in every row
        return field
