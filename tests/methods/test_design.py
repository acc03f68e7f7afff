import numpy as np
import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import hotwash
from hotwash.errors import InvalidInput

FACTORS = pl.DataFrame(
    [
        {"name": "speed", "low": 10.0, "high": 20.0, "baseline": "12"},
        {"name": "ships", "low": 2, "high": 6, "step": 1},
        {"name": "jamming", "levels": "off|weak|strong", "baseline": "weak"},
        {"name": "waves", "levels": "1, 3"},
    ]
)


def test_a_focus_plan_changes_one_factor_at_a_time_from_the_baseline():
    plan = hotwash.design(FACTORS, plan="focus", replicates=3)
    assert plan.filter(replicate=1).select(FACTORS["name"].to_list()).rows() == [
        (12, 4, "weak", 1),
        (10, 4, "weak", 1),
        (20, 4, "weak", 1),
        (12, 2, "weak", 1),
        (12, 6, "weak", 1),
        (12, 4, "off", 1),
        (12, 4, "strong", 1),
        (12, 4, "weak", 3),
    ]
    assert plan["run_id"].to_list() == list(range(1, 25))
    assert plan["seed"].n_unique() == 24
    assert plan["ships"].dtype == plan["waves"].dtype == pl.Int64


def test_a_space_filling_plan_covers_each_factor_evenly_and_repeats_with_its_seed():
    plan = hotwash.design(FACTORS, scenarios=30, replicates=1)
    assert sorted(np.floor((plan["speed"].to_numpy() - 10) * 3)) == list(range(30))
    assert [set(plan[name].unique_counts()) for name in ("ships", "jamming")] == [{6}, {10}]
    assert plan.equals(hotwash.design(FACTORS, scenarios=30, replicates=1))
    assert not plan.equals(hotwash.design(FACTORS, scenarios=30, replicates=1, seed=1))


def test_few_combinations_are_each_run_once():
    plan = hotwash.design(FACTORS[2:], scenarios=100, replicates=1)
    assert plan.height == plan.select("jamming", "waves").n_unique() == 6


@given(st.floats(-1e6, 1e6), st.floats(1e-3, 1e6), st.sampled_from([None, 0.3, 1.0]))
@example(65536.0, 0.001, 1.0)
def test_every_value_lies_in_its_range(low, width, share):
    factor = {"name": "x", "low": low, "high": low + 2 * width, "step": share and share * width}
    values = hotwash.design(pl.DataFrame([factor]), plan="focus", replicates=1)["x"]
    assert len(values) == 3
    assert low <= values.min() < values.max() <= low + 2 * width


@pytest.mark.parametrize(
    ("factor", "message"),
    [
        ({"label": "x"}, "needs 1 to 5000 rows"),
        ({"name": "x", "low": 2, "high": 1}, "Factor 'x'.*below its high"),
        ({"name": "x", "low": "slow", "high": 1}, "valid number"),
        ({"name": "x", "low": 0, "high": 1, "levels": "a|b"}, "not both"),
        ({"name": "x", "low": 0, "high": 1, "step": 2}, "step is longer"),
        ({"name": "x", "low": 0, "high": 1, "baseline": 2}, "must be 0 to 1"),
        ({"name": "x", "levels": "a|b", "baseline": "c"}, "one of 'a' and 'b'"),
        ({"name": "x", "levels": "a|a"}, "repeat"),
        ({"name": "x", "levels": "a"}, "no factor to vary"),
        ({"name": "seed", "levels": "a|b"}, "two columns named 'seed'"),
    ],
)
def test_a_faulty_factor_is_named(factor, message):
    with pytest.raises(InvalidInput, match=message):
        hotwash.design(pl.DataFrame([factor]))


def test_a_plan_too_large_for_memory_is_refused():
    with pytest.raises(InvalidInput, match="too many"):
        hotwash.design(FACTORS, scenarios=100_000, replicates=10_000)


@pytest.mark.parametrize(
    ("levels", "baseline", "values"),
    [
        ("true|false", "false", ["false", "true"]),
        ("TRUE|FALSE", "false", ["FALSE", "TRUE"]),
        ("5%|10%", "10%", ["10%", "5%"]),
        ("10,200", "200", [200, 10]),
        ("01|02", "02", ["02", "01"]),
        ("1_0|inf", "", ["1_0", "inf"]),
        ("0.50|1e3|-2", "1000", [1000, 0.5, -2]),
        ("1,5;2,5", "2,5", ["2,5", "1,5"]),
        ("甲、乙", "乙", ["乙", "甲"]),
        ("甲，乙", "", ["甲", "乙"]),
    ],
)
def test_levels_and_their_baseline_are_read_as_written(levels, baseline, values, tmp_path):
    path = tmp_path / "factors.csv"
    path.write_text(f'name,levels,baseline\n007,"{levels}","{baseline}"\n', encoding="utf-8")
    assert hotwash.design(path, plan="focus", replicates=1)["007"].to_list() == values


def test_a_misspelt_column_is_refused_and_a_column_of_notes_is_not():
    with pytest.raises(InvalidInput, match="did you mean 'baseline'"):
        hotwash.design(FACTORS.rename({"baseline": "basline"}))
    assert hotwash.design(FACTORS.with_columns(notes=1, unit=2)).equals(hotwash.design(FACTORS))
