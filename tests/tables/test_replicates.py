import numpy as np
import polars as pl
import pytest

from hotwash.schemas.screening import ScreenParams
from hotwash.tables.replicates import group_codes, replicate_groups
from hotwash.tables.selection import select
from hotwash.tables.table import Table


def scope(frame, target="y", **options):
    return select(Table(frame), ScreenParams(targets=[target], **options)).scope


@pytest.mark.parametrize(
    ("prepare", "where"),
    [
        (lambda runs: runs, None),
        (lambda runs: runs, "cost > 9"),
        (lambda runs: runs.drop("seed").sample(fraction=1, shuffle=True, seed=0), None),
        (lambda runs: runs.filter(status="ok"), None),
    ],
    ids=["balanced", "filtered", "shuffled and unseeded", "with runs missing"],
)
def test_results_are_told_from_factors_with_no_scenario_column(testbed_runs, prepare, where):
    found = scope(prepare(testbed_runs.drop("scenario", "verdict")), "losses", where=where)
    assert found.inputs == ["range_km", "jamming", "decoys"]
    assert 30 < found.scenarios <= 40


def test_a_replicate_number_shows_the_factors_of_a_full_factorial():
    plan, strategy, replicate = np.indices((3, 4, 10)).reshape(3, -1)
    kills, y = np.random.default_rng(0).normal(size=(2, 120))
    runs = pl.DataFrame({"plan": plan, "strategy": strategy, "kills": kills, "y": y})
    assert scope(runs.with_columns(replicate=replicate)).inputs == ["plan", "strategy"]
    # Without it, a column that is drawn evenly for each run is one more factor.
    drawn = runs.with_columns(kills=np.random.default_rng(1).random(120))
    assert scope(drawn).inputs == ["plan", "strategy", "kills"]


def test_factors_that_are_crossed_with_repeating_ones_stay_factors():
    rng = np.random.default_rng(0)
    hull, speed = np.indices((20, 14)).reshape(2, -1)
    hulls = pl.DataFrame(rng.random((20, 4)))[hull]
    runs = hulls.with_columns(speed=speed, y=rng.normal(size=280))
    assert "speed" in scope(runs).inputs
    assert "speed" in scope(runs.with_columns(seed=rng.permutation(280) + 1000)).inputs


def test_groups_are_numbered_in_order_of_appearance_and_a_blank_is_a_value():
    frame = pl.DataFrame({"row": [9, 1, 9, None, 1, None], "b": ["x", "y", "x", "x", "z", "x"]})
    assert group_codes(frame, ["row", "b"]).tolist() == [0, 1, 0, 2, 3, 2]


def test_replicates_must_agree_in_every_column_of_a_wide_table():
    frame = pl.DataFrame({f"c{n}": [1, 1, 2, 2] for n in range(50)} | {"last": [1, 1, 2, 3]})
    assert replicate_groups(frame, frame.columns).tolist() == [0, 0, 1, 2]


@pytest.mark.parametrize("blank", [False, True])
def test_a_long_table_shows_its_unnamed_replicates(blank):
    rng = np.random.default_rng(0)
    settings = {name: rng.integers(30, size=2000) for name in ("a", "b", "c")}
    designs = pl.DataFrame(settings).cast({"b": pl.Float64, "c": pl.String})
    if blank:
        designs = designs.with_columns(pl.when(pl.col("b") > 9).then("b"))
    runs = pl.concat([designs] * 3).sample(fraction=1, shuffle=True, seed=0)
    runs = runs.with_columns(kills=rng.poisson(4, 6000), y=rng.normal(size=6000))
    assert scope(runs).inputs == ["a", "b", "c"]
