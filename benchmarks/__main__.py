"""Measure each row beside its baseline, and print the ratios. Exit status 1: a target was missed.

make bench DATA=online_retail.csv.gz [ROWS="item track"] [ARGS="--database sqlite"]
"""

import argparse
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median
from subprocess import Popen
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from benchmarks.shops import Shop
from tests import servers

LEAST = 50_000  # simulated interactions, a tenth of which make one category
REFRESHED = 10_000  # order lines, at most


class Line(NamedTuple):
    what: str
    figures: str
    target: str = ""
    met: bool = True


def ratio(what: str, ours: float, theirs: float, unit: str, most: float) -> Line:
    figures = f"{ours / theirs:.2f}x ({ours:.2f} against {theirs:.2f} {unit})"
    return Line(what, figures, f"at most {most}x", ours <= most * theirs)


def speedup(what: str, ours: float, theirs: float, unit: str, least: float) -> Line:
    figures = f"{theirs / ours:.2f}x faster ({ours:.2f} against {theirs:.2f} {unit})"
    return Line(what, figures, f"{least}x faster", theirs >= least * ours)


def amount(what: str, value: float, most: float, unit: str = "") -> Line:
    return Line(what, f"{value:,.0f} {unit}", f"at most {most:,} {unit}", value <= most)


class Bench:
    """One database. Its shops are filled and built when a row first needs them."""

    def __init__(self, database: str, options: Any, stack: ExitStack) -> None:
        self.options, self.folder = options, Path(stack.enter_context(TemporaryDirectory()))
        self.server = None
        if database == "postgresql":
            self.server = stack.enter_context(servers.postgresql(durable=True))
        self.shops: dict[Path | int, Shop] = {}
        self.numbers = count()

    def shop(self, source: Path | int | None = None) -> Shop:
        source = source or self.options.data or self.options.size // 10
        if source not in self.shops:
            self.shops[source] = self.filled(source)
            self.shops[source].first_build = self.shops[source].call("building.build")
        return self.shops[source]

    def filled(self, source: Path | int) -> Shop:
        name, url = f"shop{next(self.numbers)}", ""
        if self.server:
            import psycopg

            with psycopg.connect(self.server.url, autocommit=True) as admin:
                admin.execute(f"CREATE DATABASE {name}")
            url = f"{self.server.url.rpartition('/')[0]}/{name}"
        shop = Shop(source, self.folder / name, url)
        print(f"Filling a shop with {shop.name}…", file=sys.stderr)
        shop.call("filling.fill", source)
        return shop

    def serve(self, case: str, shop: Shop | None = None) -> dict[str, Any]:
        return (shop or self.shop()).call("serving.measure", case, self.options.calls)


def serving(case: str, what: str, most: float, selects: int, bench: Bench) -> Iterator[Line]:
    got = bench.serve(case)
    yield ratio(what, got["ours"], got["baseline"], "ms", most)
    if selects:
        yield amount("  SELECTs", got["selects"], selects)


def self_join(bench: Bench) -> Iterator[Line]:
    got = bench.serve("self_join")
    yield speedup("Also-bought, p95", got["ours_p95"], got["baseline_p95"], "ms", 10)


