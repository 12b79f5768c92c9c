import re
from html import unescape

import pytest
from asgiref.sync import async_to_sync
from django.db import connection
from django.template import TemplateSyntaxError, engines
from django.test.utils import CaptureQueriesContext

import recframework as recs
from recframework import widgets
from recframework.core.links import safe_link
from recframework.models import Control, Problem
from tests.host.models import Product
from tests.web.conftest import examples, render, titles

BOUGHT = '{% recommend "others-also-bought" item=product n=2 %}'
FINISHED, OWN, TWO, OVERRIDE, FRAGMENT, TRACKING = examples("widgets.md", "django")


def test_the_finished_widget_and_its_looks(goods):
    html = render(BOUGHT, product=goods.teapot)
    assert titles(html) == ["Green Tea", "Blue Cup"]
    assert '<h2 class="recs-heading">Others also bought</h2>' in html
    assert f'href="/products/{goods.tea.pk}/"' in html
    assert "Often bought with Blue Teapot" in html
    assert titles(render(FINISHED, product=goods.teapot))[:2] == titles(html)

    looks = BOUGHT.replace("n=2", "reasons=False heading=heading level=3")
    html = render(looks, product=goods.teapot, heading="Tea & more")
    assert '<h3 class="recs-heading">Tea &amp; more</h3>' in html
    assert "Often bought" not in html
    assert "recs-heading" not in render(looks, product=goods.teapot, heading="")

    Control.change(widgets=False)
    assert render(BOUGHT, product=goods.teapot) == ""


def test_own_cards_and_narrowing_a_list(goods):
    html = render(OWN, product=goods.teapot)
    assert len(set(re.findall(r'data-recs="([^"]+)"', html))) == 2
    assert "Red Teapot" in html

    assert len(set(titles(render(TWO, product=goods.teapot)))) == 4
    paged = BOUGHT.replace("n=2", "n=1 offset=1 exclude=missing")
    assert titles(render(paged, product=goods.teapot)) == ["Blue Cup"]
    inside = render(
        BOUGHT.replace("n=2", "n=2 within=within"),
        product=goods.teapot,
        within=Product.objects.filter(name__in=["Blue Cup", "Bike Bell"]),
    )
    assert titles(inside) == ["Blue Cup", "Bike Bell"]


def test_an_item_widget_writes_nothing_and_is_the_same_for_all(goods, member, settings):
    settings.PAGE = BOUGHT + "{% recommend_script item=product %}"
    client = member()
    client.get(goods.teapot.get_absolute_url())
    with CaptureQueriesContext(connection) as queries:
        response = client.get(goods.teapot.get_absolute_url())
    verbs = [query["sql"].split()[0] for query in queries]
    assert titles(response.text) == ["Green Tea", "Blue Cup"]
    assert set(verbs) <= {"SELECT", "SAVEPOINT", "RELEASE"}
    assert verbs.count("SELECT") == 1 + 3  # the page's own, and ours
    assert "Vary" not in response
    assert not response.cookies


def test_a_hosts_text_and_addresses_cannot_become_code(goods, monkeypatch):
    Product.objects.filter(pk=goods.tea.pk).update(name='<img src=x onerror="x">')
    monkeypatch.setattr(Product, "get_absolute_url", lambda self: "javascript:alert(1)")
    for source in (BOUGHT, "{% autoescape off %}" + BOUGHT + "{% endautoescape %}"):
        html = render(source, product=goods.teapot)
        assert "&lt;img" in html
        assert "<img" not in html
        assert "javascript" not in html
    assert "javascript" not in render(OWN, product=goods.teapot)
    assert "<b>" not in render("{% recommend_script query=q %}", q='"><b>')


@pytest.mark.parametrize(
    "address",
    ["javascript:x", " JavaScript:x", "java\tscript:x", "\x01javascript:x", "data:text/html,x"],
)
def test_an_address_that_could_run_is_emptied(address):
    assert safe_link(address) == ""


@pytest.mark.parametrize(
    "address", ["/p/a:b/", "p.html", "?a=b:c", "//cdn.example/x", "HTTPS://shop.example/"]
)
def test_an_ordinary_address_is_kept(address):
    assert safe_link(address) == address


@pytest.mark.parametrize("source", ['{% recommend "nope" %}', '{% recommend "nope" as r %}'])
def test_an_unknown_placement_raises_only_under_debug(shop, settings, caplog, source):
    assert render(source) == ""
    assert "similar-items" in caplog.text
    assert "nope" in Problem.objects.get().message
    settings.DEBUG = True
    with pytest.raises(recs.UnknownPlacement, match="similar-items"):
        render(source)


@pytest.mark.parametrize(
    ("tag", "cause"),
    [
        ("recommend", "Name a placement"),
        ('recommend "cart" itme=x', "'itme'"),
        ('recommend "cart" product', "'product'"),
        ('recommend "cart" fragment=True as r', "'fragment'"),
    ],
)
def test_a_misspelt_tag_says_what_is_wrong(tag, cause):
    with pytest.raises(TemplateSyntaxError, match=cause):
        render(f"{{% {tag} %}}")


