"""However a file was saved, it gives the same data or a message that names the cause."""

import gzip
import io
import json
import unicodedata
import zipfile
from datetime import UTC, datetime

import openpyxl
import pytest
from django.core.management import CommandError

from tests.files.conftest import events, items

CLEAN = 'item,title,price,tags\n007,"Café, large",1234.5,tea|blue\n1E5,Mug,3,\n'
ROWS = [
    ["item", "title", "price", "tags"],
    ["007", "Café, large", 1234.5, "tea|blue"],
    ["1E5", "Mug", 3],
]
ITEMS = {
    "007": {"title": "Café, large", "available": True, "price": 1234.5, "tags": ["tea", "blue"]},
    "1E5": {"title": "Mug", "available": True, "price": 3},
}


def workbook(formats=(), **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cell, number_format in formats:
            sheet[cell].number_format = number_format
    book.save(saved := io.BytesIO())
    return saved.getvalue()


SAVED = {
    "clean.csv": CLEAN,
    "byte-order-mark.csv": "\ufeff" + CLEAN,
    "windows.CSV": CLEAN.replace("\n", "\r\n"),
    "old-mac.txt": CLEAN.replace("\n", "\r"),
    "decomposed.csv": unicodedata.normalize("NFD", CLEAN),
    "empty-rows.csv": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "title-above.csv": "Our products\nExported:,1 May\n\n" + CLEAN,
    "joined.csv": CLEAN + CLEAN,
    "trailing-separator.csv": CLEAN.replace("\n", ",\n"),
    "unnamed-index.csv": "".join(
        f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())
    ),
    "padded.csv": " Item , TITLE ,price,tags\n"
    ' 007 , "Café,\xa0large" , 1234.5 ,tea | blue\n1E5,Mug,3,',
    "reordered.csv": 'tags,price,title,item\ntea|blue,"$1,234.50","Café, large",007\n,$3,Mug,1E5',
    "german.csv": "sep=;\nitem;title;price;tags\n007;Café, large;1.234,5 €;tea|blue\n1E5;Mug;3;",
    "french.tsv": "item\ttitle\tprice\ttags\n"
    "007\tCafé, large\t1\u202f234,5\ttea, blue\n1E5\tMug\t3,0\t",
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "book.xlsx": workbook(Data=ROWS),
    "notes-first.xlsx": workbook(Notes=[["Read me"]], Data=[[], *([None, *r] for r in ROWS)]),
    "formatted-key.xlsx": workbook([("A2", "000")], Data=[ROWS[0], [7, *ROWS[1][1:]], ROWS[2]]),
    "lines.jsonl": '{"item":"007","title":"Caf\\u00e9, large","price":1234.5,"tags":["tea","blue"]}'
    '\n\n{"price":"3","item":1E5,"title":" Mug","tags":null}',
}


@pytest.mark.parametrize("name", SAVED)
def test_each_way_of_saving_gives_the_same_items(load, name):
    load("items", SAVED[name], name=name)
    assert items() == ITEMS
    assert "0 added, 0 changed, 2 already" in load("items", CLEAN)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_needs_its_option(load, encoding):
    with pytest.raises(CommandError, match=f"not UTF-8.*--encoding {encoding}"):
        load("items", CLEAN.encode(encoding))
    load("items", None, "--encoding", encoding)
    assert items() == ITEMS


def test_two_sheets_that_fit_need_a_choice(load):
    with pytest.raises(CommandError, match=r"'Old', 'New' all fit.*--sheet"):
        load("items", workbook(Old=ROWS[:2], New=ROWS), name="book.xlsx")
    load("items", None, "--sheet", "New", name="book.xlsx")
    assert items() == ITEMS


def dated(*cells):
    return "user;item;timestamp\n" + "".join(f"u{n};A;{cell}\n" for n, cell in enumerate(cells))


@pytest.mark.parametrize(
    "spelling",
    [
        "2024-03-14 15:30:00",
        "2024-03-14T15:30:00Z",
        "2024-03-14T23:30:00+08:00",
        "2024-03-14 10:30:00 -0500",
        "2024-03-14 15:30:00 UTC",
        "2024/03/14 15:30",
        "14/03/2024 15:30",
        "3/14/24 3:30 PM",
        "14.03.2024 15:30:00",
        "14-Mar-2024 15:30",
        "March 14, 2024 3:30 pm",
        "Thu, 14 Mar 2024 15:30:00 GMT",
        "Thu Mar 14 2024 17:30:00 GMT+0200 (Eastern European Standard Time)",
        "1710430200",
        "1710430200.0",
        "1710430200000",
        "20240314153000",
        "45365,6458333333",
    ],
)
def test_date_spellings(load, spelling):
    load("interactions", dated(spelling))
    assert events("at") == [(datetime(2024, 3, 14, 15, 30, tzinfo=UTC),)]


@pytest.mark.parametrize(
    "cell",
    [
        "March 2024",
        "01 02 2024",
        "10:30",
        "2024",
        "3",
        "2024-02-30",
        "14 Mar 2024 10:00 CST",
        "0001-01-01",
    ],
)
def test_half_a_date_is_refused(load, cell):
    with pytest.raises(CommandError, match=r"line 2: timestamp: .* is not a date"):
        load("interactions", dated(cell))


