"""Django's own add, change, list and delete views, under the one check of the configuration."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponseRedirect

from recframework.admin.kit.base import Admin, may

EDITS = ("add", "change", "delete")


class CheckedAdmin(Admin):
    """A view saves as usual. If that brings a fault it is undone, and shown again with errors."""

    def changeform_view(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        view = partial(super().changeform_view, request, *args, **kwargs)
        return self.checked(request, view) or view()

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return self._or_back(request, partial(super().changelist_view, request, extra_context))

    def delete_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        return self._or_back(request, partial(super().delete_view, request, *args, **kwargs))

    def checked(self, request: Any, view: Callable[[], Any]) -> Any:
        """The view's response, or None with the faults on the request."""
        may_edit = any(may(request, f"{verb}_{self.opts.model_name}") for verb in EDITS)
        if request.method != "POST" or not may_edit:
            return view()
        from recframework.configuration.validation import Invalid, checked

        request.recs_messages = held = list[Callable[[], None]]()
        try:
            with checked():
                response = view()
        except Invalid as error:
            request.recs_faults = error.faults
            return None
        finally:
            del request.recs_messages
        for say in held:
            say()
        return response

    def message_user(self, request: Any, *args: Any, **kwargs: Any) -> None:
        """Nothing is said to be saved until it is."""
        say = partial(super().message_user, request, *args, **kwargs)
        if hasattr(request, "recs_messages"):
            request.recs_messages.append(say)
        else:
            say()

    def get_form(self, request: Any, obj: Any = None, *args: Any, **kwargs: Any) -> Any:
        form: Any = super().get_form(request, obj, *args, **kwargs)

        class WithFaults(form):
            def full_clean(self) -> None:
                super().full_clean()
                for fault in request.recs_faults:
                    is_own = isinstance(fault.obj, type(self.instance))
                    is_own = is_own and fault.obj.name == self.instance.name
                    field = fault.field if is_own and fault.field in self.fields else None
                    self.add_error(field, fault.text if is_own else str(fault))

        return WithFaults if hasattr(request, "recs_faults") else form

    def _or_back(self, request: Any, view: Callable[[], Any]) -> Any:
        if response := self.checked(request, view):
            return response
        messages.error(request, " ".join(map(str, request.recs_faults)))
        return HttpResponseRedirect(request.get_full_path())
