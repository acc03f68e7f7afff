import numpy as np
import polars as pl
import pytest

from benchmarks.screening import selected
from benchmarks.screening_functions import FUNCTIONS


@pytest.mark.parametrize("name", ["Ishigami", "Sobol-G", "interactions", "correlated"])
def test_the_real_factors_are_selected_and_no_others(name):
    function = FUNCTIONS[name]
    found = selected(function.runs(400, 0))
    assert found - set(function.names(function.slight)) == set(function.names(function.real))


@pytest.mark.parametrize(
    "reshape",
    [lambda y: np.exp(4 * y), lambda y: np.maximum(y - 1.4, 0), lambda y: 1.0 * (y > 1.5)],
    ids=["skewed", "mostly zero", "seldom yes"],
)
def test_the_shape_of_a_target_changes_no_selection(runs_of, reshape):
    runs = runs_of(250, 12, y=lambda x: x[0] + x[1])
    assert selected(runs.with_columns(y=reshape(runs["y"].to_numpy()))) == {"x0", "x1"}


def test_noise_selects_nothing(runs_of):
    for seed in range(4):
        runs = runs_of(80, 20, seed=seed, y=lambda x: 0 * x[0])
        assert not selected(runs)
        assert not selected(runs.with_columns(y=pl.col("y").rank().le(5).cast(float)))


def test_a_factor_with_few_levels_is_not_lost_among_the_waves_that_stand_in_for_it(runs_of):
    runs = runs_of(200, 4).with_columns(x0=(pl.col("x0") * 14).floor())
    runs = runs.with_columns(y=(pl.col("x0") / 2).exp() * (1 + 0.05 * pl.col("x1")))
    assert "x0" in selected(runs)


def test_a_large_table_shows_a_factor_too_weak_for_a_sample_but_not_its_inert_twin(
    runs_of, monkeypatch
):
    monkeypatch.setattr("hotwash.analyses.screening.default.selection.MAX_SEARCH_POINTS", 60)
    runs = runs_of(8000, 10, y=lambda x: 2 * x[0] + 0.12 * x[1])
    runs = runs.with_columns(x2=pl.col("x0") + 0.3 * pl.col("x2"))
    assert selected(runs) == {"x0", "x1"}


def test_weak_steady_effects_are_found_on_all_runs_but_not_their_inert_neighbours(
    runs_of, monkeypatch
):
    monkeypatch.setattr("hotwash.analyses.screening.default.selection.MAX_SEARCH_POINTS", 150)
    # Each weak slope is about seven standard errors.
    runs = runs_of(1500, 12, y=lambda x: np.sin(5 * x[0]) + 0.07 * x[1:5].sum(axis=0))
    runs = runs.with_columns(x5=pl.col("x1") + pl.col("x5"), x6=pl.col("x0") ** 3 + pl.col("x6"))
    assert selected(runs) == {"x0", "x1", "x2", "x3", "x4"}
