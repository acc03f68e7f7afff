"""Tri-training (Zhou and Li, 2005): each of three learners is taught by the other two.

The steps and equations are numbered as in the paper that `paper` follows, in whose algorithm 2 this
is step 3. There, e is two members' error and l the number of runs that they label for the third.
A prime marks the values at that member's last update.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from hotwash.analyses.labeling.model import Committee
from hotwash.analyses.labeling.strategy import Examples
from hotwash.schemas.arrays import FloatArray, IntArray

MEMBERS = 3
# Step 3.1.3: the first e′, so that teachers must do better than chance.
INITIAL_ERROR = 0.5

type Learner = Callable[[Examples], Committee]


def bootstrap_members(
    learners: Sequence[Learner], labeled: Examples, rng: np.random.Generator
) -> list[Committee]:
    """Step 3.1: fit each of `learners` on its own bootstrap of `labeled`, drawn by `rng`."""
    return [learn(labeled[rng.integers(len(labeled), size=len(labeled))]) for learn in learners]


def votes_of(members: Sequence[Committee], dense: FloatArray) -> IntArray:
    """Each of the `members`' class for each encoded run in `dense`, of shape (members, runs)."""
    return np.array([member(dense).argmax(axis=1) for member in members])


def joint_error(one: IntArray, other: IntArray, truth: IntArray) -> float:
    """e: how often the votes `one` and `other` miss the `truth`, where they agree."""
    agreed = one == other
    return float(np.mean(one[agreed] != truth[agreed])) if agreed.any() else 1.0


def usable_count(error: float, last_error: float, offered: int, last_count: int) -> int:
    """Step 3.2.1: how many runs a member can take while e·l, its expected mistakes, still falls.

    Args:
        error: e.
        last_error: e′.
        offered: How many candidates the other two members agree on.
        last_count: l′, which is 0 before the member's first update.
    """
    if error >= last_error:
        return 0
    # Equation 8: with a smaller l′ than this, a subsample would be no larger than the last.
    min_last_count = error / (last_error - error)
    last_count = last_count or math.floor(min_last_count + 1)
    if last_count >= offered:
        return 0
    if error * offered < last_error * last_count:
        return offered
    if last_count > min_last_count:
        # Equation 7: the largest subsample that keeps e·l below e′·l′.
        return math.ceil(last_error * last_count / error - 1)
    return 0


def tri_train(
    learners: Sequence[Learner],
    members: Sequence[Committee],
    labeled: Examples,
    candidates: FloatArray,
    rng: np.random.Generator,
) -> list[Committee]:
    """Steps 3.2 and 3.3: refit members on what the other two agree on, until none changes.

    Args:
        learners: How to fit each of the three members.
        members: The members as `bootstrap_members` fitted them.
        labeled: The experts' examples, L.
        candidates: Encoded runs that have no label.
        rng: Draws the subsamples.
    """
    members = list(members)
    last_errors = [INITIAL_ERROR] * MEMBERS
    last_counts = [0] * MEMBERS
    changed = True
    while changed:
        changed = False
        on_labeled = votes_of(members, labeled.dense)
        on_candidates = votes_of(members, candidates)
        for i, (j, k) in enumerate([(1, 2), (0, 2), (0, 1)]):
            error = joint_error(on_labeled[j], on_labeled[k], labeled.codes)
            agreed = np.flatnonzero(on_candidates[j] == on_candidates[k])
            count = usable_count(error, last_errors[i], len(agreed), last_counts[i])
            if count:
                # Step 3.3: refit on L ∪ Lᵢ.
                taken = rng.choice(agreed, count, replace=False)
                extended = labeled.extended(candidates[taken], on_candidates[j, taken])
                members[i] = learners[i](extended)
                last_errors[i] = error
                last_counts[i] = count
                changed = True
    return members
