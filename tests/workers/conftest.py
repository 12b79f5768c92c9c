"""`site` is the shop of `tests.workers.site` on PostgreSQL. The test's own ORM reaches it too."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

import dj_database_url
import pytest
from django.db import connections, transaction

import recframework as recs
from recframework.models import Control, Interaction, Run
from recframework.serving import cache
from tests import servers
from tests.demo.server import ROOT, built_demo  # noqa: F401
from tests.host import shop as host
from tests.host.models import Product
from tests.servers import wait_for
from tests.workers import shop

OPEN_SITE = "from tests.workers.shop import open_site; open_site()"
NUMBERS = count()


class Process:
    def __init__(self, pid, log):
        self.pid, self.log, self.status = pid, log, Path(f"{log}.status")

    def wait(self):
        return int(wait_for(lambda: self.status.exists() and self.status.read_text()))

    def kill(self):
        """With its children."""
        if not self.status.exists():
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
        self.wait()


class Site:
    def __init__(self, launcher, folder, database):
        self.launcher, self.folder, self.processes = launcher, folder, []
        self.env = {"SITE_DATABASE": database, "SITE_TRAPS": str(folder)}

    def start(self, *arguments, **env):
        log = self.folder / f"process-{next(NUMBERS)}"
        job = {"arguments": arguments, "env": self.env | env, "log": str(log)}
        print(json.dumps(job), file=self.launcher.stdin, flush=True)
        self.processes.append(Process(int(self.launcher.stdout.readline()), log))
        return self.processes[-1]

    def manage(self, *arguments, status=0, **env):
        process = self.start(*arguments, **env)
        assert process.wait() == status, process.log.read_text()
        return process.log.read_text()

    def python(self, code, **options):
        return self.manage("shell", "--no-imports", "-v0", "-c", code, **options)

    def configure(self, **settings):
        self.env["SITE_SETTINGS"] = json.dumps(settings)

    def worker(self, concurrency=1):
        lean = ("--without-mingle", "--without-gossip", "--without-heartbeat")
        return self.start("worker", "-Q", "recs", "-c", str(concurrency), *lean)

    @property
    def ticking(self):
        """What beat would have a worker do, where there is Celery; or else cron's command."""
        if "SITE_BROKER" in self.env:
            return ("shell", "--no-imports", "-c", "from recframework.tasks import tick; tick()")
        return ("recs_build", "--if-due")

    def tick(self, **options):
        return self.manage(*self.ticking, **options)

    def tick_after_lease(self):
        shop.age("heartbeat_at", minutes=10)
        self.tick()

    def set_trap(self, point, action="wait"):
        (self.folder / point).write_text(action)

    def caught(self, point):
        """The id of the process that the trap holds, once it does."""
        return int(wait_for(lambda: [*self.folder.glob(f"{point}.*")])[0].suffix[1:])

    def release(self, point):
        for sprung in self.folder.glob(f"{point}.*"):
            sprung.unlink()

    def ended(self, run):
        return wait_for(lambda: Run.objects.filter(pk=run.pk).exclude(status__in=Run.OPEN).first())

    def published(self, run):
        run = self.ended(run)
        assert (run.status, run.error, Control.get().published_id) == ("done", "", run.pk)
        return run

    @contextmanager
    def shopper(self, checkout=False):
        """Someone who keeps asking: each list is whole, and each accepted event is stored."""
        leave, lengths, accepted, errors = threading.Event(), set(), [], []
        product = Product.objects.order_by("pk").first()

        def browse():
            try:
                while not accepted or not leave.wait(0.05):
                    for placement in ("similar-items", "others-also-bought"):
                        lengths.add(len(recs.recommend(placement, item=product, n=4)))
                    accepted.append(recs.track(f"passer-{next(NUMBERS)}", product, "view"))
                    if checkout:
                        with transaction.atomic():
                            host.order(None, product)
            except Exception as error:
                errors.append(error)
            connections.close_all()

        (thread := threading.Thread(target=browse)).start()
        try:
            yield
        finally:
            leave.set()
            thread.join()
        assert (errors, lengths, set(accepted)) == ([], {4}, {True})
        assert Interaction.objects.filter(kind="view").count() == len(accepted)


def started(server):
    with ExitStack() as stack:
        try:
            running = stack.enter_context(server)
        except servers.Absent as absent:
            pytest.skip(str(absent))
        yield running


@pytest.fixture(scope="session")
def launcher():
    command = [sys.executable, "-m", "tests.workers.site.launcher"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    env = {name: value for name, value in os.environ.items() if not name.startswith("CELERY_")}
    with subprocess.Popen(command, cwd=ROOT, env=env | {"OMP_NUM_THREADS": "1"}, **pipes) as forker:
        yield forker


@pytest.fixture(scope="session")
def postgresql():
    yield from started(servers.postgresql())


@pytest.fixture
def redis(settings):
    """A Redis that is also the cache of the test's own process."""
    for server in started(servers.redis()):
        backend = "django.core.cache.backends.redis.RedisCache"
        settings.CACHES = {"default": {"BACKEND": backend, "LOCATION": f"{server.url}/1"}}
        settings.RECFRAMEWORK = {"CACHE": "default"}
        yield server
    cache._impatient.cache_clear()
    cache._resting_until = 0


@pytest.fixture(scope="session")
def copy_postgresql(postgresql, launcher, tmp_path_factory):
    import psycopg

    base = postgresql.url.rpartition("/")[0]
    with psycopg.connect(postgresql.url, autocommit=True) as admin:
        admin.execute("CREATE DATABASE built")
        Site(launcher, tmp_path_factory.mktemp("site"), f"{base}/built").python(OPEN_SITE)

        def copy():
            admin.execute(f"CREATE DATABASE {(name := f'copy{next(NUMBERS)}')} TEMPLATE built")
            return f"{base}/{name}"

        yield copy


@pytest.fixture(scope="session")
def built_sqlite(launcher, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    Site(launcher, folder, f"sqlite:///{folder}/db").python(OPEN_SITE)
    return folder / "db"


@pytest.fixture
def site(request, launcher, tmp_path, register, django_db_blocker, monkeypatch):
    """On SQLite, with Django's default options, where a test passes "sqlite" as its parameter."""
    if getattr(request, "param", None) == "sqlite":
        url = f"sqlite:///{shutil.copy(request.getfixturevalue('built_sqlite'), tmp_path)}"
    else:
        url = request.getfixturevalue("copy_postgresql")()
    register("host.Product", host.Products)
    register("host.OrderLine", host.Purchases)
    usual = connections["default"]
    described = connections.configure_settings({"default": dj_database_url.parse(url)})
    monkeypatch.setitem(connections.settings, "default", described["default"])
    del connections["default"]
    site = Site(launcher, tmp_path, url)
    with django_db_blocker.unblock():
        yield site
        connections["default"].close()
    connections["default"] = usual
    for process in site.processes:
        process.kill()
        print(process.log.read_text())  # shown if the test failed


@pytest.fixture
def celery_site(redis, site):
    site.env["SITE_BROKER"] = f"{redis.url}/0"
    return site