def mailing(bench: Bench) -> Iterator[Line]:
    got = bench.shop().call(
        "serving.mailing", min(10 * bench.options.calls, bench.options.size // 100)
    )
    yield speedup("recs.recommend_many", got["ours"], got["baseline"], "ms", 2.5)


def build(bench: Bench) -> Iterator[Line]:
    shop = bench.shop()
    functions = ("building.with_implicit", "building.build")
    rounds = [[shop.call(name, PYTHONWARNINGS="ignore") for name in functions] for _ in range(3)]
    theirs, rebuild = (
        sorted(runs, key=lambda got: got["seconds"])[1] for runs in zip(*rounds, strict=True)
    )
    shop.call("building.order_again", REFRESHED)
    refresh = shop.call("building.build", "--refresh")
    builds = {"First build": shop.first_build, "Rebuild": rebuild, "Refresh": refresh}
    for (what, got), most in zip(builds.items(), (4, 1.25, 0.5), strict=True):
        yield ratio(what, got["seconds"], theirs["seconds"], "s", most)
        yield Line("", f"{got['megabytes']:,.0f} MB; seconds by stage: {got['stages']}")


def scale(bench: Bench) -> Iterator[Line]:
    shops = [bench.shop(bench.options.size), bench.shop(bench.options.size // 10)]
    builds = {
        "first build": [shop.first_build for shop in shops],
        "rebuild": [shop.call("building.build") for shop in shops],
    }
    for what, (large, tenth) in builds.items():
        yield ratio(f"Large shop, {what}", large["seconds"], tenth["seconds"], "s", 12)
        yield amount("  time", large["seconds"], 420, "s")
        yield amount("  memory", large["together"] or large["megabytes"], 3072, "MB")
        if large["first"]:
            yield ratio("  second process, unshared", large["second"], large["first"], "MB", 0.33)
        yield Line("", f"seconds by stage: {large['stages']}")
    lines = shops[0].call("building.order_again", REFRESHED, 7)["lines"]
    refresh = shops[0].call("building.build", "--refresh")
    yield amount(f"Refresh, {lines:,} events", refresh["seconds"], 30, "s")
    held = shops[0].call("serving.held_megabytes", bench.options.calls)["held"]
    yield amount("  held by a web process", held, 50, "MB")
    for case in ("item", "for_you"):
        large, tenth = (bench.serve(case, shop) for shop in shops)
        yield ratio(f"  serving {case}", large["ours"], tenth["ours"], "ms", 1.5)


def growth(bench: Bench) -> Iterator[Line]:
    sizes = (bench.options.size // 10, bench.options.size // 100)
    large, tenth = (bench.shop(size).call("growth.measure")["jobs"] for size in sizes)
    for job in large:
        yield ratio(job, large[job], tenth[job], "s", 12)


@contextmanager
def hiring(shop: Shop) -> Iterator[tuple[Callable[[str], Popen[str]], dict[str, str]]]:
    """A way to start a Celery worker of one process, and the environment that reaches it."""
    worker = ("celery", "-A", "shop_demo", "-q", "worker", "-c1", "--prefetch-multiplier", 1)
    with servers.redis() as redis, ExitStack() as stack:
        env = {"DEMO_BROKER_URL": redis.url, "OMP_NUM_THREADS": "1", "C_FORCE_ROOT": "1"}

        def hire(name: str) -> Popen[str]:
            process = stack.enter_context(shop.start(*worker, "-n", name, **env))
            stack.callback(process.terminate)
            return process

        yield hire, env


def workers(bench: Bench) -> Iterator[Line]:
    shop, seconds = bench.shop(), []
    with hiring(shop) as (hire, env):
        for name in ("one", "two"):
            hire(name)
            shop.call("building.on_workers", **env)  # so that each has loaded its libraries
            seconds.append(shop.call("building.on_workers", **env)["seconds"])
    yield speedup("Two workers", seconds[1], seconds[0], "s", 1.6)


def huge(bench: Bench) -> Iterator[Line]:
    shop = bench.filled(4 * bench.options.size)
    with hiring(shop) as (hire, env):
        got = shop.call("building.on_workers", watching=[hire("one"), hire("two")], **env)
    yield Line("Huge shop, on two workers", f"{got['seconds']:,.0f} s, {got['together']:,.0f} MB")
    yield Line("", f"seconds by stage: {got['stages']}")


def refreshes(bench: Bench) -> Iterator[Line]:
    got = bench.shop(bench.options.size // 1000).call("building.refresh_often", 1000)
    # The full build's lists, and those of the last two refreshes, each of which may be as large.
    yield ratio("Storage, 1,000 refreshes", got["most"], got["built"], "MB", 3)
    yield Line("", f"{got['runs']} runs are kept; {got['seconds']:,.0f} s in all")


def load(bench: Bench) -> Iterator[Line]:
    got = bench.shop().call("loading.measure", bench.options.seconds)
    figures = "{rate:.0f} requests/s for {seconds:.0f} s; p50 {p50:.1f} ms, p99 {p99:.1f} ms"
    yield Line("Load, across a build", figures.format(**got))
    yield amount("  errors", got["errors"], 0)
    yield amount("  events lost", got["lost"], 0)


def start_up(bench: Bench) -> Iterator[Line]:
    start = partial(bench.shop().call, "starting.first_page")
    left_out = ("", "recframework", "recframework rest_framework")
    rounds = [[start(BENCH_WITHOUT=apps) for apps in left_out] for _ in range(7)]
    for figure, factor, unit in (("cpu", 1000, "ms"), ("megabytes", 1, "MB")):
        ours, drf, bare = (
            median(got[site][figure] for got in rounds) * factor for site in range(3)
        )
        added = f"+{ours - drf:.0f} ours, +{drf - bare:.0f} REST framework, on {bare:.0f}"
        yield Line(f"Start-up, {unit}", added)
    heavy = rounds[0][0]["heavy"]
    yield Line("  heavy imports", ", ".join(heavy) or "none", "no SciPy", heavy in ([], ["numpy"]))


ROWS: dict[str, Callable[[Bench], Iterator[Line]]] = {
    "item": partial(serving, "item", "recs.recommend, an item", 2, 3),
    "for-you": partial(serving, "for_you", "for-you, five fresh views", 5, 5),
    "rank": partial(serving, "rank", "recs.rank, 200 products", 3, 0),
    "rules": partial(serving, "rules", "200 rules, against none", 2, 0),
    "self-join": self_join,
    "tag": partial(serving, "tag", "The tag", 3, 0),
    "api": partial(serving, "api", "The API", 3, 0),
    "track": partial(serving, "track", "recs.track", 3, 0),
    "mailing": mailing,
    "start-up": start_up,
    "build": build,
    "workers": workers,
    "load": load,
    "scale": scale,
    "growth": growth,  # last, since it changes its shops
    "refreshes": refreshes,
    "huge": huge,
}
USUAL = list(ROWS)[:-2]  # the others take most of an hour together
ONLY_POSTGRESQL = ("workers", "load", "huge")


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "rows", nargs="*", help=f"Any of {', '.join(ROWS)}; all but the last two by default"
    )
    parser.add_argument("--data", type=Path, help="Online Retail; else a tenth of the large shop")
    parser.add_argument("--database", choices=["sqlite", "postgresql"], help="Both by default")
    parser.add_argument("--size", type=int, default=5_000_000, help="The large shop's interactions")
    parser.add_argument("--calls", type=int, default=300, help="Of each serving row")
    parser.add_argument("--seconds", type=int, default=60, help="Of the load test")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"No row is named {unknown.pop()}. The rows are {', '.join(ROWS)}.")
    if options.size < LEAST or not 20 <= options.calls < options.size // 100:
        parser.error(f"--size must be at least {LEAST}, and --calls from 20 to a hundredth of it.")
    options.data = options.data and options.data.expanduser().resolve()
    if options.data and not options.data.is_file():
        parser.error(f"{options.data} is not a file.")
    met = True
    for database in [options.database] if options.database else ["sqlite", "postgresql"]:
        print(f"\n{database}, {'Online Retail' if options.data else 'simulated data'}", flush=True)
        with ExitStack() as stack:
            bench = Bench(database, options, stack)
            for row in options.rows or USUAL:
                for line in ROWS[row](bench) if bench.server or row not in ONLY_POSTGRESQL else ():
                    verdict = line.target and ("ok" if line.met else "MISSED")
                    print(f"{line.what:26}{line.figures:50}{line.target:18}{verdict}", flush=True)
                    met &= line.met
    return met


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    try:
        sys.exit(not main())
    except servers.Absent as absent:
        sys.exit(f"{absent}. Install it, or pass --database sqlite.")
