import numpy as np
import polars as pl
import pytest

import hotwash


def focus_runs(formula, factors=12, replicates=12):
    table = pl.DataFrame(
        {"name": [f"x{n}" for n in range(factors)], "low": 0, "high": 1, "baseline": 0}
    )
    plan = hotwash.design(table, plan="focus", replicates=replicates)
    return plan.with_columns(y=formula + np.random.default_rng(0).normal(size=plan.height))


def test_changes_from_a_baseline_are_tested_directly():
    runs = focus_runs(3 * pl.col("x1") - 4 * pl.col("x5"))
    report = hotwash.screen(
        runs.select(pl.exclude("y"), twin=5 * pl.col("x5"), fixed=1, y="y"), "y"
    )
    assert report.one_at_a_time
    assert set(report.selected) == {"x1", "x5", "twin"}
    assert (report.moved_together, report.never_varied) == ([["twin", "x5"]], ["fixed"])
    for words in ("too few scenarios", "one factor at a time", "moved together", "never varied"):
        assert any(words in warning for warning in report.warnings)
    by_name = {factor.name: factor for factor in report.targets[0].factors}
    assert by_name["x1"].p_value < 1e-6 < 0.05 < by_name["x2"].p_value
    assert by_name["x1"].stability == 1
    assert np.diff(by_name["x5"].effect.curve.y) == pytest.approx([-4], abs=1)


def test_a_small_factorial_is_decided_by_its_replicates():
    rng = np.random.default_rng(0)
    plan, strategy, wind = np.indices((3, 2, 2, 15)).reshape(4, -1)[:3]
    y = 1.5 * ((plan == 1) ^ (strategy == 1)) + rng.normal(size=len(plan))
    runs = pl.DataFrame({"plan": np.array([*"ABC"])[plan], "strategy": strategy, "wind": wind})
    report = hotwash.screen(runs.with_columns(y=y), "y")
    assert set(report.selected) == {"plan", "strategy"}
    assert not report.one_at_a_time


def test_replicates_never_straddle_folds_so_a_scenarios_luck_is_not_learned(runs_of):
    scenarios = runs_of(30, 49, noise=1.0, y=lambda x: 0 * x[0])
    runs = scenarios[np.repeat(np.arange(30), 10)]
    runs = runs.with_columns(y=pl.col("y") + np.random.default_rng(1).normal(0, 0.1, 300))
    report = hotwash.screen(runs, "y")
    assert (report.scope.scenarios, report.selected) == (30, [])
    assert report.error.rrmse > 0.9
    assert "too few scenarios" in report.warnings[0]


@pytest.mark.parametrize("replicates", [1, 2])
def test_one_large_change_among_many_needs_few_replicates(replicates):
    runs = focus_runs(30 * pl.col("x7"), factors=40, replicates=replicates)
    assert hotwash.screen(runs, "y", folds=2).selected == ["x7"]


@pytest.mark.parametrize("replicates", [5, 20])
def test_a_change_that_leaves_the_target_blank_is_selected_however_many_factors_there_are(
    replicates,
):
    runs = focus_runs(9 * pl.col("x1"), factors=30, replicates=replicates)
    report = hotwash.screen(runs.with_columns(y=pl.when(x5=0).then("y")), "y", folds=2)
    found = {t.name: [f.name for f in t.factors if f.selected] for t in report.targets}
    assert found == {"y": ["x1"], "y is blank": ["x5"]}
