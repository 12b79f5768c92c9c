"""Runs the commands of docs/files.md, on its own files and on made-up exports."""

import gzip
import re
import shlex
from pathlib import Path

from tests.files.conftest import events, items, run
from tests.manual import DOCS

PAGE = (DOCS / "files.md").read_text()
FILES = {
    "shopify.csv": "Handle,Title,Body (HTML),Vendor,Type,Tags,Published,Variant Price,Image Src\n"
    'hat,Hat,<p>Warm</p>,Acme,Hats,"wool, red",false,12.00,\nhat,,,,,,,14.00,',
    "woocommerce.csv": "SKU,Name,Parent,Regular price,Categories,Tags,Images\n"
    "tee,Tee,,,Shirts,,\ntee-red,Tee - Red,tee,25,,,",
    "movies.csv": "movieId,title,genres\n1,A Film,Comedy|Drama",
    "ratings.csv": "userId,movieId,rating,timestamp\n1,1,4.5,1000000000",
}
RETAIL = """InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID
9,12345a,JUG,6,2011-01-01 08:00:00,2.5,\n9,POST,POSTAGE,1,2011-01-01 08:00:00,18,"""


def test_every_command_in_the_manual_runs(db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shown = dict(re.findall(r"`(\S+\.csv)`:\n\n```csv\n(.*?)```", PAGE, re.DOTALL))
    for name, text in (FILES | shown).items():
        Path(name).write_text(text)
    Path("online_retail.csv.gz").write_bytes(gzip.compress(RETAIL.encode()))
    for command in re.findall(r"^python manage.py (.*)", PAGE.replace("\\\n", ""), re.MULTILINE):
        run(*shlex.split(command))
    assert set(items()) == {"pot", "cup", "007", "hat", "tee", "12345A", "1"}
    assert items()["tee"] == {
        "title": "Tee",
        "available": True,
        "price": 25,
        "Categories": ["Shirts"],
    }
    assert len(events()) == 5
    assert "Blue Teacup" in Path("similar.csv").read_text()
    assert "ann" in Path("for-you.csv").read_text()
