"""The stages of builds, in order. Those that list tasks spread over all workers."""

from recframework.engine.builds import fitting, ranking, reading, refreshing, syncing
from recframework.engine.stages import Stage

_LISTS = [
    Stage("fit", fitting.fit_one, fitting.to_fit),
    Stage("rank", ranking.rank_block, ranking.to_rank),
    Stage("publish", ranking.finish, vital=True),
]

TRIAL = [
    Stage("read", reading.read_part, reading.to_read, vital=True),
    Stage("snapshot", reading.join, vital=True),
    Stage("learn", fitting.learn_one, fitting.to_learn),
    *_LISTS,
]
FULL = [
    Stage("sync", syncing.begin, vital=True),
    Stage("scan", syncing.scan_part, syncing.to_scan, vital=True),
    Stage("clean up", syncing.end, vital=True),
    *TRIAL,
]
REFRESH = [
    Stage("sync", refreshing.sync, vital=True),
    Stage("snapshot", refreshing.read, vital=True),
    *_LISTS,
]
