"""`manage.py demo`: restarts, and orders from a file."""

import gzip
import socket
from urllib.request import urlopen

import pytest

from tests.demo.server import Demo

pytestmark = pytest.mark.slow

HEADER = "InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID,Country\n"
# Made-up lines in the format of Online Retail, with its kinds of untidiness.
LINES = """\
1,10001,BLUE SPOT TEAPOT,2,2011-03-01 09:00:00,4.5,501,France
1,10001,BLUE SPOT TEAPOT,2,2011-03-01 09:00:00,4.5,501,France
1,10002a,RED MUG,6,2011-03-01 09:00:00,1.25,501,France
1,POST,POSTAGE,1,2011-03-01 09:00:00,18,501,France
2,10001,BLUE SPOT TEAPOT,1,2011-03-02 10:00:00,4.5,,Spain
2,10002A,RED MUG ,1,2011-03-02 10:00:00,1.25,,Spain
C3,10003,TIN WHISTLE,-1,2011-03-03 11:00:00,2,502,Spain
4,10004,SPINNING TOP,1,2011-03-04 12:00:00,3,502,Spain
"""


def test_a_restart_keeps_the_data_and_names_a_busy_port(built_demo, tmp_path):
    again = built_demo.copy(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = again.manage("demo", "--port", taken.getsockname()[1], check=False)
    assert "Cannot listen on port" in done.stderr
    for table in "shop_orderline", "showroom_showroom", "recframework_run":
        assert again.sql(f"SELECT * FROM {table}") == built_demo.sql(f"SELECT * FROM {table}")
    assert (tmp_path / "secret-key").read_text() == (built_demo.folder / "secret-key").read_text()


def test_online_retail_loads_whole_or_not_at_all(tmp_path):
    demo, file = Demo(tmp_path / "shop"), tmp_path / "retail.csv.gz"
    file.write_bytes(gzip.compress(f"{HEADER}{LINES}5,10001,TEAPOT,many,,,,\n".encode()))
    assert "line 10" in demo.manage("demo", "--no-serve", "--data", file, check=False).stderr
    assert demo.sql("SELECT * FROM shop_product") == []

    file.write_bytes(gzip.compress(f"{HEADER}{LINES}".encode()))
    with demo.serving("--data", file):
        assert demo.sql("SELECT sku, name, image FROM shop_product ORDER BY sku") == [
            ("10001", "Blue Spot Teapot", "products/teapot-blue-spots.svg"),
            ("10002A", "Red Mug", "products/mug-red.svg"),
            ("10004", "Spinning Top", demo.sql("SELECT min(image) FROM shop_product")[0][0]),
        ]
        assert demo.sql("SELECT count(*), sum(total) FROM shop_orderline") == [(5, 25.25)]
        with urlopen(demo.product(sku="10001")[0]) as response:
            html = response.read().decode()
        assert "Red Mug" in html
        assert "simulated" not in html
        for path in "/", "/demo/shoppers/", "/demo/compare/", "/demo/launch/":
            urlopen(demo.url + path).close()
    assert "Traceback" not in demo.log.read_text()
