"""The stages of a build: sync, clean up, read, learn, fit, rank, publish."""

from recframework.engine.builds import fitting, ranking, reading, refreshing, syncing
from recframework.engine.jobs.runs import Stage

_LISTS = [
    Stage("fit", fitting.fit_one, fitting.to_fit),
    Stage("rank", ranking.rank_block, ranking.to_rank),
    Stage("publish", ranking.finish, vital=True),
]

TRIAL = [
    Stage("read", reading.read, vital=True),
    Stage("learn", fitting.learn_one, fitting.to_learn),
    *_LISTS,
]
FULL = [
    Stage("sync", syncing.sync, vital=True),
    Stage("clean up", syncing.clean_up, vital=True),
    *TRIAL,
]
REFRESH = [
    Stage("sync", refreshing.sync, vital=True),
    Stage("read", refreshing.read, vital=True),
    *_LISTS,
]
