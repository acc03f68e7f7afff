import json

import numpy as np
import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import hotwash
from hotwash.cli.main import main
from hotwash.errors import InvalidInput
from hotwash.schemas.columns import RowsLeftOut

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
        ({"name": "x", "low": 0, "high": 1, "baseline": "off"}, "'off', and must be 0 to 1"),
        ({"name": "x", "low": 0, "high": 1, "scale": "log"}, "low above 0"),
        ({"name": "x", "low": 1, "high": 2, "scale": "logit"}, "'linear' or 'log'"),
        ({"name": "x", "levels": "1|10", "scale": "log"}, "leave its scale blank"),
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


@pytest.mark.parametrize("scale", ["log", "Log10", "LOGARITHMIC"])
@pytest.mark.parametrize(("low", "high"), [(1e-4, 1), (3e-12, 3e8), (1000, 1000.001)])
def test_a_log_scale_is_covered_evenly_in_its_logarithm(scale, low, high):
    factors = pl.DataFrame(
        {"Scale": [None, scale], "max": [1.0, high], "factor": ["share", "k"], "min": [0.0, low]}
    )
    plan = hotwash.design(factors, scenarios=40, replicates=1)
    shares = np.log(plan["k"].to_numpy() / low) / np.log(high / low)
    for spread in (shares, plan["share"].to_numpy()):
        assert np.sort(spread) == pytest.approx((np.arange(40) + 0.5) / 40, abs=0.5 / 40 + 1e-5)


def test_a_log_scale_rests_at_its_geometric_mean():
    factors = pl.DataFrame(
        [
            {"name": "rate", "low": 0.0001, "high": 1.0, "scale": "log"},
            {"name": "agents", "low": 10, "high": 1005, "step": 10, "scale": "log"},
        ]
    )
    plan = hotwash.design(factors, plan="focus", replicates=1).select("rate", "agents")
    assert plan.rows() == [(0.01, 100), (0.0001, 100), (1, 100), (0.01, 10), (0.01, 1000)]


def test_a_count_on_a_log_scale_stays_whole_and_misses_no_value_of_a_short_range():
    agents = {"name": "agents", "low": 1, "high": 9999, "step": 1, "scale": "log"}
    factors = pl.DataFrame([agents, {"name": "x", "low": 0, "high": 1}])
    counts = hotwash.design(factors, scenarios=40, replicates=1)["agents"]
    assert counts.cast(pl.String).str.len_chars().sort().unique_counts().to_list() == [10] * 4
    every = hotwash.design(pl.DataFrame([agents | {"high": 25}]), replicates=1)["agents"]
    assert every.to_list() == list(range(1, 26))


@pytest.fixture(scope="module")
def first_wave():
    return hotwash.design(FACTORS, scenarios=30)


@pytest.fixture(scope="module")
def report(first_wave):
    runs = first_wave.with_columns(losses=pl.col("speed") + pl.col("seed") % 7 / 100)
    return hotwash.screen(runs, "losses", folds=2, top_k=1)


def scoped(report, **scope):
    return report.model_copy(update={"scope": report.scope.model_copy(update=scope)})


@pytest.mark.parametrize("plan", ["space-filling", "focus"])
def test_each_follow_up_numbers_on_and_draws_new_seeds(first_wave, report, plan):
    runs = first_wave
    for _ in range(3):
        read = scoped(report, last_run=runs["run_id"].max(), last_scenario=runs["scenario"].max())
        runs = pl.concat([runs, hotwash.design(FACTORS, report=read, plan=plan)])
    assert runs["run_id"].to_list() == list(range(1, runs.height + 1))
    assert runs["seed"].n_unique() == runs.height
    scenarios = runs.drop("run_id", "replicate", "seed").unique(maintain_order=True)
    assert scenarios["scenario"].to_list() == list(range(1, scenarios.height + 1))
    if plan == "space-filling":
        assert scenarios["speed"].n_unique() == 120


@pytest.mark.parametrize(
    ("scope", "options", "start"),
    [
        ({"last_run": 4200, "last_scenario": 77}, {}, (4201, 78)),
        ({"last_run": 0, "last_scenario": 0}, {}, (1, 1)),
        ({"last_run": 10**20, "last_scenario": 77}, {"first_run": 500}, (500, 78)),
        ({"last_run": 4200, "last_scenario": 77}, {"first_scenario": 9}, (4201, 9)),
        ({"last_run": None, "last_scenario": None}, {}, (61, 31)),
        (
            {
                "last_run": None,
                "last_scenario": None,
                "rows_left_out": [RowsLeftOut(count=5, reason="they failed")],
            },
            {},
            (66, 36),
        ),
    ],
)
def test_a_follow_up_starts_after_the_reports_numbers_or_its_counts(report, scope, options, start):
    plan = hotwash.design(FACTORS, report=scoped(report, **scope), **options)
    assert plan.select("run_id", "scenario").row(0) == start


def test_ids_too_large_to_go_on_from_ask_for_a_first_number(report):
    with pytest.raises(InvalidInput, match="--first-run"):
        hotwash.design(FACTORS, report=scoped(report, last_run=10**20))


def test_the_command_follows_a_report_saved_by_a_later_release(report, tmp_path, capfd):
    saved = scoped(report, last_run=90, last_scenario=45).model_dump(mode="json")
    saved["scope"]["added_later"] = True
    (tmp_path / "report.json").write_text(json.dumps(saved))
    FACTORS.with_columns(notes=pl.lit("why")).write_csv(tmp_path / "factors.csv")
    files = [tmp_path / "factors.csv", "--report", tmp_path / "report.json"]
    with pytest.raises(SystemExit, match="0"):
        main(["design", *map(str, files), "--ignore", "notes"])
    output, summary = capfd.readouterr()
    assert summary == "60 runs of 30 scenarios, from run 91 and scenario 46.\n"
    assert output == hotwash.design(FACTORS, report=saved).write_csv()
    with pytest.raises(InvalidInput, match="not a screening report"):
        hotwash.design(FACTORS, report={"summary": "Another analysis."})
