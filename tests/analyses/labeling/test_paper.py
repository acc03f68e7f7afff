import numpy as np
import pytest

from hotwash.analyses.labeling.paper import (
    PreClustered,
    committee_learners,
    pre_cluster,
    vote_entropy,
)
from hotwash.analyses.labeling.strategy import Examples
from hotwash.analyses.labeling.tri_training import (
    bootstrap_members,
    joint_error,
    tri_train,
    usable_count,
    votes_of,
)


def test_vote_entropy_is_0_when_unanimous_and_0_918_for_two_to_one():
    votes = np.array([[0, 0, 0], [0, 1, 1], [0, 0, 2]])
    assert vote_entropy(votes[:, :2], 2) == pytest.approx([0, 0.918], abs=5e-4)
    assert vote_entropy(votes, 5)[2] == pytest.approx(1)


def test_the_cold_start_asks_for_36_runs_of_18_columns():
    runs = np.random.default_rng(0).normal(size=(300, 19)).astype(np.float32)
    assert len(set(PreClustered(np.arange(19), 18.0, 0).cold_start(runs, 2))) == 36


def test_pre_clustering_takes_the_runs_nearest_each_centre_in_turn():
    runs = np.array([[-12.0], [-10], [-8], [7], [9.5], [10], [13.5]])
    chosen = pre_cluster(runs, 2, 2, np.random.default_rng(0))
    assert set(chosen[:2]) == {1, 5}
    assert 4 in chosen[2:]


def test_joint_error_counts_only_the_runs_on_which_two_members_agree():
    assert (
        joint_error(np.array([0, 0, 1, 1]), np.array([0, 0, 1, 0]), np.array([0, 1, 1, 1])) == 1 / 3
    )


@pytest.mark.parametrize(
    ("error", "last_error", "offered", "last_count", "taken"),
    [
        (0.5, 0.5, 100, 0, 0),
        (0.1, 0.5, 2, 0, 2),
        (0.3, 0.5, 2, 0, 0),
        (0.1, 0.5, 100, 0, 4),
        (0.0, 0.5, 100, 0, 100),
        (0.125, 0.25, 100, 10, 19),
        (0.24, 0.25, 100, 10, 0),
    ],
)
def test_a_member_takes_only_as_many_runs_as_keep_its_mistakes_falling(
    error, last_error, offered, last_count, taken
):
    assert usable_count(error, last_error, offered, last_count) == taken


def test_tri_training_mends_a_member_that_the_other_two_outvote():
    rng = np.random.default_rng(0)
    runs = rng.normal(size=(400, 2)).astype(np.float32)
    truth = (runs[:, 0] > 0).astype(int)
    labeled = Examples(runs[:30], truth[:30], 2, np.arange(30))
    learners = committee_learners(rng)
    members = bootstrap_members(learners, labeled, rng)
    members[0] = learners[0](Examples(runs[:30], 1 - truth[:30], 2, np.arange(30)))
    taught = tri_train(learners, members, labeled, runs[30:], rng)
    assert np.mean(votes_of(members, runs)[0] == truth) < 0.2
    assert np.mean(votes_of(taught, runs)[0] == truth) > 0.9
