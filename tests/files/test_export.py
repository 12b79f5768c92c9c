import csv
import gzip
import io
import json
import os
from datetime import UTC, datetime, timedelta

import pytest
from django.core.management import CommandError
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import recframework as recs
from recframework.files.writers import replacing
from recframework.hosts.identity import Person, anonymous
from recframework.hosts.products import ids_by_key
from recframework.ingest.events import Event, EventWriter
from recframework.ingest.items import ItemRecord, Value, write_items
from recframework.ingest.sync import sync_all
from recframework.models import Attribute, Facet, Item
from tests.files.conftest import events, items, run, wipe

START = datetime(2024, 1, 1, tzinfo=UTC)
AWKWARD = [
    "007",
    "7",
    "1E5",
    " a",
    "a ",
    "A",
    "e\u0301",
    "é",
    "'=1",
    "a:b/c",
    "a|b",
    "NULL",
    "item",
]
AWKWARD += ["<b>x</b> &amp;", "two\nlines", "\u2028", "total", '"', "茶", "1,234"]
words = st.sampled_from(AWKWARD) | st.text(
    st.characters(codec="utf-8", min_codepoint=1), min_size=1, max_size=5
)
texts = st.lists(words | st.sampled_from(["blue pot", "tea cup"]), max_size=3).map(" ".join)
times = st.none() | st.timedeltas(timedelta(0), timedelta(90)).map(START.__add__)
labels = st.builds(Value, words, words, st.sampled_from(["category", "text"]), st.none())
values = labels | st.floats(0, 1e4).map(lambda n: Value("price", repr(n), "number", n))


@st.composite
def shops(draw):
    keys = draw(st.lists(words, min_size=5, max_size=9, unique=True))
    people = draw(st.lists(words, min_size=3, max_size=5, unique=True))
    records = [
        ItemRecord(
            key,
            title=draw(texts),
            description=draw(texts),
            available=draw(st.integers(0, 5)) < 5,
            attributes=draw(st.lists(values, max_size=3)),
            created_at=draw(times),
        )
        for key in keys
    ]
    kinds = st.sampled_from(["purchase", "purchase", "view", "rating", "search", "dislike"])
    event = st.tuples(
        st.sampled_from(people), st.sampled_from(keys), kinds, times, st.integers(1, 5)
    )
    return records, draw(st.lists(event, min_size=15, max_size=40))


def fill(records, history):
    wipe()
    write_items(records)
    ids = ids_by_key(record.key for record in records)
    EventWriter().write(
        Event(Person("imported", user), None, kind, at, query=key)
        if kind == "search"
        else Event(
            Person("imported", user),
            ids[key],
            kind,
            at,
            stars if kind == "rating" else None,
            basket=user,
        )
        for user, key, kind, at, stars in history
    )


def move(folder):
    """Export everything, empty the site, and import it again."""
    for what in "items", "interactions":
        run("recs_export", what, folder / f"{what}.jsonl")
    wipe()
    Facet.objects.all().delete()
    for what in "items", "interactions":
        run("recs_import", what, folder / f"{what}.jsonl")


def seeded(examples):
    return settings(
        derandomize=True,
        deadline=None,
        max_examples=examples,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )


@seeded(15)
@given(shop=shops())
def test_json_lines_keep_every_key_and_text(db, tmp_path, shop):
    def stored():
        fields = ["key", "title", "description", "available", "retired", "created_at"]
        return (
            set(Item.objects.values_list(*fields)),
            set(Attribute.objects.values_list("item__key", "name", "kind", "value", "number")),
            events("visitor__key", "item__key", "kind", "at", "value", "query", "basket"),
        )

    fill(*shop)
    before = stored()
    move(tmp_path)
    assert stored() == before


@pytest.mark.slow
@seeded(3)
@given(shop=shops())
def test_an_empty_site_builds_the_same_lists_from_an_export(db, tmp_path, shop):
    def built():
        run("recs_build")
        lines = run("recs_export", "lists", "--format=jsonl").split("\n")[:-1]
        return sorted(tuple((json.loads(line) | {"score": 0}).items()) for line in lines)

    fill(*shop)
    before = built()
    move(tmp_path)
    assert before
    assert built() == before


