"""The stages of a build: read, learn, fit, rank, publish."""

from recframework.engine.builds import fitting, ranking, reading
from recframework.engine.jobs.runs import Stage

_FITTING = [
    Stage("learn", fitting.learn_one, fitting.to_learn),
    Stage("fit", fitting.fit_one, fitting.to_fit),
]
_RANKING = [
    Stage("rank", ranking.rank_block, ranking.to_rank),
    Stage("publish", ranking.finish, vital=True),
]

FULL = TRIAL = [Stage("read", reading.read, vital=True), *_FITTING, *_RANKING]
PARTIAL = [Stage("read", reading.read_changes, vital=True), *_RANKING]
