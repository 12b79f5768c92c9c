"""Follows docs/tutorial.md in an empty folder, and looks at the page as its reader would."""

import os
import re
import shlex
import subprocess
import sys

import pytest

from tests.manual import DOCS

pytestmark = pytest.mark.slow

STEP = re.compile(r"(?:(Write|end of)\s+`(\S+)`:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)
PROGRAMS = {"python": [sys.executable], "django-admin": [sys.executable, "-m", "django"]}
VISIT = """from django.test import Client
print(Client(SERVER_NAME="localhost").get("/products/1/").text)"""


def test_the_tutorial_does_what_it_says(tmp_path):
    env = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}

    def run(program, *arguments):
        command = [*PROGRAMS[program], *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def follow(section):
        printed = ""
        for how, name, language, text in STEP.findall(section):
            if name:
                (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text if how == "Write" else f"{path.read_text()}\n{text}")
                continue
            assert language == "console"
            for line in text.splitlines():
                printed = "" if line.startswith("pip") else run(*shlex.split(line))
        return printed

    def shown():
        return re.findall(r'recs-title">(.*?)<', run("python", "manage.py", "shell", "-c", VISIT))

    *making, rule, experiment, _ = (DOCS / "tutorial.md").read_text().split("\n## ")
    follow("".join(making))
    first, second, *alike = shown()
    assert (first, second, sorted(alike)) == ("Sencha", "Assam", ["Glass Teapot", "Red Teapot"])
    follow(rule)
    first, *others = shown()
    assert (first, "Sencha" in others) == ("Assam", False)
    assert "too few people have bought to tell" in follow(experiment).lower()
