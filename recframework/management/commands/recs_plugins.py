import json
from inspect import getdoc
from typing import Any

from django.core.management.base import CommandError, CommandParser

from recframework import sdk
from recframework.configuration import validation
from recframework.engine import plugins
from recframework.management.base import TablesCommand
from recframework.models import Placement, Strategy

ABILITIES = ("behavioural", "indirect", "new_items", "refits", "shortlist")
OPTIONAL_METHODS = ("explain", "describe")


class Command(TablesCommand):
    help = "List the installed plugins and load errors, or put a recommender in a placement."
    requires_system_checks: list[str] = []  # load errors are part of the listing

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("names", nargs="*", metavar="PLUGIN", help="list only these")
        parser.add_argument("--json", action="store_true", help="print JSON")
        parser.add_argument("--use", metavar="PLUGIN", help="make this recommender the strategy…")
        parser.add_argument("--in", dest="placement", help="…of this placement")

    def handle(self, *, names: list[str], **options: Any) -> None:
        if options["use"] or options["placement"]:
            return self.use(options["use"], options["placement"])
        installed = plugins.registry().plugins
        if unknown := [name for name in names if name not in installed]:
            raise CommandError(plugins.why_missing(unknown[0]))
        listed = [summary(name) for name in names or sorted(installed)]
        errors = [str(failure) for failure in plugins.failures()]
        if options["json"]:
            everything = {"sdk_version": sdk.VERSION, "plugins": listed, "errors": errors}
            return self.stdout.write(json.dumps(everything, indent=2))
        for plugin in listed:
            self.show(plugin)
        for error in errors:
            self.stdout.write(self.style.ERROR(f"Not loaded: {error}"))

    def show(self, plugin: dict[str, Any]) -> None:
        origin = f"{plugin['distribution']} {plugin['version']}".strip() or "PLUGINS setting"
        name = self.style.SUCCESS(plugin["name"])
        lines = [f"{name} ({plugin['kind']}, {origin})", plugin["summary"]]
        lines += [
            f"{key}: {', '.join(plugin[key])}" for key in ("goals", "abilities") if plugin[key]
        ]
        for key, about in plugin["parameters"].items():
            default = json.dumps(about.get("default"), ensure_ascii=False)
            lines.append(f"{key} = {default}  {about.get('description', '')}".rstrip())
        self.stdout.write("\n  ".join(lines) + "\n\n")

    def use(self, name: str | None, placement_name: str | None) -> None:
        if not (name and placement_name):
            raise CommandError("Give both, as in: --use usual-price --in for-you")
        if not (plugin := plugins.recommenders().get(name)):
            raise CommandError(plugins.why_missing(name, "recommender"))
        if not (placement := Placement.objects.filter(name=placement_name).first()):
            known = ", ".join(Placement.objects.values_list("name", flat=True))
            raise CommandError(f"There is no placement {placement_name!r}. There are: {known}.")
        if issubclass(plugin, sdk.Combiner):
            raise CommandError(f"{name} is made of other strategies; choose them in the admin.")
        if placement.goal not in plugin.goals and plugin.goals != {sdk.Goal.POPULAR}:
            goals = ", ".join(sorted(plugin.goals)) or "none"
            raise CommandError(f"{placement} has the goal {placement.goal}; {name} has: {goals}.")
        try:
            with validation.checked():
                strategy, _ = Strategy.objects.get_or_create(name=name, defaults={"plugin": name})
                if strategy.plugin != name:
                    raise CommandError(
                        f"The strategy {name} uses another plugin, {strategy.plugin}."
                    )
                before, placement.strategy = placement.strategy, strategy
                placement.save()
        except validation.Invalid as error:
            raise CommandError(error) from None
        self.stdout.write(f"{placement} now uses {name} in place of {before}. Run recs_build.")


def summary(name: str) -> dict[str, Any]:
    plugin, source = plugins.registry().plugins[name], plugins.registry().sources[name]
    recommends = issubclass(plugin, sdk.Recommender)
    own = [m for m in OPTIONAL_METHODS if getattr(plugin, m, None) != getattr(sdk.Recommender, m)]
    return {
        "name": name,
        "kind": "recommender" if recommends else "extractor",
        "distribution": source.distribution,
        "version": source.version,
        "summary": (getdoc(plugin) or "").partition("\n")[0],
        "goals": sorted(getattr(plugin, "goals", [])),
        "abilities": [a for a in ABILITIES if getattr(plugin, a)] + own if recommends else [],
        "parameters": plugin.Params.model_json_schema()["properties"],
    }
