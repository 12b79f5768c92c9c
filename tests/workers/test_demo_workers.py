"""`make demo-workers`."""

import re
import shutil
import subprocess
from urllib.request import urlopen

import pytest

from tests.servers import listens, wait_for

pytestmark = pytest.mark.slow


@pytest.mark.skipif(not shutil.which("redis-server"), reason="redis-server is not installed")
def test_beat_and_a_worker_build_the_demo_and_all_stop_together(built_demo, tmp_path):
    demo = built_demo.copy(tmp_path)
    demo.sql("UPDATE recframework_run SET created_at = '2020-01-01 00:00:00'")
    published = "SELECT published_id FROM recframework_control"
    before, command = demo.sql(published), demo.command("demo_workers", "--port", 0)
    with (
        demo.log.open("w") as log,
        subprocess.Popen(command, env=demo.env, stdout=log, stderr=log) as parts,
    ):
        try:
            shop = wait_for(lambda: re.search(r"http://127.0.0.1:(\d+)", demo.log.read_text()))
            wait_for(lambda: demo.sql(published) != before, 600)
            with urlopen(f"{shop[0]}/products/1/product/") as page:
                assert b"Similar items" in page.read()
        finally:
            parts.terminate()
    redis = re.search(r"port=(\d+)", (tmp_path / "redis.log").read_text())
    assert (parts.returncode, listens(int(shop[1])), listens(int(redis[1]))) == (0, False, False)
    assert not demo.sql("SELECT error FROM recframework_task WHERE status != 'done'")
    assert "Traceback" not in demo.log.read_text()