def test_a_site_overrides_the_template(goods, settings, tmp_path):
    (tmp_path / "recframework").mkdir()
    (tmp_path / "recframework/widget.html").write_text(OVERRIDE)
    (tmp_path / "own.html").write_text("{{ greeting }} {{ results.0.object.name }}")
    settings.TEMPLATES = [settings.TEMPLATES[0] | {"DIRS": [tmp_path]}]
    assert "Try Green Tea" in render(BOUGHT, product=goods.teapot)
    own = BOUGHT.replace("n=2", 'template="own.html"')
    assert render(own, product=goods.teapot, greeting="Hello") == "Hello Green Tea"


def test_a_bare_site_gets_the_widget_without_counting(goods, settings):
    settings.TEMPLATES, settings.STATIC_URL = [], None
    del settings.ROOT_URLCONF
    html = widgets.widget("others-also-bought", item=goods.teapot, n=2)
    assert titles(html) == ["Green Tea", "Blue Cup"]
    assert "<script" not in html


def test_python_async_and_jinja2_as_documented(goods, rf, settings):
    plain, asynchronous = {}, {}
    for code, names in zip(examples("widgets.md", "python"), (plain, asynchronous), strict=True):
        exec(code, names)
    shown = titles(plain["similar"](rf.get("/"), goods.teapot).text)
    assert len(shown) == 2
    assert titles(async_to_sync(asynchronous["similar"])(rf.get("/"), goods.teapot).text) == shown

    backend = "django.template.backends.jinja2.Jinja2"
    options = {"extensions": ["recframework.widgets.jinja.Recommend"]}
    settings.TEMPLATES = [{"BACKEND": backend, "OPTIONS": options}]
    template = engines["jinja2"].from_string(*examples("widgets.md", "jinja"))
    html = template.render({"product": goods.teapot}, rf.get("/"))
    assert titles(html)[0] == "Green Tea"
    assert titles(html)[3:] == shown[:3]
    assert f'data-item="pk:{goods.teapot.pk}"' in html


def fragment_url(html):
    return unescape(re.search(r'data-recs-fragment="(.*?)"', html)[1])


def test_a_fragment_keeps_the_page_public_and_the_list_private(goods, member, client, settings):
    settings.PAGE = '{% recommend "trending" n=1 as top %}' + FRAGMENT.replace(
        "n=4", "n=2 exclude=top"
    )
    drinker = member()
    recs.track(drinker.user, goods.teapot, "purchase")
    response = drinker.get(goods.bike.get_absolute_url())
    assert "Vary" not in response
    assert not titles(response.text)

    url = fragment_url(response.text)
    own, public = drinker.get(url), client.get(url)
    assert {"private", "no-store"} <= set(own["Cache-Control"].split(", "))
    assert len(titles(own.text)) == 2
    assert titles(own.text) != titles(public.text)
    assert "Road Bike" not in titles(public.text)
    assert not public.cookies
    assert client.get(url + "x").status_code == client.get("/recs/fragment/").status_code == 400


@pytest.mark.parametrize(
    "tag",
    ['{% recommend "for-you" %}', '{% recommend "for-you" user=user as r %}{{ r.0.reason }}'],
)
@pytest.mark.parametrize("site_wide", [[], ["django.middleware.cache.UpdateCacheMiddleware"]])
def test_a_personal_list_never_enters_the_page_cache(
    goods, member, client, settings, tag, site_wide
):
    settings.MIDDLEWARE = [*site_wide, *settings.MIDDLEWARE]
    settings.PAGE, url = tag, f"/cached/{goods.bike.pk}/?{len(tag)}-{len(site_wide)}"
    recs.track((searcher := member()).user, None, "search", query="glass")
    assert "your search" not in client.get(url).text  # nor does a stranger's
    assert "your search" in searcher.get(url).text
    assert "your search" not in client.get(url).text


@pytest.mark.parametrize(
    ("tag", "is_fragment"),
    [
        ('{% recommend "for-you" %}', True),
        ('{% recommend "for-you" as r %}{{ r.0.reason }}', False),
    ],
)
def test_a_personal_list_never_enters_a_cached_block(goods, member, settings, tag, is_fragment):
    settings.PAGE = f"{{% load cache %}}{{% cache 60 block{len(tag)} %}}{tag}{{% endcache %}}"
    recs.track((searcher := member()).user, None, "search", query="glass")
    page = searcher.get(f"/products/{goods.bike.pk}/").text
    assert "your search" not in page
    assert ("data-recs-fragment" in page) is is_fragment


def test_a_fragment_refuses_what_a_url_cannot_carry(db, settings):
    settings.DEBUG = True
    with pytest.raises(ValueError, match="cannot carry within"):
        widgets.widget("for-you", fragment=True, within=Product.objects.all())
    assert fragment_url(render('{% recommend "for-you" fragment="/mine/" %}')) == "/mine/"
