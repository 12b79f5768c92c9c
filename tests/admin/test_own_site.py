"""A host with an AdminSite of its own. This module is its URLconf."""

import pytest
from django.contrib.admin import AdminSite
from django.urls import path

from recframework.admin import register

site = AdminSite(name="office")
register(site)
urlpatterns = [path("office/", site.urls)]


@pytest.mark.urls(__name__)
def test_pages_link_within_that_site(boss):
    for name in ("overview", "preview", "strategy"):
        html = boss.client.get(f"/office/recframework/{name}/").text
        assert 'href="/office/recframework/placement/"' in html
    assert (
        "/office/recframework/visitor/suggest/"
        in boss.client.get("/office/recframework/preview/").text
    )
