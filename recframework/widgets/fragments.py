"""A widget's arguments, carried in a signed URL from a cached page to a private request."""

from types import SimpleNamespace
from typing import Any

from django.core import signing
from django.urls import reverse
from django.utils.translation import get_language

from recframework.hosts.products import item_ref

REFUSED = {"within", "user"}


def url(placement: str, options: dict[str, Any]) -> str:
    packed = {name: value for name, value in options.items() if value is not None}
    if refused := packed.keys() & REFUSED:
        raise ValueError(
            f"A fragment's URL cannot carry {' or '.join(sorted(refused))}. Return "
            "recframework.widgets.widget(...) from your own view, and pass its URL as fragment."
        )
    if "item" in packed:
        packed["item"] = item_ref(packed["item"])
    for name in packed.keys() & {"items", "exclude"}:
        packed[name] = [item_ref(item) for item in packed[name]]
    for name in packed.keys() & {"heading", "scope"}:  # a lazy translation; a site or a tenant
        packed[name] = str(getattr(packed[name], "pk", packed[name]))
    signed = _signer().sign_object([placement, get_language(), packed], compress=True)
    return f"{reverse('recframework:fragment')}?widget={signed}"


def unpack(signed: str) -> tuple[str, str | None, dict[str, Any]]:
    """The placement, the page's language and the options. Raises `BadSignature`."""
    placement, language, options = _signer().unsign_object(signed)
    if "item" in options:
        options["item"] = SimpleNamespace(ref=options["item"])
    for name in options.keys() & {"items", "exclude"}:
        options[name] = [SimpleNamespace(ref=ref) for ref in options[name]]
    return placement, language, options


def _signer() -> signing.Signer:
    return signing.Signer(salt=__name__)
