"""A trap is a file. The first process to reach its point signs it, and waits until it is gone."""

import os
import re
import signal
import time
from pathlib import Path

import numpy as np

from recframework import sdk

# Points inside a build, by the statement that has just run. Most are in a transaction.
STATEMENTS = {
    "sync": r"INSERT INTO .recframework_blob",
    "scan": r"FROM .recframework_scannedpage. WHERE",
    "read": r"recframework_interaction.\..id. BETWEEN",
    "snapshot": r"recframework_visitor.\..relayed. AS",
    "learn": r"(INSERT INTO|UPDATE) .recframework_learning",
    "plan": r"INSERT INTO .recframework_listset",
    "rank": r"INTO .recframework_recommendation",
    "publish": r"UPDATE .recframework_control. SET .published_id",
    "prune": r"DELETE FROM .recframework_blob. WHERE .recframework_blob...id",
}


def reach(point):
    trap = Path(os.environ["SITE_TRAPS"], point)
    try:
        trap.rename(sprung := trap.with_suffix(f".{os.getpid()}"))
    except FileNotFoundError:
        return
    action = sprung.read_text()
    if action == "die":
        trap.write_text(action)
        os.kill(os.getpid(), signal.SIGKILL)
    if action == "exhaust":
        np.ones(2**50)
    if action == "wait deaf":  # as compiled code does
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM, signal.SIGUSR1])
    while sprung.exists():
        time.sleep(0.02)


def after_query(execute, sql, *arguments):
    result = execute(sql, *arguments)
    for point, pattern in STATEMENTS.items():
        if re.search(pattern, sql):
            reach(point)
    return result


def watch_queries(connection, **kwargs):
    connection.execute_wrappers[:] = [after_query]


class Trapped(sdk.Recommender):
    """Likes every item, and passes a trap in each method."""

    name = "trapped"

    def fit(self, data):
        reach("fit")
        return {"liking": np.arange(len(data.items)) + 1.0}

    def score(self, data, state, ask):
        reach("score")
        reach(f"score {ask.goal}")
        return np.tile(state["liking"][ask.candidates], (len(ask), 1))


@sdk.hookimpl
def recommenders():
    return [Trapped]
