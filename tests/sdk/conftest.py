import sys
from itertools import count
from textwrap import dedent

import pytest

from recframework_plugins.embeddings import Embeddings

NUMBERS = count()


@pytest.fixture
def site_plugin(settings, tmp_path, monkeypatch):
    """Write a module, add it to the PLUGINS setting and return its name."""
    monkeypatch.syspath_prepend(tmp_path)
    names = []

    def add(source):
        names.append(f"site_plugin_{next(NUMBERS)}")
        preamble = "from recframework import sdk\nfrom tests.sdk import broken\n"
        (tmp_path / f"{names[-1]}.py").write_text(preamble + dedent(source))
        monkeypatch.syspath_prepend(tmp_path)  # which also forgets the folder's old listing
        settings.RECFRAMEWORK = getattr(settings, "RECFRAMEWORK", {}) | {"PLUGINS": list(names)}
        return names[-1]

    yield add
    for name in names:
        sys.modules.pop(name, None)


@pytest.fixture
def offer(site_plugin):
    """Make the site offer the recommenders that a Python expression lists."""
    return lambda classes: site_plugin(f"@sdk.hookimpl\ndef recommenders(): return {classes}")


@pytest.fixture(scope="session")
def model_files():
    """The paths of the default embedding model's files, by their names within it."""
    pytest.importorskip("onnxruntime")
    hub, params = pytest.importorskip("huggingface_hub"), Embeddings().params
    try:
        return {n: hub.hf_hub_download(params.model, n) for n in ("tokenizer.json", params.weights)}
    except OSError as error:
        pytest.skip(f"{params.model} cannot be downloaded: {error}")
