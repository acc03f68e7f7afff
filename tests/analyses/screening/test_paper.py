from dataclasses import replace

import numpy as np
import pytest

import hotwash
from hotwash.analyses.screening import paper, validation
from hotwash.analyses.screening.networks import train
from hotwash.analyses.screening.study import standardised, study_of
from hotwash.analyses.screening.training import Task
from hotwash.schemas.screening import ScreenParams
from hotwash.tables.selection import select
from hotwash.tables.table import Table


def train_pass(task, number):
    return train(task, replace(paper.RECIPE, steps=300), number)


@pytest.fixture(scope="module")
def runs(runs_of):
    return runs_of(120, 30, a=lambda x: 3 * x[0] + 2 * x[1], b=lambda x: 3 * x[2])


def test_the_top_twelve_and_three_pinned_factors_make_the_papers_fifteen(runs):
    options = {"method": "paper", "epochs": 60, "folds": 2}
    report = hotwash.screen(runs, ["a", "b"], **options)
    assert set(report.selected[:3]) == {"x0", "x1", "x2"}
    assert report.error.rrmse < 0.6 < report.ablation.rrmse
    assert report.ablation.significant
    last = [factor.name for factor in report.factors[-3:]]
    assert hotwash.screen(runs, ["a", "b"], pinned=last, **options).selected == [
        *[factor.name for factor in report.factors[:12]],
        *last,
    ]


def test_the_first_stage_sees_only_a_targets_group_and_never_the_held_out_fold(runs):
    params = ScreenParams(targets=["a", "b"], groups={"a": ["x0", "x1"]}, folds=3)
    study = study_of(select(Table(runs), params), params)
    targets = standardised(study.values)[0]
    _, gates, before = paper.first_stage(study, study.dense, targets, study.folds, train_pass)
    assert [study.names[at] for at in np.flatnonzero(gates[0, 0])] == ["x0", "x1"]
    assert gates[0, 1].all()
    targets[study.folds == 0] += 3
    after = paper.first_stage(study, study.dense, targets, study.folds, train_pass)[2]
    np.testing.assert_array_equal(before[0], after[0])
    # The last split trains on every fold, but predicts each from the others.
    np.testing.assert_array_equal(before[-1, study.folds == 0], after[-1, study.folds == 0])
    assert not np.allclose(before[-1], after[-1])


def test_a_residual_round_fits_what_the_model_so_far_gets_wrong():
    x = np.random.default_rng(0).standard_normal((100, 2))
    task = Task(x, 2 * x[:, :1], [np.arange(100)])
    left = paper.residuals(train(task, replace(paper.RECIPE, steps=100), 0), task)
    again = replace(task, targets=left)
    assert paper.residuals(train_pass(again, 1), again).var() < 0.5 * left.var()


def test_errors_follow_their_formulas():
    errors = validation.errors(np.array([2.0, 4, 0]), np.array([1.0, 6, 0]), np.full(3, 3.0))
    assert (errors.mae, errors.mape) == (1.0, 50.0)
    assert errors.rrmse == pytest.approx(np.sqrt(5 / 11))


def test_wilcoxons_test_counts_scenarios_and_not_their_replicates():
    scenarios = np.repeat(np.arange(4), 50)
    result = validation.ablation(0.7, 1.0 + scenarios, scenarios)
    assert (result.p_value, result.significant) == (1 / 16, False)


def test_an_ablation_that_changes_no_error_is_not_significant():
    result = validation.ablation(1.0, np.zeros(20), np.arange(20))
    assert (result.p_value, result.significant) == (1.0, False)
