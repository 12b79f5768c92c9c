"""Runs the commands of docs/files.md, on its own files and on made-up exports."""

import gzip
import re
import shlex
from pathlib import Path

from tests.files.conftest import events, items, run
from tests.manual import DOCS

PAGE = (DOCS / "files.md").read_text()
FILES = {
    "shopify.csv": "Handle,Title,Body (HTML),Vendor,Type,Tags,Published,Variant SKU,Variant Price,"
    'Image Src\nhat,Hat,<p>Warm</p>,Acme,Hats,"wool, red",false,H-S,12.00,\nhat,,,,,,,H-L,14.00,',
    "shopify_orders.csv": "Name,Email,Financial Status,Created at,Cancelled at,Lineitem quantity,"
    "Lineitem name,Lineitem sku\n#1,a@example.com,paid,2025-03-02 09:00:00 -0500,,1,Hat - L,H-L\n"
    "#1,a@example.com,,2025-03-02 09:00:00 -0500,,1,Tip,",
    "woocommerce.csv": "ID,SKU,Name,Parent,Regular price,Categories,Tags,Images\n"
    "8,tee,Tee,,,Shirts,,\n9,tee-red,Tee - Red,tee,25,,,",
    "woocommerce_orders.csv": "Order Number,Order Status,Order Date,Email (Billing),SKU,Item #,"
    "Item Name,Quantity (- Refund)\n71,Completed,2025-03-04 10:30,b@example.com,tee-red,1,Tee,2\n"
    "72,Pending payment,2025-03-05 10:30,c@example.com,tee-red,1,Tee,1\n"
    "73,Completed,2025-03-05 11:30,c@example.com,tee-red,1,Tee,0",
    "ga4.csv": "user,session,item,timestamp,basket,amount,quantity,kind\n"
    ",81.1700000000,H-S,1741000000000000,(not set),,1,view\n"
    ",81.1700000000,tee-red,1741000060000000,T1,25.0,1,purchase\n"
    ",81.1700000000,tee-red,1741900000000000,T1,,-1,purchase",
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
    assert len(events()) == 9
    assert [each for each in events("item__key", "kind") if each[0] in ("hat", "tee")] == [
        ("hat", "purchase"),
        ("hat", "view"),
        ("tee", "purchase"),
        ("tee", "return"),
    ]
    assert "Blue Teacup" in Path("similar.csv").read_text()
    assert "ann" in Path("for-you.csv").read_text()
