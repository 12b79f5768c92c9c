"""The `recframework` program: the commands that an author needs, on a throwaway site."""

import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import django
from django.conf import settings
from django.core.management import CommandError, call_command

BUILT_IN_RIVALS = ["content", "user-cf", "bought-together", "best-sellers"]


def parser() -> ArgumentParser:
    top = ArgumentParser(prog="recframework", description="Write and try plugins without a site.")
    top.set_defaults(module=[])
    commands = top.add_subparsers(dest="command", required=True)
    start = commands.add_parser("startplugin", help="write a new plugin package")
    start.add_argument("name", help="lower-case words joined by hyphens")
    start.add_argument("folder", nargs="?", help="where to write it; by default ./NAME")
    listing = commands.add_parser("plugins", help="list the installed plugins and load errors")
    listing.add_argument("names", nargs="*", metavar="PLUGIN", help="only these")
    listing.add_argument("--json", action="store_true", help="print JSON")
    trial = commands.add_parser(
        "backtest",
        help="compare plugins with the built-in ones on two files",
        epilog="Other options go to recs_evaluate, such as --json.",
    )
    trial.add_argument("items", help="the items file")
    trial.add_argument("interactions", help="the interactions file")
    trial.add_argument("names", nargs="+", metavar="PLUGIN")
    trial.add_argument(
        "--against",
        nargs="*",
        default=BUILT_IN_RIVALS,
        metavar="STRATEGY",
        help=f"by default {' '.join(BUILT_IN_RIVALS)}",
    )
    for command in (listing, trial):
        command.add_argument(
            "--module", action="append", default=[], help="also load this module from this folder"
        )
    return top


def main() -> None:
    options, others = parser().parse_known_args()
    if others and options.command != "backtest":
        parser().error(f"unrecognized arguments: {' '.join(others)}")
    with TemporaryDirectory(prefix="recframework-") as folder:
        start_site(Path(folder), options.module)
        try:
            if options.command == "startplugin":
                call_command("recs_startplugin", options.name, *filter(None, [options.folder]))
            elif options.command == "plugins":
                call_command("recs_plugins", *options.names, json=options.json)
            else:
                backtest(options, others)
        except CommandError as error:
            sys.exit(str(error))


def start_site(folder: Path, modules: list[str]) -> None:
    if modules:
        sys.path.append(os.getcwd())
    settings.configure(
        SECRET_KEY="nothing here outlives the command",
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": folder / "db"}},
        INSTALLED_APPS=[
            "django.contrib.auth",
            "django.contrib.contenttypes",
            "rest_framework",
            "recframework",
        ],
        RECFRAMEWORK={"PLUGINS": modules},
        TIME_ZONE="UTC",
    )
    django.setup()


def backtest(options: Namespace, others: list[str]) -> None:
    from recframework.engine import plugins

    for name in options.names:  # before the slow part
        if name not in plugins.recommenders():
            raise CommandError(plugins.why_missing(name, "recommender"))
    call_command("migrate", verbosity=0)  # which gives each plugin a strategy of its name
    # Progress goes to stderr, so that stdout holds only the result.
    call_command("recs_import", "items", options.items, stdout=sys.stderr)
    call_command("recs_import", "interactions", options.interactions, stdout=sys.stderr)
    call_command("recs_evaluate", *dict.fromkeys(options.names + options.against), *others)
