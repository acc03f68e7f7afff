import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.stats import beta

import hotwash
from benchmarks.indicator_tables import independent, low_rank, named, redundant
from benchmarks.reduction import vif_choice, worst_r2
from hotwash.analyses.reduction.checks import log_p_value_bound
from hotwash.analyses.reduction.clustering import single_linkage_order
from hotwash.analyses.reduction.view import view
from hotwash.reports.blocks import HeatMap

a, b, c = pl.col("x000"), pl.col("x001"), pl.col("x002")


def dropped(report):
    return {indicator.name: indicator for indicator in report.dropped}


def with_blanks(table, share, seed=0):
    values = table.to_numpy().copy()
    values[np.random.default_rng(seed).random(values.shape) < share] = np.nan
    return pl.DataFrame(values, schema=table.columns, orient="row").fill_nan(None)


def formula_r2(table, indicator):
    rows = table.select(indicator.name, *indicator.explained_by).drop_nulls().to_numpy()
    errors = rows[:, 0] - rows[:, 1:] @ indicator.coefficients - indicator.intercept
    assert len(rows) == indicator.rows
    return 1 - (errors**2).mean() / rows[:, 0].var()


@given(
    seed=st.integers(0, 10**6),
    spare_rows=st.sampled_from([2, 10, 300]),
    columns=st.integers(6, 30),
    make=st.sampled_from([low_rank, redundant]),
    threshold=st.sampled_from([0.7, 0.95, 0.99, 1]),
    blanks=st.sampled_from([0, 0, 0.1]),
)
def test_the_kept_indicators_rebuild_every_dropped_one(
    seed, spare_rows, columns, make, threshold, blanks
):
    table = make(columns + 2 + spare_rows, columns, seed)
    table = with_blanks(table.with_columns(copy=1e6 * a + 3, total=a + b - c), blanks, seed)
    report = hotwash.reduce(table, threshold=threshold)
    assert sorted([*report.kept, *dropped(report)]) == sorted(table.columns)
    for indicator in report.dropped:
        assert {*indicator.explained_by} <= {*report.kept}
        assert formula_r2(table, indicator) == pytest.approx(indicator.formula_r2, abs=1e-6)
        assert indicator.r2 >= indicator.formula_r2 >= threshold
    if report.dropped and not blanks:
        assert worst_r2(table, report.kept) == pytest.approx(report.dropped[-1].r2, abs=1e-6)
        assert len(report.dropped) >= 2


def test_no_more_are_kept_than_by_a_loop_over_variance_inflation_factors():
    tables = [low_rank(1000, 43, seed) for seed in range(100, 110)]
    spared = [len(vif_choice(table)) - len(hotwash.reduce(table).kept) for table in tables]
    assert min(spared) >= 0
    assert sum(spared) >= 10


@pytest.mark.parametrize("rows", [14, 500])
def test_copies_constants_and_sums_get_their_exact_formulas(rows):
    table = independent(rows, 8).with_columns(
        x003_again=pl.col("x003"), level=5, total=2 * a + b - 0.05 * c + 1
    )
    assert {d.formula: d.reason for d in hotwash.reduce(table).dropped} == {
        "level = 5": "constant",
        "total = 2 × x000 + x001 - 0.05 × x002 + 1": "exact",
        "x003_again = x003": "copy",
    }


def test_a_table_of_constants_keeps_only_what_is_protected():
    report = hotwash.reduce(pl.DataFrame({"a": [1] * 5, "b": [2.5] * 5}), protect="b")
    assert (report.kept, [*dropped(report)]) == (["b"], ["a"])
    assert view(report)


@pytest.mark.parametrize(("spare_rows", "blanks"), [(2, 0), (5, 0), (20, 0.2)])
def test_few_rows_drop_nothing_by_chance(spare_rows, blanks):
    for seed in range(5 if blanks else 30):
        table = with_blanks(independent(20 + spare_rows, 20, seed), blanks, seed)
        assert not hotwash.reduce(table).dropped


def test_a_near_copy_is_found_among_few_rows():
    table = independent(46, 43).with_columns(x001=a + 0.05 * b)
    assert [*dropped(hotwash.reduce(table))] in (["x000"], ["x001"])


def test_hardly_more_rows_than_columns_are_refused():
    with pytest.raises(hotwash.HotwashError, match="at least 12 rows"):
        hotwash.reduce(independent(11, 10))


def test_few_scenarios_drop_nothing_by_chance_but_a_true_sum():
    table = independent(600, 40, scenarios=30, between=1).with_columns(total=a + b)
    report = hotwash.reduce(table)
    assert len(report.dropped) == 1
    assert {report.dropped[0].name, *report.dropped[0].explained_by} == {"total", "x000", "x001"}
    assert "too few rows or scenarios" in report.warnings[0]


def test_a_relation_that_holds_within_three_scenarios_is_enough():
    table = independent(300, 5, scenarios=3, between=0.9).with_columns(x001=a + 0.02 * b)
    assert {"x000", "x001"} & {*dropped(hotwash.reduce(table))}


def test_a_printed_formula_holds_where_large_terms_cancel():
    table = independent(300, 2).select(a=a + 1.7e9, b=a + 0.1 * b + 1e12)
    (indicator,) = hotwash.reduce(table).dropped
    columns = {name: table[name].to_numpy() for name in table.columns}
    rebuilt = eval(indicator.formula.split("≈")[1].replace("×", "*"), columns)
    assert np.abs(rebuilt - columns[indicator.name]).max() < 0.5


def test_copies_of_a_rare_flag_are_dropped():
    flag = (a > 2).cast(pl.Int64)
    assert len(hotwash.reduce(independent(1000, 2).with_columns(y=flag, z=3 * flag)).dropped) == 1


