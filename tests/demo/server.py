"""The demo shop in a process of its own, for tests in any folder.

Import `built_demo` and `demo` in a conftest.py. `demo` is a private copy for each test module.
"""

import fcntl
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHOPPERS = 260


class Demo:
    """A data folder, and the commands that run on it. Keywords become environment variables."""

    def __init__(self, folder, **variables):
        self.folder = Path(folder)
        self.log = self.folder / "server.log"
        self.url = self.password = None  # known while serving
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("DEMO_")}
        self.env = inherited | {
            "DJANGO_SETTINGS_MODULE": "shop_demo.settings",
            "DEMO_DIR": str(folder),
            "OMP_NUM_THREADS": "1",  # other tests are using the other cores
            **variables,
        }

    def copy(self, folder, **variables):
        shutil.copytree(self.folder, folder, dirs_exist_ok=True)
        return Demo(folder, **variables)

    def command(self, *arguments):
        return [sys.executable, str(ROOT / "manage.py"), *map(str, arguments)]

    def manage(self, *arguments, check=True):
        done = subprocess.run(
            self.command(*arguments), env=self.env, capture_output=True, text=True, timeout=600
        )
        assert done.returncode == 0 or not check, done.stdout + done.stderr
        return done

    def sql(self, query, *parameters):
        """The rows of one statement, on the SQLite database."""
        with (
            closing(sqlite3.connect(self.folder / "shop.sqlite3", timeout=20)) as database,
            database,
        ):
            return database.execute(query, parameters).fetchall()

    def product(self, **fields):
        """The URL and the name of the first product in stock that has these values."""
        where = " AND ".join(f"{field} = ?" for field in fields)
        query = f"SELECT id, name FROM shop_product WHERE stock > 0 AND {where} ORDER BY id"
        pk, name = self.sql(query, *fields.values())[0]
        return f"{self.url}/products/{pk}/product/", name

    @contextmanager
    def serving(self, *options):
        """Serve on a free loopback port. The user `admin` logs in with `self.password`."""
        command = self.command("demo", "--port", 0, *options)
        with (
            self.log.open("w") as log,
            subprocess.Popen(
                command, env=self.env, stdout=subprocess.PIPE, stderr=log, text=True
            ) as server,
        ):
            try:
                printed = ""
                while "Ctrl-C" not in printed and (line := server.stdout.readline()):
                    printed += line
                assert "Ctrl-C" in printed, printed + self.log.read_text()
                self.url = re.search(r"http://127\.0\.0\.1:\d+", printed)[0]
                self.password = re.search(r"password (\w+)", printed)[1]
                yield self
            finally:
                server.terminate()


@pytest.fixture(scope="session")
def built_demo(tmp_path_factory):
    """Seeded and built once for the whole run, by whichever worker asks first. Only copy it."""
    shared = tmp_path_factory.getbasetemp()
    if os.environ.get("PYTEST_XDIST_WORKER"):
        shared = shared.parent
    demo, built = Demo(shared / "built-demo"), shared / "built-demo.done"
    with (shared / "built-demo.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not built.exists():
            demo.manage("demo", "--no-serve", "--shoppers", SHOPPERS)
            built.touch()
    return demo


@pytest.fixture(scope="module")
def demo(built_demo, tmp_path_factory):
    with built_demo.copy(tmp_path_factory.mktemp("demo")).serving() as served:
        yield served
    # The framework swallows its own failures, so a page that loads proves too little.
    assert "Traceback" not in served.log.read_text()
