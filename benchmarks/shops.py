"""A shop in a database of its own, on which each measurement runs in a fresh process."""

import json
import os
import resource
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent


class Shop:
    """`source` is the Online Retail file, or a number of interactions to simulate."""

    def __init__(self, source: Path | int, folder: Path, database: str = "") -> None:
        self.source, self.name = source, "Online Retail"
        if isinstance(source, int):
            self.name = f"{source:,} simulated interactions"
        foreign = ("DEMO_", "CELERY_", "PYTHONDONTWRITEBYTECODE")  # an installed site is compiled
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(foreign)} | {
            "DJANGO_SETTINGS_MODULE": "benchmarks.site.settings",
            "DEMO_DIR": str(folder),
            "DEMO_DATABASE_URL": database,
        }

    def start(self, *arguments: object, **env: str) -> subprocess.Popen[str]:
        command = [sys.executable, "-m", *map(str, arguments)]
        return subprocess.Popen(
            command, env=self.env | env, cwd=ROOT, stdout=subprocess.PIPE, text=True
        )

    def call(self, function: str, *arguments: Any, **env: str) -> dict[str, Any]:
        """What a function of this package returns, with its `seconds`, `cpu` and `megabytes`."""
        process = self.start(__name__, function, json.dumps(arguments, default=str), **env)
        memory = sampled_memory(process) if function == "building.build" else {}
        printed = process.communicate()[0]
        if process.returncode:
            sys.exit(f"{function} failed.")
        return json.loads(printed.splitlines()[-1]) | memory

    def open(self) -> None:
        print(f"Filling and building a shop with {self.name}…", file=sys.stderr)
        self.call("filling.fill", self.source)
        self.first_build = self.call("building.build")


def sampled_memory(process: subprocess.Popen[str]) -> dict[str, float]:
    """On Linux, the peaks in megabytes: of the process and its child `together`, with shared pages
    counted once; of the `first` alone; and of what the `second` shares with nobody."""
    peaks, folder = dict.fromkeys(("together", "first", "second"), 0.0), Path("/proc")

    def figures(pid: object) -> dict[str, float]:
        lines = (folder / f"{pid}/smaps_rollup").read_text().splitlines()[1:]
        return {line.partition(":")[0]: int(line.split()[1]) / 1024 for line in lines}

    while process.poll() is None:
        with suppress(OSError, KeyError):
            children = (folder / f"{process.pid}/task/{process.pid}/children").read_text().split()
            first, *others = everyone = list(map(figures, [process.pid, *children]))
            now = {
                "together": sum(each["Pss"] for each in everyone),
                "first": first["Rss"],
                "second": sum(each["Private_Dirty"] for each in others),
            }
            peaks = {name: max(peak, now[name]) for name, peak in peaks.items()}
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)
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
