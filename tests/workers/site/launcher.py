"""Forks the site's processes from one that has the libraries loaded, which saves seconds each.

It reads one job a line and answers with the process id. The exit status goes to a file.
"""

import gc
import json
import os
import sys
from importlib import import_module
from pathlib import Path

LIBRARIES = """celery.apps.worker celery.bin.celery django.contrib.auth.hashers django.db.migrations
django.core.management.base psycopg recframework.sdk redis sklearn.feature_extraction.text
django.contrib.auth django.forms django.template.defaulttags django.urls kombu.transport.redis
recframework_plugins.text recframework_plugins.together sparse_dot_topn"""


def become(arguments, env, log):
    os.setsid()
    os.environ.update(env, DJANGO_SETTINGS_MODULE="tests.workers.site.settings")
    for stream in (1, 2):
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT), stream)
    if broker := env.get("SITE_BROKER"):
        app = import_module("celery").Celery("site", broker=broker)
        app.autodiscover_tasks()
        app.conf.update(worker_lost_wait=1, broker_connection_max_retries=None)
    if arguments[0] == "worker":
        app.worker_main(arguments)
    else:
        import_module("django.core.management").execute_from_command_line(["manage", *arguments])


if __name__ == "__main__":
    for library in LIBRARIES.split():
        import_module(library)
    gc.freeze()  # or each child would copy all this memory as it exits
    for line in sys.stdin:
        job = json.loads(line)
        if os.fork():
            continue
        if not (pid := os.fork()):
            become(**job)
            sys.exit()
        print(pid, flush=True)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        Path(f"{job['log']}.status").write_text(str(status))
        os._exit(0)
