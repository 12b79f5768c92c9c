"""Widgets and events against gunicorn on loopback, while a build runs and publishes."""

import json
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from statistics import quantiles
from typing import Any

from django.contrib.sessions.backends.db import SessionStore

from recframework.models import Control, Interaction
from shop_demo.shop.models import Product
from tests.browser import USER_AGENT
from tests.servers import free_port, listens, wait_for

CLIENTS, SERVER_PROCESSES = 4, 2
LONGEST = 900  # seconds, should the build never end


class Shopper:
    """Opens a product page, asks the API for similar items, reports the view, and asks for-you."""

    def __init__(self, port: int) -> None:
        (session := SessionStore()).create()
        self.port, self.errors = port, 0
        self.headers = {
            "Cookie": f"demo_session={session.session_key}",
            "User-Agent": USER_AGENT,
            "Content-Type": "application/json",
        }
        self.times: list[float] = []
        self.viewed: set[int] = set()

    def browse(self, products: list[int], goes_on: Callable[[], bool]) -> None:
        while goes_on():
            pk = random.choice(products)
            self.errors += self.ask(f"/products/{pk}/p/").count(b"<li ") != 8
            self.errors += (
                self.ask(f"/recs/lists/similar-items/?n=8&item={pk}").count(b'"key"') != 8
            )
            self.errors += self.ask("/recs/events/", {"kind": "view", "item": str(pk)}) != b""
            self.errors += self.ask("/recs/lists/for-you/?n=8").count(b'"key"') != 8
            self.viewed.add(pk)

    def ask(self, path: str, body: Any = None) -> bytes:
        started = time.perf_counter()
        try:
            with closing(HTTPConnection("127.0.0.1", self.port, timeout=30)) as server:
                server.request(
                    "POST" if body else "GET", path, body and json.dumps(body), self.headers
                )
                response = server.getresponse()
                return response.read() if response.status < 300 else b"refused"
        except (OSError, HTTPException):
            return b"failed"
        finally:
            self.times.append(time.perf_counter() - started)


@contextmanager
def running(*arguments: object) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen([sys.executable, "-m", *map(str, arguments)]) as process:
        try:
            yield process
        finally:
            process.terminate()


def measure(seconds: float) -> dict[str, float]:
    """For that long, and until a little after the build has published."""
    port, before = free_port(), Control.get().published_id
    last = Interaction.objects.latest("pk").pk
    products = list(Product.objects.filter(stock__gt=0).values_list("pk", flat=True))
    options = ("--bind", f"127.0.0.1:{port}", "--workers", SERVER_PROCESSES, "--log-level", "error")
    shoppers = [Shopper(port) for _ in range(CLIENTS)]
    with running("gunicorn", "shop_demo.wsgi", *options), ThreadPoolExecutor(CLIENTS) as pool:
        wait_for(lambda: listens(port))
        Shopper(port).ask("/recs/lists/trending/")  # once the server has loaded the site
        started = time.monotonic()
        end = started + LONGEST
        visits = [pool.submit(s.browse, products, lambda: time.monotonic() < end) for s in shoppers]
        try:
            with running("django", "recs_build", "-v0") as build:
                build.wait(LONGEST)
        finally:
            end = max(started + seconds, time.monotonic() + 5)
        for visit in visits:
            visit.result()
    assert Control.get().published_id != before, "The build published nothing."
    stored, _ = Interaction.objects.filter(pk__gt=last).delete()
    times = [each * 1000 for shopper in shoppers for each in shopper.times]
    cuts = quantiles(times, n=100)
    return {
        "seconds": end - started,
        "rate": len(times) / (end - started),
        "p50": cuts[49],
        "p99": cuts[98],
        "errors": sum(shopper.errors for shopper in shoppers),
        "lost": sum(len(shopper.viewed) for shopper in shoppers) - stored,
    }
