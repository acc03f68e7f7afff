"""Tri-training (Zhou and Li, 2005): each of three learners is taught by the other two."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from hotwash.analyses.labeling.model import Committee
from hotwash.analyses.labeling.strategy import Examples
from hotwash.schemas.arrays import FloatArray, IntArray

Learner = Callable[[Examples], Committee]


def bootstrap_members(
    learners: Sequence[Learner], labeled: Examples, rng: np.random.Generator
) -> list[Committee]:
    """Fit each learner on its own bootstrap sample, so that they differ."""
    return [learn(labeled[rng.integers(len(labeled), size=len(labeled))]) for learn in learners]


def votes_of(members: Sequence[Committee], dense: FloatArray) -> IntArray:
    """Each member's class for each run, with shape (members, runs)."""
    return np.array([member(dense).argmax(axis=1) for member in members])


def joint_error(one: IntArray, other: IntArray, truth: IntArray) -> float:
    """Two members' error on the labeled runs where they agree."""
    agreed = one == other
    return float(np.mean(one[agreed] != truth[agreed])) if agreed.any() else 1.0


def usable_count(error: float, last_error: float, offered: int, last_count: int) -> int:
    """How many of the runs on offer a member can take while its expected mistakes still fall."""
    if error >= last_error:
        return 0
    least = error / (last_error - error)
    last_count = last_count or math.floor(least + 1)
    if last_count >= offered:
        return 0
    if error * offered < last_error * last_count:
        return offered
    return math.ceil(last_error * last_count / error - 1) if last_count > least else 0


def tri_train(
    learners: Sequence[Learner],
    members: Sequence[Committee],
    labeled: Examples,
    candidates: FloatArray,
    rng: np.random.Generator,
) -> list[Committee]:
    """Refit members on the candidates that the other two agree on, until none changes."""
    members, last = list(members), [(0.5, 0)] * 3
    changed = True
    while changed:
        changed = False
        known, guessed = votes_of(members, labeled.dense), votes_of(members, candidates)
        for i, (j, k) in enumerate([(1, 2), (0, 2), (0, 1)]):
            error = joint_error(known[j], known[k], labeled.codes)
            agreed = np.flatnonzero(guessed[j] == guessed[k])
            if count := usable_count(error, last[i][0], len(agreed), last[i][1]):
                taken = rng.choice(agreed, count, replace=False)
                members[i] = learners[i](labeled.extended(candidates[taken], guessed[j, taken]))
                last[i], changed = (error, count), True
    return members
