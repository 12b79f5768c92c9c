"""Throwaway Redis, PostgreSQL and MariaDB servers on loopback, for tests, benchmarks and CI.

    python -m tests.servers postgresql .venv/bin/pytest tests/hosts

runs a command with TEST_DATABASE_URL set to a server that lasts as long as the command.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from glob import glob
from tempfile import TemporaryDirectory


class Absent(Exception):
    """The server is not installed."""


def program(name):
    folders = [os.environ["PATH"], "/usr/sbin", *sorted(glob("/usr/lib/postgresql/*/bin"))[::-1]]
    if not (found := shutil.which(name, path=os.pathsep.join(folders))):
        raise Absent(f"{name} is not installed")
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=120):
    """The condition's first true value. Only a failure takes the whole time."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still waiting after {seconds} s")
        time.sleep(0.03)
    return value


def listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


class Server:
    def __init__(self, command, port, url, folder, ready=None, ending=signal.SIGKILL):
        self.command, self.port, self.url, self.folder = [*map(str, command)], port, url, folder
        self.ready, self.ending = ready or (lambda: listens(port)), ending

    def start(self):
        with open(f"{self.folder}/log", "a+") as log:
            self.process = subprocess.Popen(
                self.command, stdout=log, stderr=log, **unprivileged(self.folder)
            )
            wait_for(lambda: self.process.poll() is not None or self.ready())
            log.seek(0)
            assert self.process.poll() is None, log.read()
        return self

    def stop(self, *ignored):
        self.process.send_signal(self.ending)
        self.process.wait()

    __enter__, __exit__ = start, stop


def unprivileged(folder):
    """Options for a subprocess that works in this folder. Database servers refuse to be root."""
    if os.geteuid():
        return {"cwd": folder}
    shutil.chown(folder, "nobody")
    return {"cwd": folder, "user": "nobody"}


def prepare(folder, *command):
    done = subprocess.run(command, capture_output=True, text=True, **unprivileged(folder))
    assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def redis():
    port = free_port()
    command = [program("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with (
        TemporaryDirectory() as data,
        Server(command, port, f"redis://127.0.0.1:{port}", data) as s,
    ):
        yield s


@contextmanager
def postgresql(durable=False):
    """`durable` keeps the server's own settings, as a benchmark must."""
    port = free_port()
    probe = [program("pg_isready"), "-q", "-h", "127.0.0.1", "-p", str(port), "-U", "postgres"]
    options = ["-h", "127.0.0.1", "-p", port, "-k", "", *([] if durable else ["-F"])]
    with TemporaryDirectory() as folder:
        setup = ["-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale", "C.UTF-8"]
        prepare(folder, program("initdb"), "--no-sync", *setup)
        with Server(
            [program("postgres"), "-D", "data", *options],
            port,
            f"postgres://postgres@127.0.0.1:{port}/postgres",
            folder,
            ready=lambda: subprocess.run(probe).returncode == 0,
            ending=signal.SIGQUIT,
        ) as server:
            yield server


@contextmanager
def mariadb():
    port = free_port()
    with TemporaryDirectory() as folder:
        own = ["--no-defaults", f"--datadir={folder}/data"]
        root = "--auth-root-authentication-method=normal"
        prepare(folder, program("mariadb-install-db"), *own, root)
        options = ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket"]
        options += ["--character-set-server=utf8mb4", "--innodb-flush-log-at-trx-commit=0"]
        url = f"mysql://root@127.0.0.1:{port}/test"
        with Server([program("mariadbd"), *own, *options], port, url, folder) as server:
            yield server


if __name__ == "__main__":
    with {"postgresql": postgresql, "mariadb": mariadb}[sys.argv[1]]() as database:
        status = subprocess.call(sys.argv[2:], env=os.environ | {"TEST_DATABASE_URL": database.url})
    sys.exit(status)
