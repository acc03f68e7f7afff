import numpy as np
import pytest

from hotwash.analyses.threat.fitting.folds import Folds
from hotwash.analyses.threat.fitting.training_set import TrainingSet
from hotwash.schemas.threat import TrainParams


@pytest.mark.parametrize(
    ("rows", "splits", "tested", "skips_refit"),
    [(5, 5, 5, False), (1000, 5, 1000, False), (5000, 2, 2000, False), (100_000, 1, 4000, True)],
)
def test_only_as_many_rows_are_tested_as_are_needed(rows, splits, tested, skips_refit):
    folds = Folds.of(np.arange(rows), 0)
    assert (len(folds), len(folds.tested), folds.skips_refit) == (splits, tested, skips_refit)


def test_a_scenario_neither_trains_for_its_replicates_nor_chooses_their_model():
    groups = np.arange(30).repeat(400)
    folds = Folds.of(groups, 0)
    assert len(folds.tested) == 4000
    for train, test in folds.splits:
        assert not set(groups[train]) & set(groups[test])
    tested = groups[folds.tested]
    for selectors in folds.selectors:
        assert not set(tested[selectors]) & set(tested[~selectors])


def test_a_subsample_has_one_split_that_keeps_replicates_together():
    groups = np.arange(6000).repeat(2)
    rows = np.arange(len(groups), dtype=float)
    subsample = TrainingSet([], rows[:, None], rows, groups, {}, TrainParams(target="y")).subsample(
        1000
    )
    [(train, test)] = subsample.folds.splits
    assert (len(train), len(test)) == (800, 2000)
    assert not set(subsample.groups[train]) & set(subsample.groups[test])
