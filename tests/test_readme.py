"""The README's examples run, and the manual's links lead somewhere."""

import re
from urllib.parse import unquote, urlsplit

import pytest
from django.core.management import call_command
from django.template import Context, Template

from tests.host.shop import order, product, user
from tests.manual import DOCS, examples

README = "../README.md"
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]


@pytest.fixture
def teapot(db, register):
    """A built shop that only the README describes. `register` undoes that afterwards."""
    for code in examples(README):
        exec(code.replace('"shop.', '"host.'), {})
    call_command("check", "--tag", "recframework", verbosity=0)
    pot, tea, pump = product("Blue Teapot"), product("Sencha"), product("Pump")
    product("Red Teapot")
    product("Green Teapot", in_stock=False)
    for name in ("ann", "bob"):
        order(user(name, email=f"{name}@example.com"), pot, tea)
    for name in ("cat", "dan", "eve"):
        order(user(name), pot, pump, status="cancelled")
    call_command("recs_build", verbosity=0)
    return pot


def test_the_readme_puts_both_widgets_on_a_page(teapot):
    [source] = examples(README, "django")
    page = Template(source).render(Context({"product": teapot}))
    firsts = re.findall(r'recs-heading">(.*?)<.*?recs-title">(.*?)<', page, re.DOTALL)
    assert firsts == [("Others also bought", "Sencha"), ("Similar items", "Red Teapot")]
    assert "Green Teapot" not in page


def test_the_audience_example_mails_accounts_and_skips_imported_people(teapot, tmp_path):
    (tmp_path / "items.csv").write_text("item,title\nold,Old Teapot\n")
    (tmp_path / "orders.csv").write_text("user,item\nc-17,old\n")
    call_command("recs_import", "items", tmp_path / "items.csv", verbosity=0)
    call_command("recs_import", "interactions", tmp_path / "orders.csv", verbosity=0)
    call_command("recs_build", verbosity=0)
    exec(examples("audiences.md")[0], example := {})
    new = product("Yellow Teapot")
    assert "c-17" in [member.key for member in example["recs"].audience(new)]
    mails = dict(example["launch_mails"](new))
    assert set(mails) == {"ann@example.com", "bob@example.com"}
    assert mails["ann@example.com"].startswith("Showed interest in Blue Teapot")


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def resolves(page, link):
    target = page.parent / unquote(link.path) if link.path else page
    return target.exists() and (not link.fragment or link.fragment in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_resolves(page):
    links = map(urlsplit, re.findall(r"\]\(([^)\s]+)\)", prose(page)))
    assert [link.geturl() for link in links if not (link.scheme or resolves(page, link))] == []