def test_only_the_column_or_an_option_settles_day_and_month(load):
    with pytest.raises(CommandError, match=r"'01/02/2024'.*--dates day-first"):
        load("interactions", dated("01/02/2024", "03/04/2024"))
    with pytest.raises(CommandError, match="is day-first but '02/13/2024' is month-first"):
        load("interactions", dated("13/02/2024", "02/13/2024"))
    load("interactions", dated("01/02/2024"), "--dates", "day-first")
    assert "1 added, 0 changed, 1 already" in load("interactions", dated("1/2/2024", "13/2/2024"))
    assert [(at.month, at.day) for (at,) in events("at")] == [(2, 1), (2, 13)]


@pytest.mark.parametrize("use_tz", [True, False])
def test_one_instant_is_one_event(load, settings, use_tz):
    settings.USE_TZ, settings.TIME_ZONE = use_tz, "America/New_York"
    load("interactions", dated("2024-07-01 08:00"))
    load("interactions", dated("2024-07-01T12:00Z"))
    load("interactions", dated("2024-07-01 13:00"), "--timezone", "Europe/London")
    rows = [["user", "item", "timestamp"], ["u0", "A", datetime(2024, 7, 1, 8)]]
    load("interactions", workbook(Orders=rows), name="book.xlsx")
    assert len(events()) == 1


def test_only_the_column_or_an_option_settles_the_decimal_mark(load):
    with pytest.raises(CommandError, match=r"'1.234' could be 1.234 or 1234.*--decimal"):
        load("items", "item;price\nA;1.234\nB;15")
    for text, options, price in [
        ("1.234", ["--decimal", "comma"], 1234),
        ("1.234\nB;0.5", [], 1.234),
        ("1.234\nB;2,50", [], 1234),
    ]:
        load("items", f"item;price\nA;{text}", *options)
        assert items()["A"]["price"] == price
    load("items", '{"item": "A", "price": 1.234}', name="typed.jsonl")
    assert items()["A"]["price"] == 1.234


def zipped(size):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * size)
    return saved.getvalue()


REFUSED = {
    "empty.csv": ("", "is empty"),
    "no-key.csv": ("sku,name\nA,B", "--column item=NAME. Found: 'sku', 'name'"),
    "twice.csv": ("item,title,title\nA,B,C", "2 columns are named 'title'"),
    "long-row.csv": ("item,title\nA,Mug, large", "line 2: 3 cells under 2"),
    "cut-off.csv": ('item,title,price\nA,"two\nlines",1\nB,Mu', "line 4: 2 cells under 3"),
    "stray-quote.csv": ('item,title\nA,"12 inch\nB,Mug\nC,"Jug"', "line 2: a quote is opened"),
    "totals.csv": ("item,price\nA,1\nB,2\nTotal,3", "line 4: this is a row of totals"),
    "nul.csv": ("item,title\nA,Mug\0", "line 2: title: contains the character"),
    "no-key-cell.csv": ("item,title\n,Mug", "line 2: item: is empty"),
    "long-key.csv": ("item\n" + "k" * 256, "the limit is 255"),
    "price.csv": ("item,price\nA,#REF!", "line 2: price: '#REF!' is not a number"),
    "infinite.csv": ("item,price\nA,1e999", "line 2: price: .* finite"),
    "flag.csv": ("item,available\nA,perhaps", "'perhaps' is not yes, no"),
    "big-cell.csv": (lambda: "item,title\nA," + "x" * 1_000_001, "over the limit of 1,000,000"),
    "wide.csv": ("item," + ",".join(f"c{n}" for n in range(1000)), "more than 1,000 columns"),
    "bomb.csv.gz": (lambda: gzip.compress(b"item\n" + b"\n" * 2**25), "unpacks to more than"),
    "bomb.xlsx": (lambda: zipped(2**25), "unpacks to more than"),
    "cut-off.csv.gz": (gzip.compress(CLEAN.encode())[:-9], "not a whole gzip"),
    "cut-off.xlsx": (workbook(Data=ROWS)[:-99], "not a whole xlsx"),
    "not-a-book.xlsx": (zipped(1), "not a whole xlsx"),
    "old.xls": ("", "save it as CSV or xlsx"),
    "array.json": (json.dumps([{"item": "A"}]), "one object a line"),
    "broken.jsonl": ('{"item": "A"}\n{"item": "B",}', "line 2: not JSON"),
    "deep.jsonl": ('{"item": "A"}\n{"item":' + "[" * 50_000, "line 2: nested more than 10"),
    "surrogate.jsonl": ('{"item": "\\ud800"}', "line 1: item: contains the character"),
    "listed-key.jsonl": ('{"item": ["A", "B"]}', "line 1: item: is a list"),
    "missing.csv": (None, "no such file"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_its_cause(load, name):
    content, cause = REFUSED[name]
    with pytest.raises(CommandError, match=cause):
        load("items", content() if callable(content) else content, name=name)
    assert items() == {}
