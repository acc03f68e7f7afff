import numpy as np
import polars as pl
import pytest

import hotwash
from hotwash.api.analyses import analyse
from hotwash.tables.structure.failures import find_codes


def failing(runs, code, results=("queue", "wait", "walkouts")):
    crashed = pl.col("parking") > 0.85
    return runs.with_columns(pl.when(crashed).then(code).otherwise(n).alias(n) for n in results)


@pytest.mark.parametrize("code", [-999, -1, 9999, 1e30, -5000])
def test_screening_tells_what_drives_the_result_from_what_makes_runs_fail(clinic, code):
    report = hotwash.screen(failing(clinic(), code), "wait", folds=2)
    assert {t.name: {f.name for f in t.factors if f.selected} for t in report.targets} == {
        "wait": {"arrivals", "nurses"},
        "wait failed": {"parking"},
    }
    assert f"runs failed, with the code {code:.10g}" in report.summary
    assert "Whether a run fails depends on 'parking'" in report.summary


def test_a_model_learns_from_the_runs_that_did_not_fail(clinic, reorder):
    runs = reorder(failing(clinic(), -999, ["wait"]))
    report = analyse("train", runs, {"target": "wait"}).report
    assert report.scope.rows == (runs["wait"] > 0).sum() < 150
    assert "failure code -999" in report.scope.rows_left_out[0].reason
    assert report.error.mae < 4


def test_a_run_with_a_code_at_any_step_has_failed(herd):
    crashed = (pl.col("fence") > 0.8) & (pl.col("tick") == 5)
    log = herd().with_columns(mass=pl.when(crashed).then(-999).otherwise("mass"))
    report = hotwash.screen(log, "mass", folds=2, per_run="mean")
    assert report.targets[0].rows == 40 - log.filter(crashed).height
    assert min(report.targets[0].actual) > 45


rng = np.random.default_rng(0)


@pytest.mark.parametrize(
    "values",
    [
        np.where(rng.random(200) < 0.3, 0, rng.normal(500, 5, 200)),
        rng.choice([-1, 0, 1], 200),
        rng.poisson(4, 200) - 1,
        rng.normal(0, 1, 200).clip(-1, 1),
        rng.integers(900, 1000, 200),
        np.minimum(rng.exponential(100, 200), 300),
        rng.lognormal(0, 3, 200).round(),
    ],
    ids=["zeros", "a scale", "a margin", "clipped", "up to 999", "a time limit", "a long tail"],
)
def test_a_measurement_is_no_failure_code(values):
    assert find_codes(pl.DataFrame({"a": values}), ["a"]) == {}


def test_a_result_that_is_worked_out_from_a_code_has_failed_too(clinic):
    runs = failing(clinic(), -999, ["wait"]).with_columns(spare=40.25 - pl.col("wait"))
    assert find_codes(runs, runs.columns) == {"wait": -999, "spare": 1039.25}
