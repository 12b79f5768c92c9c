import pytest
from django.core.management import call_command
from wagtail.models import Locale, Page, PageViewRestriction, Site
from wagtail.rich_text import RichText

import recframework as recs
from recframework.models import Item, Problem
from tests.recipes.wagtail_site.blog.models import ArticlePage

pytestmark = pytest.mark.django_db
TEXTS = {
    "Sourdough": "Feed the starter, knead the dough and bake the loaf",
    "Baguettes": "Knead the dough, shape each loaf and bake with steam",
    "Punctures": "Lever off the tyre and patch the inner tube",
    "Tubeless": "Seat the tyre with sealant and no inner tube",
    "Members": "Feed the starter, knead the dough and bake the secret loaf",
}


@pytest.fixture
def pages():
    Locale.objects.create(language_code="en")
    home, made = Page.add_root(title="Root").add_child(title="Home"), {}
    Site.objects.create(hostname="testserver", root_page=home, is_default_site=True)
    for title, text in TEXTS.items():
        made[title] = ArticlePage(title=title, body=[("paragraph", RichText(f"<p>{text}</p>"))])
        made[title].tags.add("how-to")
        home.add_child(instance=made[title])
    draft = ArticlePage(title="Draft", intro=TEXTS["Sourdough"], live=False)
    home.add_child(instance=draft)
    PageViewRestriction.objects.create(page=made["Members"], restriction_type="login")
    french = Locale.objects.create(language_code="fr")
    for title in ("Sourdough", "Baguettes"):
        copy = made[title].copy_for_translation(french, copy_parents=True)
        copy.save_revision().publish()
        made[f"fr {title}"] = copy
    call_command("recs_build", verbosity=0)
    yield made
    assert not Problem.objects.exists()


def related(page):
    return [result.object for result in recs.recommend("similar-items", item=page)]


def test_the_recipe_passes_the_checks():
    call_command("check", "--tag", "recframework")


def test_articles_are_related_by_their_text(pages, client):
    item = Item.objects.get(title="Punctures")
    assert (item.description, item.attributes.get().value) == (TEXTS["Punctures"], "how-to")
    assert related(pages["Sourdough"])[0] == pages["Baguettes"]
    assert related(pages["Punctures"])[0] == pages["Tubeless"]
    html = client.get("/sourdough/").content.decode()
    assert "Related articles" in html
    assert 'href="/baguettes/"' in html


def test_drafts_and_private_pages_are_left_out_at_once(pages):
    assert {page.title for page in related(pages["Sourdough"])}.isdisjoint({"Draft", "Members"})
    assert pages["Tubeless"] in related(pages["Punctures"])
    pages["Tubeless"].unpublish()
    assert pages["Tubeless"] not in related(pages["Punctures"])
    PageViewRestriction.objects.create(page=Page.objects.get(depth=2, locale__language_code="en"))
    assert related(pages["Sourdough"]) == []


def test_an_articles_translation_is_never_recommended(pages):
    assert pages["fr Sourdough"] not in related(pages["Sourdough"])
    assert related(pages["fr Sourdough"]) == [pages["fr Baguettes"]]
