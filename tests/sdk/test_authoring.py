"""The author's way in. examples/check_install.py goes the same way with real installs."""

import os
import re
import runpy
import subprocess
import sys
import tomllib
from io import StringIO
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

from recframework import sdk
from recframework.sdk import testing

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/usual-price"
TUTORIAL = re.findall(r"```python\n(.*?)```", (ROOT / "docs/plugins.md").read_text(), re.DOTALL)


def start(name, folder):
    call_command("recs_startplugin", name, str(folder), stdout=StringIO())


def python(*arguments, cwd):
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    env = {k: v for k, v in env.items() if k not in ("DJANGO_SETTINGS_MODULE", "PYTEST_ADDOPTS")}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=env, text=True, capture_output=True)


def program(*arguments, cwd):
    return python("-c", "from recframework.authoring.cli import main; main()", *arguments, cwd=cwd)


@pytest.mark.slow
def test_a_new_package_passes_its_tests(tmp_path):
    assert program("startplugin", "my-2nd-try", cwd=tmp_path).returncode == 0
    done = python("-m", "pytest", cwd=tmp_path / "my-2nd-try")
    assert "2 passed" in done.stdout, done.stdout
    project = tomllib.loads((tmp_path / "my-2nd-try/pyproject.toml").read_text())["project"]
    assert project["entry-points"] == {"recframework": {"my-2nd-try": "recs_my_2nd_try"}}


@pytest.mark.parametrize(
    ("name", "cause"),
    [("Usual Price", "lower-case"), ("../up", "lower-case"), ("decision-tree", "taken")],
)
def test_a_bad_name_writes_nothing(name, cause, tmp_path):
    with pytest.raises(CommandError, match=cause):
        start(name, tmp_path)
    assert not list(tmp_path.iterdir())


def test_an_authors_work_is_never_overwritten(tmp_path):
    (tmp_path / "recs_mine.py").write_text("my work")
    with pytest.raises(CommandError, match="already exists"):
        start("mine", tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["my work"]


def test_the_example_is_what_the_tutorial_builds(tmp_path):
    start("usual-price", tmp_path)
    (tmp_path / "recs_usual_price.py").write_text(TUTORIAL[0])
    (tmp_path / "tests/test_recs_usual_price.py").write_text(TUTORIAL[1])
    for path in tmp_path.rglob("*.*"):
        assert (EXAMPLE / path.relative_to(tmp_path)).read_text() == path.read_text()


@pytest.mark.parametrize("number", range(len(TUTORIAL)))
def test_the_tutorials_code_runs(number, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE)
    exec(TUTORIAL[number], names := {"__name__": __name__})
    for name in [name for name in names if name.startswith("test_")]:
        names[name]()


@pytest.mark.slow
def test_a_plugin_is_backtested_on_two_files_with_no_site(tmp_path):
    runpy.run_path(ROOT / "examples/check_install.py")["write_files"](tmp_path)
    files = tmp_path / "items.csv", tmp_path / "events.csv"
    done = program("backtest", *files, "usual-price", "--module", "recs_usual_price", cwd=EXAMPLE)
    assert done.returncode == 0, done.stderr
    assert "usual-price" in done.stdout
    assert "user-cf" in done.stdout


class TestReference:
    generator = runpy.run_path(ROOT / "docs/generate_sdk.py")

    def test_the_page_is_current(self):
        current = (ROOT / "docs/sdk.md").read_text("utf-8") == self.generator["page"]()
        assert current, "docs/sdk.md is stale: run python docs/generate_sdk.py"

    def test_every_public_name_and_hook_is_on_it(self):
        page = self.generator["page"]()
        for name in (*sdk.__all__, *testing.__all__, "recommenders", "extractors"):
            assert f"### {name}\n" in page or f"- `{name}`: " in page

    def test_an_undocumented_name_is_refused(self, monkeypatch):
        monkeypatch.setattr(sdk, "start", start, raising=False)
        monkeypatch.setattr(sdk, "__all__", [*sdk.__all__, "start"])
        with pytest.raises(self.generator["Undocumented"], match="start"):
            self.generator["page"]()
