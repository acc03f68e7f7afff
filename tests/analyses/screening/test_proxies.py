import numpy as np
import polars as pl
import pytest

import hotwash
from benchmarks.screening import selected
from benchmarks.shapes import SHAPES, generate


def with_gaps(runs, follows):
    """`x1` and `x2` follow `x0`, which is blank in a third of the runs."""
    runs = runs.with_columns(pl.col("x1", "x2") * follows + pl.col("x0"))
    blank = pl.Series(np.arange(runs.height) % 3 == 0)
    return runs.with_columns(x0=pl.when(~blank).then("x0"))


@pytest.mark.parametrize("rows", [250, 2400])
def test_a_factor_that_only_fills_in_for_a_blank_one_is_not_selected(runs_of, rows, monkeypatch):
    monkeypatch.setattr("hotwash.analyses.screening.default.points.MAX_SEARCH_POINTS", 250)
    runs = runs_of(rows, 6, y=lambda x: 3 * x[0] + 0.7 * x[2] + x[3])
    assert selected(with_gaps(runs, 0.7)) == {"x0", "x2", "x3"}


def test_the_surrogate_still_reads_it_and_the_report_names_it(runs_of):
    runs = with_gaps(runs_of(150, 5, y=lambda x: 3 * x[0]), 0.25)
    report = hotwash.screen(runs, "y", folds=2)
    assert report.selected == ["x0"]
    # Without the stand-ins, a third of the variance would be left.
    assert report.error.rrmse < 0.3
    assert any("'x0' is selected, but may stand in" in line for line in report.warnings)


def test_a_real_factor_is_kept_over_its_near_twin_when_both_have_blanks():
    runs = generate(SHAPES["blanks"], 1000, seed=2).drop("level", "verdict").rename({"score": "y"})
    assert selected(runs) & {"x1", "x7"} == {"x1"}


def test_every_near_twin_of_a_selected_factor_is_named(runs_of):
    runs = runs_of(200, 10, noise=0.01, y=lambda x: x[:5].sum(axis=0))
    runs = runs.with_columns(pl.col(f"x{n + 5}") * 0.2 + pl.col(f"x{n}") for n in range(5))
    warnings = " ".join(hotwash.screen(runs, "y", folds=2, factor="x*").warnings)
    assert all(f"'x{n}'" in warnings for n in range(10))
