import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hotwash.errors import InvalidInput
from hotwash.schemas.mining import MineParams
from hotwash.schemas.screening import ScreenParams
from hotwash.schemas.threat import TrainParams
from hotwash.tables.description import describe
from hotwash.tables.selection import select
from hotwash.tables.table import Table


def groups(frame):
    return select(Table(frame), TrainParams(target="y")).groups


def same_partition(one, other):
    return len(set(zip(one, other, strict=True))) == len(set(one)) == len(set(other))


@pytest.mark.parametrize("jitter", [0, 1e-5, 1e-3])
@pytest.mark.parametrize("draw", ["random", "normal"])
def test_repeated_and_nearly_repeated_rows_are_one_group(reorder, jitter, draw):
    rng = np.random.default_rng(0)
    original = rng.permutation(np.repeat(np.arange(80), rng.integers(1, 5, 80)))
    values = getattr(rng, draw)(size=(80, 5))[original]
    values[:, :4] += rng.normal(0, jitter, (len(original), 4))
    assert same_partition(groups(reorder(pl.DataFrame(values, [*"pqrsy"]))), original)


@pytest.mark.parametrize("width", [2, 3, 10])
@pytest.mark.parametrize("rows", [30, 300, 3000])
def test_independent_rows_are_not_grouped(width, rows):
    values = np.random.default_rng(rows).normal(size=(rows, width + 1))
    assert groups(pl.DataFrame(values).rename({"column_0": "y"})) is None


def test_rows_that_repeat_for_want_of_other_values_are_not_grouped():
    rng = np.random.default_rng(0)
    table = pl.DataFrame(rng.choice(["a", "b", "c"], (500, 3), p=[0.6, 0.3, 0.1]))
    assert groups(table.with_columns(y=rng.normal(size=500))) is None


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("factors", [3, 6])
def test_a_saltelli_block_is_one_group(reorder, factors, shuffle):
    rng = np.random.default_rng(0)
    from_second = np.vstack([np.zeros(factors), np.eye(factors), np.ones(factors)]) > 0
    x = np.vstack([np.where(from_second, *rng.random((2, factors))) for _ in range(30)])
    order = rng.permutation(len(x)) if shuffle else np.arange(len(x))
    runs = pl.DataFrame(x).with_columns(y=np.sin(6 * x[:, 0]) + x[:, 1] * x[:, 2])[order]
    assert same_partition(groups(reorder(runs)), order // (factors + 2))


def test_rows_of_one_subject_are_one_group():
    rng = np.random.default_rng(0)
    subject = rng.integers(30, size=300)
    table = pl.DataFrame(rng.normal(size=(300, 3)), [*"pqy"]).with_columns(crew_id=subject)
    assert same_partition(groups(table), subject)


def test_a_follow_up_numbers_on_from_the_whole_table(testbed_runs):
    params = ScreenParams(targets="losses", where="scenario < 20")
    scope = select(Table(testbed_runs), params).scope
    assert (scope.last_run, scope.last_scenario) == (199, 40)


NAMES = [*"abc", "run", "RunId", "iteration", "Step", "t", "seed", "scenario", "policy", "model"]
NAMES += ["AgentID", "track_id", "[run number]", "[step]", "day", "row", "time", "value", "key"]
KINDS = {
    "uniform": lambda rng, n: rng.random(n),
    "few": lambda rng, n: rng.integers(3, size=n),
    "cycle": lambda rng, n: np.arange(n) % rng.integers(1, 12),
    "blocks": lambda rng, n: np.arange(n) // rng.integers(1, 12),
    "drawn in blocks": lambda rng, n: rng.random(n)[np.arange(n) // 4],
    "words": lambda rng, n: rng.choice(["x", "y", "z"], n),
    "flag": lambda rng, n: rng.random(n) < 0.2,
    "gappy": lambda rng, n: np.where(rng.random(n) < rng.random(), np.nan, rng.integers(9, size=n)),
    "blank": lambda rng, n: np.full(n, np.nan),
    "coded": lambda rng, n: np.where(rng.random(n) < 0.2, -999, rng.random(n)),
    "extreme": lambda rng, n: rng.choice([-1e308, 0, 5e-324, 1e308], n),
    "dates": lambda rng, n: np.datetime64("2020-01-01") + np.arange(n) % 7,
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(
    st.dictionaries(st.sampled_from(NAMES), st.sampled_from(sorted(KINDS)), min_size=1, max_size=8),
    st.sampled_from([1, 2, 9, 48, 120]),
    st.integers(0, 99),
)
def test_any_table_gets_a_consistent_structure_or_a_clear_refusal(kinds, rows, seed):
    rng = np.random.default_rng(seed)
    columns = {name: KINDS[kind](rng, rows) for name, kind in kinds.items()}
    frame = pl.DataFrame(columns | {"y": rng.normal(size=rows)}).fill_nan(None)
    assert describe(Table(frame)).structure.endswith(".")
    for params in (ScreenParams(targets="y"), TrainParams(target="y"), MineParams(per_run="mean")):
        try:
            selection = select(Table(frame), params)
        except InvalidInput:
            continue
        assert len(selection.frame) == len(selection.rows) == selection.scope.rows
        assert (np.diff(selection.rows) > 0).all()
        if selection.groups is not None:
            assert len(selection.groups) == len(selection.rows)
            assert np.bincount(selection.groups).all()
