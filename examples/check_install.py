"""Install the package as users do, outside the checkout, and get the example's results from it.

    python examples/check_install.py [wheel] [git]

Each way gets a clean environment, which needs the package index. `git` installs the last commit.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent.parent
INHERITED = ("PYTHONPATH", "DJANGO_SETTINGS_MODULE", "VIRTUAL_ENV")

SETTINGS = """
INSTALLED_APPS += ["rest_framework", "recframework"]
ALLOWED_HOSTS = ["testserver"]
STATIC_ROOT = BASE_DIR / "collected"
"""

ASK = """
import json, sys
from importlib.util import find_spec
import recframework as recs
from django.template import Context, Template

def ask(placement, **question):
    return [[r.key, r.strategy, r.reason] for r in recs.recommend(placement, **question)]

widget = Template('{% load recframework %}{% recommend "others-also-bought" item="item-0" %}')
print(json.dumps({
    "together": ask("others-also-bought", item="item-0"),
    "personal": ask("for-you", user="thrifty"),
    "widget": widget.render(Context()),
    "home": recs.__file__,
    "extras": [name for name in ("implicit", "onnxruntime") if find_spec(name)],
}))
"""


def run(*command: object, cwd: Path) -> str:
    print("$", *(str(word).strip().partition("\n")[0] for word in command), flush=True)
    env = {name: value for name, value in os.environ.items() if name not in INHERITED}
    done = subprocess.run([*map(str, command)], cwd=cwd, env=env, text=True, capture_output=True)
    require(done.returncode == 0, f"exit status {done.returncode}\n{done.stdout}{done.stderr}")
    return done.stdout


def require(condition: object, otherwise: str) -> None:
    if not condition:
        sys.exit(f"FAILED: {otherwise}")


def write_files(folder: Path) -> None:
    """A simulated shop: twelve items of rising price, bought in neighbouring pairs."""
    items = [f"item-{n},Item number {n},{5 * 2**n}" for n in range(12)]
    events = ["thrifty,item-0,,2024-01-01T00:00:00Z"]
    for order in range(600):
        at = f"2024-{1 + order // 50:02}-{1 + order % 50 // 2:02}T12:00:00Z"
        events += [f"buyer-{order % 151},item-{order % 6 * 2 + n},{order},{at}" for n in (0, 1)]
    (folder / "items.csv").write_text("\n".join(["item,title,price", *items]))
    (folder / "events.csv").write_text("\n".join(["user,item,basket,timestamp", *events]))


def check(way: str, folder: Path) -> None:
    run(sys.executable, "-m", "venv", "env", cwd=folder)
    python, program = folder / "env/bin/python", folder / "env/bin/recframework"
    if way == "wheel":
        run(sys.executable, "-m", "build", "--outdir", folder, ROOT, cwd=folder)
        package = str(next(folder.glob("*.whl")))
    else:
        package = f"git+{ROOT.as_uri()}"
    example = shutil.copytree(ROOT / "examples/usual-price", folder / "usual-price")
    run(python, "-m", "pip", "install", "pytest", package, example, cwd=folder)

    run(python, "-m", "pytest", cwd=example)
    run(program, "startplugin", "first-try", cwd=folder)
    run(python, "-m", "pip", "install", "--editable", "./first-try", cwd=folder)
    run(python, "-m", "pytest", cwd=folder / "first-try")
    listing = json.loads(run(program, "plugins", "--json", cwd=folder))
    names = {plugin["name"] for plugin in listing["plugins"]}
    require(names >= {"usual-price", "first-try", "als", "embeddings"}, f"only found {names}")
    require(not listing["errors"], f"load errors: {listing['errors']}")

    def manage(*arguments: str) -> str:
        return run(python, "manage.py", *arguments, cwd=folder)

    write_files(folder)
    run(python, "-m", "django", "startproject", "shop", ".", cwd=folder)
    with (folder / "shop/settings.py").open("a") as settings:
        settings.write(SETTINGS)
    manage("migrate")
    manage("check", "--fail-level", "WARNING")
    manage("recs_import", "items", "items.csv")
    manage("recs_import", "interactions", "events.csv")
    manage("recs_plugins", "--use", "usual-price", "--in", "for-you")
    manage("recs_build")
    manage("collectstatic", "--no-input")
    got = json.loads(manage("shell", "--verbosity", "0", "--command", ASK))
    require(Path(got["home"]).is_relative_to(folder), f"imported from {got['home']}")
    require(not got["extras"], f"the base install brought {got['extras']}")
    require(got["together"][0][0] == "item-1", f"others also bought gave {got['together']}")
    expected = ["item-1", "usual-price", "In your usual price range"]
    require(got["personal"][0] == expected, f"for you gave {got['personal']}")
    require("Item number 1" in got["widget"], f"the widget was {got['widget']!r}")
    static = ROOT / "recframework/static"
    for name in (path.relative_to(static) for path in static.rglob("*.*")):
        require((folder / "collected" / name).is_file(), f"the static file {name} is missing")

    report = run(program, "backtest", "items.csv", "events.csv", "usual-price", cwd=folder)
    require("usual-price" in report and "content" in report, f"the backtest said {report!r}")


if __name__ == "__main__":
    for way in sys.argv[1:] or ["wheel", "git"]:
        require(way in ("wheel", "git"), f"{way!r} is neither wheel nor git")
        with TemporaryDirectory() as folder:
            check(way, Path(folder).resolve())
        print(f"Installed from {way}: all is well.")
