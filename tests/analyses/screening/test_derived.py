import polars as pl
import pytest

import hotwash
from hotwash.analyses.screening.derived import dependencies
from hotwash.analyses.screening.study import study_of
from hotwash.schemas.screening import ScreenParams
from hotwash.tables.selection import select
from hotwash.tables.table import Table

A, B, C = pl.col("x0"), pl.col("x1"), pl.col("x2")


def sources(runs):
    params = ScreenParams(targets=["y"], factor="*")
    study = study_of(select(Table(runs), params), params)
    found = dependencies(study, study.layout.is_representative)
    return {study.names[f]: [study.names[other] for other in its] for f, its in found.items()}


@pytest.mark.parametrize(
    ("derived", "expected"),
    [
        (A + 2 * B - C, ["x0", "x1", "x2"]),
        ((A**2 / B).round(4), ["x0", "x1"]),
        ((A - 0.5).abs(), ["x0"]),
        (pl.when(A > 0.6).then(pl.lit("fast")).otherwise(pl.lit("slow")), ["x0"]),
    ],
    ids=["total", "ratio", "distance", "band"],
)
def test_a_computed_column_is_traced_to_its_sources_once(runs_of, derived, expected):
    runs = runs_of(200, 20, y=lambda x: x[0]).with_columns(made=derived)
    assert sources(runs) == {"made": expected}


@pytest.mark.parametrize("rows", [24, 60, 400])
def test_independent_factors_have_no_dependencies_however_few_the_runs(runs_of, rows):
    runs = runs_of(rows, 80, y=lambda x: x[0])
    assert not sources(runs.with_columns(pl.col(r"^x\d$").round(), x10=pl.col("x10").pow(-2)))


def test_the_report_says_when_a_computed_factor_takes_its_sources_place(runs_of):
    runs = runs_of(80, 6, y=lambda x: x[0] + x[1]).with_columns(total=A + B)
    report = hotwash.screen(runs, "y", folds=2, factor=["x*", "total"])
    assert report.selected == ["total"]
    assert any("'total' is selected" in line and "by 'x0'" in line for line in report.warnings)
