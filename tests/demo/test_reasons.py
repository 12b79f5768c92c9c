import json

import pytest

pytestmark = pytest.mark.slow


def test_every_reason_of_every_placement_is_true(built_demo, tmp_path):
    done = built_demo.copy(tmp_path).manage("shell", "-v0", "-c", "import tests.demo.audit")
    found = json.loads(done.stdout)
    assert found["false"] == []
    wordings = ("Often bought with {item}", "Like {item}: {words}", "Buy it again", "Trending now")
    assert set(wordings) <= found["counts"].keys()