@pytest.mark.parametrize(("runs", "value"), [(1, 9999.0), (1, 1e9), (15, -999.0), (30, 1e6)])
def test_crashed_runs_do_not_make_copies_of_everything(runs, value):
    crashed = named(np.full((6, runs), value))
    report = hotwash.reduce(pl.concat([independent(300, 6), crashed]).with_columns(z=a + 1))
    assert [dropped.name for dropped in report.dropped] in (["z"], [a.meta.output_name()])
    assert "failed, with the code" in report.summary or "a few extreme rows" in report.warnings[0]


def test_blanks_that_leave_no_complete_row_hide_nothing():
    table = redundant(1000, 43)
    holed = with_blanks(table, 0.15)
    assert holed.drop_nulls().height < 5
    assert len(hotwash.reduce(holed).kept) == len(hotwash.reduce(table).kept) == 30


def test_a_wide_table_of_many_blanks_loses_its_short_formulas_and_keeps_its_map():
    d, e = pl.col("x003"), pl.col("x004")
    table = independent(1000, 80).with_columns(
        copy=a, total=b + c, close=d + 0.3 * e, related=pl.col("x005") + pl.col("x006") / 2
    )
    report = hotwash.reduce(with_blanks(table.drop("x006"), 0.3))
    assert sorted(sorted([d.name, *d.explained_by]) for d in report.dropped) == [
        ["close", "x003", "x004"],
        ["copy", "x000"],
        ["total", "x001", "x002"],
    ]
    one, other = map(report.correlations.names.index, ["related", "x005"])
    assert report.correlations.values[one][other] == pytest.approx(0.89, abs=0.03)


@pytest.mark.parametrize("method", ["default", "paper"])
def test_booleans_are_indicators_of_0_and_1(method):
    table = independent(300, 2).with_columns(hit=a > -0.28, missed=a <= -0.28, hit_too=a > -0.28)
    report = hotwash.reduce(
        table.drop("x000"), method=method, min_support=0.3, weights={"hit": 1, "missed": 2}
    )
    assert report.scope.inputs == ["x001", "hit", "missed", "hit_too"]
    assert {d.reason for d in report.dropped} == {"copy"}
    assert report.score.max_change < 1e-6


def test_of_two_copies_the_one_with_blanks_goes():
    table = independent(300, 3).with_columns(a=pl.when(b > -1.8).then(a))
    assert [*dropped(hotwash.reduce(table))] == ["a"]


def test_a_nearly_empty_indicator_neither_goes_nor_explains():
    rare = pl.when(pl.int_range(pl.len()) < 4).then(pl.col("x019"))
    report = hotwash.reduce(independent(200, 20).with_columns(x019=rare, x001=a + 0.15 * b))
    assert [*dropped(report)] in (["x000"], ["x001"])


def test_protected_indicators_stay_and_dear_ones_go_first():
    table = independent(200, 3).with_columns(total=a + b, total_again=a + b)
    assert {*dropped(hotwash.reduce(table, protect="total*"))} in ({"x000"}, {"x001"})
    report = hotwash.reduce(table, costs={"x000": 9, "total": 4})
    assert ({*dropped(report)}, report.cost_saved) == ({"x000", "total"}, 13)


def test_column_order_changes_nothing():
    table = low_rank(300, 20).with_columns(copy=a)
    one, other = (hotwash.reduce(t) for t in (table, table.select(table.columns[::-1])))
    assert (one.dropped, one.correlations) == (other.dropped, other.correlations)


def test_declared_outcomes_are_the_only_indicators(testbed_runs):
    report = hotwash.reduce(testbed_runs, outcome=["cost", "losses", "delay_s"], where="decoys > 0")
    assert (report.kept, [*dropped(report)]) == (["delay_s", "cost"], ["losses"])


def test_the_map_puts_related_indicators_together_and_marks_the_dropped():
    report = hotwash.reduce(independent(200, 6).with_columns(z=a))
    (heat_map,) = (block for block in view(report) if isinstance(block, HeatMap))
    assert abs(heat_map.rows.index("z") - heat_map.rows.index("x000")) == 1
    assert heat_map.marked == ["z"]


def test_the_summary_says_exactly_only_when_every_formula_is_exact():
    table = independent(300, 3)
    assert hotwash.reduce(table.with_columns(total=a + b)).summary.endswith("the other 1 exactly.")
    nearly = table.select(a, b, total=a + b + 1e-3 * c)
    assert hotwash.reduce(nearly).summary.endswith("with an R² of at least 0.999.")


@pytest.mark.parametrize(("rows", "terms"), [(12, 1), (30, 5), (200, 2), (200, 40)])
@pytest.mark.parametrize("unexplained", [0.01, 0.05, 0.5])
def test_the_p_value_bound_is_just_above_scipys_beta_distribution(unexplained, rows, terms):
    exact = beta.logcdf(unexplained, (rows - terms - 1) / 2, terms / 2)
    assert exact - 1e-9 <= log_p_value_bound(unexplained, rows, terms) < exact + 0.2


def test_the_map_keeps_each_of_scipys_single_linkage_clusters_together():
    closeness = np.abs(np.corrcoef(low_rank(200, 30).to_numpy().T))
    np.fill_diagonal(closeness, 0)
    order = single_linkage_order(closeness)
    tree = linkage(1 - closeness[np.triu_indices(30, 1)], "single")
    for clusters in range(2, 30):
        labels = fcluster(tree, clusters, "maxclust")[order]
        assert np.count_nonzero(np.diff(labels)) == clusters - 1
