"""Time `recs_import` on simulated order lines: a tenth of them, and then all.

    python benchmarks/importing.py [--rows 5000000]

Each load goes into an empty SQLite site. Exit status 1 means that a target was missed.
"""

import argparse
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

MOST_SECONDS, MOST_MEGABYTES, MOST_RATIO = 600, 1000, 12
SETTINGS = """
SECRET_KEY = "benchmark"
INSTALLED_APPS = [
    "django.contrib.auth", "django.contrib.contenttypes", "rest_framework", "recframework",
]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "db.sqlite3"}}
"""


def simulate(path: Path, rows: int) -> None:
    """Orders of five products in time order; a person to 25 lines and a product to 100."""
    rng = random.Random(0)
    with path.open("w") as file:
        file.write("user,item,basket,timestamp\n")
        for order in range(rows // 5):
            user, at = (
                rng.randrange(rows // 25),
                datetime(2024, 1, 1) + timedelta(seconds=30 * order),
            )
            items: set[int] = set()
            while len(items) < 5:
                items.add(int(rows // 100 * rng.random() ** 2))
            file.writelines(f"u{user},sku-{item},o{order},{at}\n" for item in items)


def measure(rows: int) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of CPU, and peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "bare_site.py").write_text(SETTINGS)
        simulate(Path(folder, "orders.csv"), rows)
        env = os.environ | {"DJANGO_SETTINGS_MODULE": "bare_site", "PYTHONPATH": folder}
        manage = [sys.executable, "-m", "django"]
        subprocess.run(
            [*manage, "migrate", "-v0", "--skip-checks"], cwd=folder, env=env, check=True
        )
        start = time.perf_counter()
        command = [*manage, "recs_import", "interactions", "orders.csv", "-v0"]
        _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder, env=env).pid, 0)
        seconds = time.perf_counter() - start
        with closing(sqlite3.connect(Path(folder, "db.sqlite3"))) as database:
            ((stored,),) = database.execute("SELECT COUNT(*) FROM recframework_interaction")
    if status or stored != rows // 5 * 5:
        sys.exit(f"The import stored {stored:,} of {rows:,} rows.")
    cpu, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
    print(
        f"{rows:>11,} rows  {seconds:5.0f} s  {cpu:5.0f} s of CPU  {megabytes:5.0f} MB", flush=True
    )
    return seconds, cpu, megabytes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    rows = parser.parse_args().rows
    tenth, (seconds, cpu, megabytes) = measure(rows // 10), measure(rows)
    print(f"{seconds / tenth[0]:.1f}x the time of a tenth; {cpu / tenth[1]:.1f}x the CPU")
    # The ratio is judged on CPU time, which other work on the machine disturbs less.
    sys.exit(seconds > MOST_SECONDS or megabytes > MOST_MEGABYTES or cpu > MOST_RATIO * tenth[1])
