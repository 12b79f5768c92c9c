"""A shop in a database of its own, on which each measurement runs in a fresh process."""

import json
import os
import resource
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE, Popen, TimeoutExpired
from typing import Any

ROOT = Path(__file__).parent.parent


class Shop:
    """`source` is the Online Retail file, or a number of interactions to simulate."""

    def __init__(self, source: Path | int, folder: Path, database: str = "") -> None:
        self.source, self.name = source, "Online Retail"
        if isinstance(source, int):
            self.name = f"{source:,} simulated interactions"
        self.first_build: dict[str, Any] = {}
        foreign = ("DEMO_", "CELERY_", "PYTHONDONTWRITEBYTECODE")  # an installed site is compiled
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(foreign)} | {
            "DJANGO_SETTINGS_MODULE": "benchmarks.site.settings",
            "DEMO_DIR": str(folder),
            "DEMO_DATABASE_URL": database,
        }

    def start(self, *arguments: object, **env: str) -> Popen[str]:
        command = [sys.executable, "-m", *map(str, arguments)]
        return Popen(command, env=self.env | env, cwd=ROOT, stdout=PIPE, text=True)

    def call(
        self, function: str, *arguments: Any, watching: Sequence[Popen[str]] = (), **env: str
    ) -> dict[str, Any]:
        """What a function of this package returns, with its `seconds`, `cpu` and `megabytes`.
        Meanwhile we sample the memory of a build, or of the processes that we are `watching`."""
        process = self.start(__name__, function, json.dumps(arguments, default=str), **env)
        watching = [process] if function == "building.build" else watching
        memory = sampled_memory(watching, process) if watching else {}
        printed = process.communicate()[0]
        if process.returncode:
            sys.exit(f"{function} failed.")
        return json.loads(printed.splitlines()[-1]) | memory


def sampled_memory(watched: Sequence[Popen[str]], during: Popen[str]) -> dict[str, float]:
    """On Linux, the peaks in megabytes: of the processes and their children `together`, with shared
    pages counted once; of the `first` alone; and of what a `second` shares with nobody."""
    peaks, folder = dict.fromkeys(("together", "first", "second"), 0.0), Path("/proc")

    def family(pid: int) -> list[object]:
        return [pid, *(folder / f"{pid}/task/{pid}/children").read_text().split()]

    def figures(pid: object) -> dict[str, float]:
        lines = (folder / f"{pid}/smaps_rollup").read_text().splitlines()[1:]
        return {line.partition(":")[0]: int(line.split()[1]) / 1024 for line in lines}

    while during.poll() is None:
        with suppress(OSError, KeyError):
            first, *others = everyone = [figures(pid) for p in watched for pid in family(p.pid)]
            now = {
                "together": sum(each["Pss"] for each in everyone),
                "first": first["Rss"],
                "second": sum(each["Private_Dirty"] for each in others),
            }
            peaks = {name: max(peak, now[name]) for name, peak in peaks.items()}
        with suppress(TimeoutExpired):
            during.wait(1)
    return peaks


def peak_megabytes() -> float:
    """This process's and its largest child's, added up as if they fell at the same time.
    Linux hands `ru_maxrss` down from the parent, but the parent here stays small."""
    processes = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    peak = sum(resource.getrusage(which).ru_maxrss for which in processes)
    return peak / 2 ** (20 if sys.platform == "darwin" else 10)


if __name__ == "__main__":
    started = time.perf_counter()
    import django
    from django.utils.module_loading import import_string

    django.setup()
    result = import_string(f"benchmarks.{sys.argv[1]}")(*json.loads(sys.argv[2])) or {}
    cost = {"seconds": time.perf_counter() - started, "cpu": time.process_time()}
    print(json.dumps(cost | {"megabytes": peak_megabytes()} | result))