def test_a_private_attribute_stays_private(load, tmp_path):
    load("items", "item,supplier\nA,Acme", "--private=supplier")
    load("interactions", "user,item\na,A")
    move(tmp_path)
    assert Facet.objects.get(private=True).name == "supplier"


def test_a_site_without_history_can_be_moved(load, tmp_path):
    load("items", "item\nA")
    move(tmp_path)
    assert list(items()) == ["A"]


def test_csv_stays_text_and_loads_again(load, tmp_path):
    load("items", "item,title,tags,change\n007,=SUM(A1),a|b,-1.125\n42,Café,@x,", "--decimal=point")
    before = items()
    run("recs_export", "items", tmp_path / "out.csv.gz")
    text = gzip.decompress((tmp_path / "out.csv.gz").read_bytes()).decode()
    assert text.splitlines() == [
        '\ufeff"item","title","description","url","image","available","change","tags"',
        '"\'007","\'=SUM(A1)","","","","true",-1.125,"a|b"',
        '"42","Café","","","","true","","\'@x"',
    ]
    wipe()
    load("items", None, "--decimal=point", name="out.csv.gz")
    assert items() == before


def table(*arguments):
    return list(csv.DictReader(io.StringIO(run("recs_export", *arguments))))


def test_namespaces_stay_apart_and_private_people_stay_out(load, shop):
    pot, ann = shop.product("Pot"), shop.user("ann")
    shop.order(ann, pot)
    sync_all()
    load("interactions", f"user,item\n{ann.pk},{pot.pk}\nshy,{pot.pk}")
    recs.opt_out("shy")
    EventWriter().write([Event(anonymous("browser"), Item.objects.first().pk, "view")])
    assert [(row["user"], row["item"]) for row in table("interactions")] == [
        (f"user:{ann.pk}", f"host.product:{pot.pk}"),
        (str(ann.pk), str(pot.pk)),
    ]


def test_lists_and_audiences_are_those_that_are_served(load):
    load("items", "item,title\npot,Blue pot\ncup,Blue cup\nhat,Red hat\ncap,Red cap")
    load("interactions", "user,item\nann,pot\nbo,hat\ncy,pot")
    with pytest.raises(CommandError, match="Run recs_build"):
        run("recs_export", "lists")
    run("recs_build")
    recs.opt_out("cy")
    rows = table("lists", "--placement=similar-items", "--placement=for-you", "-n", "2")
    for column, key, served in [
        ("for_item", "pot", recs.recommend("similar-items", item="pot", n=2)),
        ("for_user", "bo", recs.recommend("for-you", user="bo", n=2)),
    ]:
        found = [(row["item"], row["reason"]) for row in rows if row[column] == key]
        assert found == [(result.key, result.reason) for result in served] != []
    assert {row["for_user"] for row in rows} == {"", "ann", "bo"}
    assert [row["user"] for row in table("audiences", "--item=cup", "-n", "1")] == ["ann"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["lists", "--placement=nope"], "Known: .*similar-items"),
        (["audiences"], "need --item"),
        (["audiences", "--item=nope"], "No item has the key 'nope'"),
        (["items", "out.xlsx"], "in .csv or .jsonl"),
        (["items", "no/such/folder.csv"], "could not be written"),
    ],
)
def test_a_mistake_is_named(db, arguments, cause):
    with pytest.raises(CommandError, match=cause):
        run("recs_export", *arguments)


def test_a_failed_export_leaves_the_old_file(tmp_path):
    def fail():
        with replacing(tmp_path / "out.csv") as file:
            file.write("new")
            raise KeyboardInterrupt

    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        fail()
    assert (os.listdir(tmp_path), (tmp_path / "out.csv").read_text()) == (["out.csv"], "old")
