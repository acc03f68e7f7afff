import numpy as np
import polars as pl
import pytest
from scipy.stats import hypergeom

import hotwash
from benchmarks.indicator_tables import independent, named, planted_links
from hotwash.analyses.mining.significance import fisher, fisher_passes, log_factorials


@pytest.mark.parametrize("most", [4, 40, 100_000])
def test_fisher_equals_the_hypergeometric_tail(most):
    cells = np.random.default_rng(0).integers(most - 6 * most**0.5, most + 1, (4, 300)).clip(0)
    a, b, c, d = cells = cells[:, cells[0] * cells[3] > cells[1] * cells[2]]
    exact, logs = hypergeom.sf(a - 1, a + b + c + d, a + b, a + c), log_factorials(4 * most)
    assert fisher(cells, logs) == pytest.approx(exact, rel=1e-5)
    assert (fisher_passes(cells, logs, 0.011) == (exact <= 0.011)).all()


def mixed_runs(seed):
    """Scenarios of unequal size, with settings, rare events, blanks and words, all unrelated."""
    rng = np.random.default_rng(seed)
    scenario = np.repeat(np.arange(30), rng.choice([2, 20, 80], 30))
    rows, columns = len(scenario), {"scenario": scenario}
    for index, spread in enumerate([0, 0, 0.3, 0.3, 1, 1, 3, 3]):
        value, event, word, blank = rng.normal(size=(4, 30))[:, scenario] + rng.normal(
            0, spread, (4, rows)
        )
        columns[f"value{index}"] = np.where(blank > 0.5, np.nan, value)
        columns[f"event{index}"] = event > 1
        columns[f"word{index}"] = np.array(["a", "b", "c"])[np.digitize(word, [-0.5, 0.5])]
    return pl.DataFrame(columns)


@pytest.mark.parametrize(
    "make",
    [
        lambda seed: independent(300, 20, seed),
        lambda seed: independent(600, 20, seed, scenarios=30, between=0.6),
        lambda seed: independent(600, 20, seed, scenarios=30, between=1),
        mixed_runs,
    ],
)
def test_unrelated_columns_seldom_give_any_rule(make):
    assert sum(bool(hotwash.mine(make(seed)).rules) for seed in range(40)) <= 2


def test_replicates_taken_for_independent_runs_would_give_false_rules():
    assert hotwash.mine(independent(600, 20, scenarios=30, between=0.9).drop("scenario")).rules


def unnamed_runs(seed):
    """Thirty unnamed scenarios of twenty runs, with unrelated settings and results."""
    settings = independent(600, 4, seed, scenarios=30, between=1)
    results = independent(600, 6, seed + 100, scenarios=30, between=0.9).drop("scenario")
    runs = settings.hstack(results.rename(str.upper)).with_columns(seed=np.arange(600) // 30)
    return runs.sort("scenario", "seed").drop("scenario")


@pytest.mark.parametrize(
    "prepare",
    [
        lambda runs: runs,
        lambda runs: runs.drop("seed").sample(fraction=1, shuffle=True, seed=0),
        lambda runs: runs.with_columns(seed=np.arange(600) * 7 + 1000),
        lambda runs: runs.sample(fraction=0.9, seed=0),
        lambda runs: runs.drop("^x.*$"),
    ],
    ids=["counted", "shuffled and unseeded", "own seeds", "runs missing", "results alone"],
)
def test_scenarios_that_no_column_names_give_no_false_rules(prepare):
    reports = [hotwash.mine(prepare(unnamed_runs(seed))) for seed in range(5)]
    assert [(report.scope.scenarios, report.rules) for report in reports] == [(30, [])] * 5
    assert " of 30 scenarios" in reports[0].scope.structure


@pytest.mark.parametrize("shape", [(2, 2, 100), (2, 3, 2, 30)])
def test_a_small_full_factorial_shows_its_factors_effect(shape):
    *factors, seed = np.indices(shape).reshape(len(shape), -1)
    rng = np.random.default_rng(0)
    runs = named(factors).with_columns(
        scenario=np.arange(len(seed)) // shape[-1],
        failed=rng.random(len(seed)) < np.where(factors[0], 0.8, 0.2),
        noise=rng.normal(size=len(seed)),
    )
    assert hotwash.mine(runs).associated_sets == [["failed", "x000"]]


@pytest.mark.parametrize("seed", range(5))
def test_planted_links_are_all_found_despite_outliers_and_nothing_else_is(seed):
    table, links = planted_links(seed)
    report = hotwash.mine(table)
    assert {*map(frozenset, report.associated_sets)} == links
    assert [len(rule.antecedent) for rule in report.rules] == [1] * 20


def test_a_bystander_is_never_added_to_a_strong_rule():
    report = hotwash.mine(independent(1000, 10).with_columns(x001=2 * pl.col("x000")))
    assert len(report.rules) == 4
    assert report.counts.rejected_as_restating == 4 * 8 * 2


def test_a_link_between_runs_is_found_among_replicates():
    table = independent(600, 20, scenarios=30, between=0.3)
    table = table.with_columns(x001=pl.col("x000") + pl.col("x001"))
    assert hotwash.mine(table).associated_sets == [["x000", "x001"]]


def test_conditions_that_matter_only_together_are_found():
    table = independent(1000, 10).with_columns(hit=pl.col("x000") * pl.col("x001") > 0)
    report = hotwash.mine(table)
    assert report.associated_sets == [["hit", "x000", "x001"]]
    assert {len(rule.antecedent) for rule in report.rules} == {2}
