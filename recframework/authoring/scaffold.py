"""Write a new plugin package."""

from importlib.resources import files
from pathlib import Path
from string import Template

from recframework.sdk import VERSION
from recframework.sdk.declarations import MAX_NAME_LENGTH, is_name

FILES = {
    "pyproject.toml": "pyproject.toml-tpl",
    "README.md": "README.md-tpl",
    "$module.py": "plugin.py-tpl",
    "tests/test_$module.py": "test_plugin.py-tpl",
}


def write_package(name: str, folder: Path) -> list[Path]:
    """Write the files and return their paths, or raise a ValueError before writing any."""
    if not is_name(name):
        raise ValueError(
            f"{name!r} is not a plugin name. Use lower-case words joined by hyphens, such as "
            f"usual-price, of up to {MAX_NAME_LENGTH} characters."
        )
    words = {
        "name": name,
        # The prefix keeps a plugin named "random" from hiding a module of that name.
        "module": f"recs_{name.replace('-', '_')}",
        "cls": f"{name.title().replace('-', '')}Recommender",
        "sdk_version": VERSION,
    }
    paths = {folder / Template(path).substitute(words): source for path, source in FILES.items()}
    if existing := [path for path in paths if path.exists()]:
        raise ValueError(f"{existing[0]} already exists. Choose another name or folder.")
    for path, source in paths.items():
        template = Template(files(__package__).joinpath("template", source).read_text("utf-8"))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(template.substitute(words), "utf-8")
    return list(paths)
