import numpy as np
import polars as pl
import pytest

from hotwash.errors import InvalidInput, UnknownColumn
from hotwash.schemas.mining import MineParams
from hotwash.schemas.reduction import ReduceParams
from hotwash.schemas.screening import ScreenParams
from hotwash.schemas.threat import TrainParams
from hotwash.tables.roles import recognised_role
from hotwash.tables.selection import select
from hotwash.tables.table import Table


def reasons(selection):
    return {column.name: column.reason for column in selection.scope.columns_left_out}


def test_with_no_roles_given_ids_scenarios_seeds_and_results_are_no_factors(testbed_runs):
    selection = select(Table(testbed_runs.drop("verdict")), ScreenParams(targets="losses"))
    assert selection.inputs == ["range_km", "jamming", "decoys"]
    assert selection.scope.scenarios == 40
    assert reasons(selection) == {
        "run_id": "looks like an id",
        "scenario": "looks like a scenario",
        "seed": "looks like a seed",
        "doctrine": "never varies",
        **dict.fromkeys(["status", "delay_s", "cost"], "a result, not a setting"),
    }


def test_reduction_reads_the_outcomes_when_some_are_declared(testbed_runs):
    table = Table(testbed_runs, roles={"cost": "outcome", "losses": "outcome"})
    assert select(table, ReduceParams()).inputs == ["cost", "losses"]


def test_options_outrank_stored_roles_and_names_outrank_wildcards(testbed_runs):
    table = Table(testbed_runs, roles={"cost": "ignore"})
    inputs = select(table, MineParams(ignore="de*", outcome=["cost", "delay_s"])).inputs
    assert {"cost", "delay_s"} <= set(inputs)
    assert "decoys" not in inputs


def test_runs_with_equal_factors_are_replicates_without_a_scenario_column(testbed_runs):
    params = ScreenParams(targets="losses", factor=["range_km", "jamming"])
    groups = select(Table(testbed_runs.drop("scenario")), params).groups
    assert groups.tolist() == np.repeat(np.arange(40), 5).tolist()


def test_where_keeps_each_rows_position_and_is_recorded(testbed_runs):
    selection = select(Table(testbed_runs), MineParams(where="status = 'crashed'"))
    assert selection.rows.tolist() == list(range(24, 200, 25))
    assert selection.scope.where == "status = 'crashed'"
    assert selection.scope.rows_left_out[0].count == 192


@pytest.mark.parametrize("name", ["speed_index", "seed_rate", "valid", "humid", "plan_id"])
def test_a_measurement_or_setting_is_not_taken_for_an_id(name):
    rng = np.random.default_rng(0)
    values = rng.integers(1, 4, 60) if name == "plan_id" else rng.permutation(60)
    frame = pl.DataFrame({name: values, "y": rng.random(60)})
    assert select(Table(frame), TrainParams(target="y")).inputs == [name]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"target": "loses"}, "There is no column 'loses'; did you mean 'losses'?"),
        ({"target": "verdict"}, "holds words such as"),
        ({"target": "losses", "ignore": "x*"}, "There is no column 'x*'"),
        ({"target": "losses", "ignore": "*"}, "needs at least 1 input"),
        ({"target": "losses", "where": "decoys > 99"}, "No rows are left"),
        ({"target": "losses", "id": "cost", "outcome": "cost"}, "two roles"),
    ],
)
def test_a_mistake_gets_one_sentence(testbed_runs, params, message):
    with pytest.raises(InvalidInput) as error:
        select(Table(testbed_runs), TrainParams(**params))
    assert message in str(error.value)
    assert "\n" not in str(error.value)


def test_the_words_among_a_targets_numbers_are_named():
    frame = pl.DataFrame({"x": [1.5, 2.5, 3.5] * 9, "y": ["2.4", "3.1", "err"] * 9})
    with pytest.raises(InvalidInput, match=r"such as 'err'; .* --missing"):
        select(Table(frame), TrainParams(target="y"))


def test_an_empty_table_is_refused(testbed_runs):
    with pytest.raises(InvalidInput, match="no rows"):
        select(Table(testbed_runs.clear()), MineParams())


def test_a_wrong_column_in_a_filter_is_named(testbed_runs):
    with pytest.raises(UnknownColumn, match="did you mean 'status'"):
        select(Table(testbed_runs), MineParams(where="statis = 'ok'"))


@pytest.mark.parametrize("name", ["__index_level_0__", "Unnamed: 0", "index"])
def test_a_saved_pandas_index_is_an_id(name):
    assert recognised_role(pl.Series(name, [7, 3, 12, 5])) == "id"
