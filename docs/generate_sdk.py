"""Write docs/sdk.md from the SDK's signatures and docstrings: `python docs/generate_sdk.py`."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from recframework import sdk
from recframework.sdk import hooks, testing
from recframework.sdk.plugin import Plugin
from recframework.sdk.testing.rules import RULES

PAGE = Path(__file__).with_name("sdk.md")
INTRODUCTION = """\
# SDK reference

<!-- Written by `python docs/generate_sdk.py`. Edit the docstrings, not this page. -->

All that a plugin touches is in `recframework.sdk`, which imports no Django.
[Writing a plugin](plugins.md) is the tutorial."""

# Public names that are not functions or classes of ours, and so have no docstring.
VALUES = {
    "VERSION": f"{sdk.VERSION}. A plugin whose `sdk_version` differs is refused by name.",
    "Field": "pydantic's `Field`: a parameter's default, limits and description.",
    "hookimpl": "pluggy's decorator, which marks a function as one of the hooks.",
    "Matrix": "`scipy.sparse.csr_array`.",
    "NumberName": "The type of a parameter that names a numeric attribute, which is then checked.",
    "Scores": "A NumPy array or a `Matrix`.",
    "State": "What `fit` returns: a dict of NumPy arrays and sparse matrices.",
}


class Undocumented(Exception):
    pass


def page() -> str:
    classes = [n for n in sdk.__all__ if n not in VALUES and inspect.isclass(getattr(sdk, n))]
    functions = [name for name in sdk.__all__ if name not in VALUES and name not in classes]
    specified = [value for value in vars(hooks).values() if hasattr(value, "recframework_spec")]
    parts = [INTRODUCTION, "## Hooks", *entries(*specified)]
    parts += ["## Classes", *entries(Plugin, *(getattr(sdk, name) for name in classes))]
    parts += ["## Functions", *entries(*(getattr(sdk, name) for name in functions))]
    parts += ["## Other names", "\n".join(f"- `{name}`: {text}" for name, text in VALUES.items())]
    parts += ["## Test kit", "`from recframework.sdk import testing`"]
    parts += entries(*(getattr(testing, name) for name in testing.__all__))
    parts += ["## Conformance rules", "\n".join(rule_table())]
    return "\n\n".join(parts) + "\n"


def entries(*things: Any) -> Iterator[str]:
    for thing in things:
        node: Any = ast.parse(textwrap.dedent(inspect.getsource(thing))).body[0]
        yield f"### {node.name}"
        if isinstance(node, ast.FunctionDef):
            yield f"`{signature(node)}`"
            yield prose(node)
            continue
        fields = [f for f in node.body if isinstance(f, ast.AnnAssign | ast.Assign)]
        bases = f"({', '.join(map(ast.unparse, node.bases))})" if node.bases else ""
        lines = [f"    {line}" for line in map(ast.unparse, fields) if not line.startswith("_")]
        yield "\n".join(["```text", f"class {node.name}{bases}", *lines, "```"])
        yield prose(node)
        for member in node.body:
            if not isinstance(member, ast.FunctionDef) or member.name.startswith("_"):
                continue
            if node.name == "Goal" and member.name != "about_items":  # the rest is the engine's
                continue
            overrides = any(hasattr(base, member.name) for base in thing.__bases__)
            if ast.get_docstring(member) or not overrides:
                yield f"**`.{signature(member)}`**\n{prose(member)}"


def signature(node: ast.FunctionDef) -> str:
    returns = ast.unparse(node.returns) if node.returns else "None"
    if any(ast.unparse(d).endswith("property") for d in node.decorator_list):
        return f"{node.name}: {returns}"
    arguments = re.sub(r"^(self|cls)(, )?", "", ast.unparse(node.args))
    return f"{node.name}({arguments}) -> {returns}"


def prose(node: ast.FunctionDef | ast.ClassDef) -> str:
    """The docstring, with its `Args` or `Attributes` as a list."""
    if not (text := ast.get_docstring(node)):
        raise Undocumented(f"{node.name} is public in the SDK and needs a docstring")
    text = re.sub(r"^(Args|Attributes):\n", "", text, flags=re.MULTILINE)
    text = re.sub(r"^    (\w+):", r"- `\1`:", text, flags=re.MULTILINE)
    return re.sub(r"^ {8}", "  ", text, flags=re.MULTILINE)


def rule_table() -> Iterator[str]:
    yield "| Rule | Applies to | What to do |\n|---|---|---|"
    for rule in dict.fromkeys(rule for rules in RULES.values() for rule in rules):
        bases = ", ".join(base.__name__ for base, rules in RULES.items() if rule in rules)
        yield f"| `{rule.__name__}` | {bases} | {' '.join(rule.__doc__.split())} |"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
