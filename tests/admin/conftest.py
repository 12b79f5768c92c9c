import html
import re

import pytest
from django.core.management import call_command
from django.forms import BaseFormSet
from django.utils.html import strip_tags

from recframework.models import Item
from tests.browser import browser, page  # noqa: F401
from tests.demo.server import built_demo, demo  # noqa: F401
from tests.sdk.conftest import offer, site_plugin  # noqa: F401
from tests.web.conftest import built_rows, goods, member  # noqa: F401

ROOT = "/admin/recframework/"


class Staff:
    """A signed-in browser without scripts, which fills in the admin's forms as they were shown."""

    def __init__(self, client):
        self.client, self.user = client, client.user

    def get(self, path, **query):
        return self.client.get(ROOT + path, query, follow=True)

    def post(self, path, **data):
        return self.client.post(ROOT + path, data, follow=True)

    def read(self, path, **query):
        response = self.get(path, **query)
        assert response.status_code == 200
        return text(response)

    def save(self, path, **changes):
        context = self.client.get(ROOT + path).context
        inlines = [inline.formset for inline in context["inline_admin_formsets"]]
        data = {}
        for form in [context["adminform"].form, *inlines]:
            forms = [form.management_form, *form] if isinstance(form, BaseFormSet) else [form]
            data |= {field.html_name: field.value() for each in forms for field in each}
        data = {name: value for name, value in (data | changes).items() if value is not None}
        return self.post(path, **data)

    def press(self, response, label):
        """Press the button with this label."""
        forms = re.findall(r'<form method="post" action="(.*?)">(.*?)</form>', response.text, re.S)
        [(url, form), *_] = [found for found in forms if f">{label}" in found[1]]
        values = re.findall(r'name="(\w+)" value="(.*?)"', form)
        return self.client.post(url, {n: html.unescape(v) for n, v in values}, follow=True)


def text(response):
    return " ".join(html.unescape(strip_tags(response.text.replace("<", " <"))).split())


def errors(response):
    return response.context["adminform"].form.errors


def item(product):
    return Item.objects.get(object_id=product.pk)


def build():
    call_command("recs_build", verbosity=0)


@pytest.fixture
def staff(member):  # noqa: F811
    """`staff("view_rule")`: a member of staff with just these permissions."""

    def sign_in(*permissions, name="staff", superuser=False):
        client = member(*permissions, name=name)
        client.user.is_staff, client.user.is_superuser = True, superuser
        client.user.save()
        return Staff(client)

    return sign_in


@pytest.fixture
def boss(goods, staff):  # noqa: F811
    """A superuser in a shop that has been built."""
    return staff(name="boss", superuser=True)
