"""`make demo-workers`: Redis, a worker, beat and the shop, which start and stop together."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, call_command

from shop_demo.settings import DEMO_DIR

ROOT = Path(__file__).parents[4]
CELERY = [sys.executable, "-m", "celery", "--app", "shop_demo", "--quiet"]


class Command(BaseCommand):
    help = "Serve the demo shop with Redis, a Celery worker and beat, all on loopback."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000, help="0 takes any free port")
        parser.add_argument("--data", type=Path, help="Online Retail, instead of simulated data")

    def handle(self, *args: Any, port: int, data: Path | None, **options: Any) -> None:
        if not shutil.which("redis-server"):
            raise CommandError("redis-server is not on PATH. Install Redis, or use `make demo`.")
        call_command("demo", no_serve=True, data=data)
        with socket.create_server(("127.0.0.1", 0)) as free:
            redis = free.getsockname()[1]
        env = os.environ | {
            "DEMO_DIR": str(DEMO_DIR),
            "DEMO_BROKER_URL": f"redis://127.0.0.1:{redis}/0",
            "DEMO_CACHE_URL": f"redis://127.0.0.1:{redis}/1",
        }
        env.pop("CELERY_BROKER_URL", None)  # Celery would prefer it to our setting
        quiet = ["--save", "", "--dir", DEMO_DIR, "--logfile", DEMO_DIR / "redis.log"]
        commands: dict[str, list[Any]] = {
            "Redis": ["redis-server", "--bind", "127.0.0.1", "--port", redis, *quiet],
            "The worker": [*CELERY, "worker", "--concurrency", 2, "--without-mingle"],
            "Beat": [*CELERY, "beat", "--schedule", DEMO_DIR / "beat"],
            "The shop": [sys.executable, "manage.py", "demo", "--port", port],
        }
        for ending in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(ending, signal.default_int_handler)
        with ExitStack() as stack, suppress(KeyboardInterrupt):
            parts = {name: stack.enter_context(running(c, env)) for name, c in commands.items()}
            while not (ended := [name for name, part in parts.items() if part.poll() is not None]):
                time.sleep(0.2)
            raise CommandError(f"{ended[0]} stopped, and the others with it.")


@contextmanager
def running(command: list[Any], env: dict[str, str]) -> Iterator[subprocess.Popen[bytes]]:
    """In a session of its own, so that Ctrl-C reaches only us and Redis goes last."""
    process = subprocess.Popen([*map(str, command)], env=env, cwd=ROOT, start_new_session=True)
    try:
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            process.wait(10)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
