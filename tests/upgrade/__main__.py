"""Install the released commit, fill a site with it, upgrade, and find everything whole.

python -m tests.upgrade
python -m tests.servers postgresql python -m tests.upgrade
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

RELEASED = "01bf9d8"
ROOT = Path(__file__).resolve().parents[2]


def run(*command, **options):
    subprocess.run([*map(str, command)], check=True, **options)


with TemporaryDirectory() as name:
    folder = Path(name)
    release = folder / "release"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
    run(*pip, "--target", release, f"git+{ROOT.as_uri()}@{RELEASED}")
    env = {"TEST_DATABASE_URL": f"sqlite:///{folder}/site.sqlite3"} | dict(os.environ)
    for step, home in (("fill", release), ("upgrade", ROOT), ("rotate and rename", ROOT)):
        path = {"PYTHONPATH": os.pathsep.join(map(str, [home, ROOT]))}
        run(sys.executable, "-m", "tests.upgrade.story", step, home, cwd=folder, env=env | path)
print(f"A site of {RELEASED} is whole after the upgrade.")
