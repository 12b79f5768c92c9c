"""The manual's examples, so that what it shows is what the tests run."""

import re
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"


def examples(page, language="python"):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
