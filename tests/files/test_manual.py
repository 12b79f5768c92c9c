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
    "shopify_orders.csv": "Name,Email,Financial Status,Created at,Cancelled at,Lineitem quantity,"
    "Lineitem name,Lineitem sku\n#1,a@example.com,paid,2025-03-02 09:00:00 -0500,,1,Hat,hat",
    "woocommerce.csv": "ID,SKU,Name,Parent,Regular price,Categories,Tags,Images\n"
    "8,tee,Tee,,,Shirts,,\n9,tee-red,Tee - Red,tee,25,,,",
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
    assert len(events()) == 6
    assert "Blue Teacup" in Path("similar.csv").read_text()
    assert "ann" in Path("for-you.csv").read_text()
