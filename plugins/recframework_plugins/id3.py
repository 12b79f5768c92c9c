"""ID3: grow a tree by entropy and information gain. Knows nothing of items or people.

Every kind of split has one form. A *question* has *answers* that exclude each other: the values
of a category, the two sides of a threshold, or just "has this word". An example that gives none
of them (a missing, unseen or rare value; not having the word) takes the branch `OTHER`.
"""

from dataclasses import dataclass, field

import numpy as np

OTHER = -1
SMOOTHING = 2  # imaginary examples that pull a node's estimate towards its parent's
NATS_PER_BIT = float(np.log(2))


@dataclass
class Tree:
    """A node. `branches` maps the answers to `question`, and `OTHER`, to subtrees."""

    yes: int
    total: int
    chance: float
    question: int = -1
    branches: dict[int, "Tree"] = field(default_factory=dict)
    gains: np.ndarray | None = None  # of every question that was weighed here, in bits

    @property
    def entropy(self) -> float:
        shares = [count / self.total for count in (self.yes, self.total - self.yes) if count]
        return float(sum(share * np.log2(1 / share) for share in shares))


@dataclass
class Grower:
    """Grows one tree.

    Attributes:
        table: Examples by answers, 1 where the example gives that answer.
        labels: True for each example that is a yes.
        starts: The first column of each question; a question's answers lie side by side.
        rivals: For each question, how many were drawn from the same attribute. The best of many
            thresholds or words looks good by luck, so it has to gain more.
        max_depth: The longest path.
        min_leaf: The fewest examples for which an answer gets a branch of its own.
        caution: Scales what a split must gain. At 1 that is one nat for each extra branch
            (Akaike's criterion) plus the log of its rivals; at 0 any gain will do.
    """

    table: np.ndarray
    labels: np.ndarray
    starts: np.ndarray
    rivals: np.ndarray
    max_depth: int
    min_leaf: int
    caution: float

    def __post_init__(self) -> None:
        counts = np.arange(len(self.labels) + 1)
        self._n_log_n = counts * np.log2(np.maximum(counts, 1))
        self._luck = self.caution * np.log(self.rivals) / NATS_PER_BIT
        self._ends = np.append(self.starts[1:], self.table.shape[1])

    def grow(self) -> Tree:
        yes, total = int(self.labels.sum()), len(self.labels)
        root = Tree(yes, total, yes / max(total, 1))
        if self._may_split(root, 0):
            self._split(root, np.array([np.ones(total), self.labels], np.float32), 0)
        return root

    def _may_split(self, node: Tree, depth: int) -> bool:
        mixed = 0 < node.yes < node.total
        return mixed and depth < self.max_depth and len(self.starts) > 0

    def _bits(self, total: np.ndarray | int, yes: np.ndarray | int) -> np.ndarray:
        """Entropy times the number of examples."""
        return self._n_log_n[total] - self._n_log_n[yes] - self._n_log_n[total - yes]

    def _split(self, node: Tree, here: np.ndarray, depth: int) -> None:
        """`here` has two rows of 0 and 1: the node's examples, and those that are a yes."""
        counts = (here @ self.table).astype(np.intp)
        large = counts[0] >= self.min_leaf
        counts *= large
        answered = np.add.reduceat(counts, self.starts, axis=1)
        other_total, other_yes = node.total - answered[0], node.yes - answered[1]
        left = np.add.reduceat(self._bits(*counts), self.starts)
        left += self._bits(other_total, other_yes)
        saved = self._bits(node.total, node.yes) - left
        extra_branches = np.add.reduceat(large, self.starts, dtype=np.intp) - (other_total == 0)
        merit = saved - self._luck
        merit *= merit > extra_branches * (self.caution / NATS_PER_BIT) + 1e-9
        best = int(merit.round(9).argmax())  # rounded, so that the first of equals wins
        if merit[best] <= 0:
            return

        node.question, node.gains = best, saved / node.total
        answers = [a for a in range(self.starts[best], self._ends[best]) if large[a]]
        sizes = {answer: counts[:, answer].tolist() for answer in answers}
        sizes[OTHER] = [int(other_total[best]), int(other_yes[best])]
        for answer, (total, yes) in sizes.items():
            chance = (yes + SMOOTHING * node.chance) / (total + SMOOTHING)
            child = node.branches[answer] = Tree(yes, total, chance)
            if self._may_split(child, depth + 1):
                if answer == OTHER:
                    inside = 1 - self.table[:, answers].sum(axis=1)
                else:
                    inside = self.table[:, answer]
                self._split(child, here * inside, depth + 1)
