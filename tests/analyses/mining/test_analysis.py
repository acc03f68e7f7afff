import numpy as np
import polars as pl
import pytest

import hotwash
from benchmarks.indicator_tables import independent, related
from hotwash.analyses.mining.view import view
from hotwash.reports.blocks import Network


@pytest.fixture(scope="module")
def failures():
    """Synthetic runs, 3% of which fail, nearly all in storms at long range."""
    rng = np.random.default_rng(0)
    runs = independent(4000, 8).with_columns(
        range_km=rng.uniform(20, 220, 4000), weather=rng.choice(["clear", "rain", "storm"], 4000)
    )
    risk = np.where((runs["range_km"] > 120) & (runs["weather"] == "storm"), 0.17, 0.002)
    return runs.with_columns(status=np.where(rng.random(4000) < risk, "failed", "ok"))


def test_the_papers_false_rule_passes_support_and_confidence_but_not_lift():
    cells = np.repeat([[1, 1], [1, 0], [0, 1], [0, 0]], [600, 250, 110, 40], axis=0)
    table = pl.DataFrame(cells, schema=["x", "y"], orient="row")
    rules = {str(r): r for r in hotwash.mine(table, method="paper", min_lift=0).rules}
    rule = rules["x = 1 → y = 1"]
    assert (rule.support, rule.confidence, rule.lift) == pytest.approx(
        (0.6, 0.706, 0.994), abs=5e-4
    )
    report = hotwash.mine(table, method="paper")
    assert (report.rules, report.counts.rejected_by_lift) == ([], 2)
    assert "none has a lift of 1.6" in report.summary


@pytest.mark.parametrize("method", ["default", "paper"])
def test_roles_words_blanks_replicates_and_filters_work_together(testbed_runs, method):
    loose = {"min_support": 0.2, "min_lift": 1.3} if method == "paper" else {}
    report = hotwash.mine(testbed_runs, method=method, where="status = 'ok'", **loose)
    assert (report.scope.rows, report.scope.scenarios) == (192, 40)
    assert {"run_id", "scenario", "seed", "doctrine"}.isdisjoint(report.scope.inputs)
    assert {"cost", "losses", "range_km", "verdict"} <= {*report.associated_sets[0]}


def test_column_order_changes_nothing():
    table = related(500, 12, groups=3)
    one, other = (hotwash.mine(t) for t in (table, table.select(table.columns[::-1])))
    assert one.model_dump(exclude={"scope"}) == other.model_dump(exclude={"scope"})


def test_the_counts_account_for_every_candidate():
    counts = hotwash.mine(related(500, 12, groups=3), min_lift=1.3).counts
    rejected = counts.rejected_by_lift + counts.rejected_by_test + counts.rejected_as_restating
    assert 0 < counts.found == counts.candidates - rejected < counts.candidates


@pytest.mark.parametrize("consequent", ["status = failed", "status='FAILED'", "status"])
def test_a_fixed_consequent_finds_the_cause_of_a_rare_failure(failures, consequent):
    best = hotwash.mine(failures, consequent=consequent, cuts={"range_km": 120}).rules[0]
    assert str(best) == "range_km > 120 and weather = storm → status = failed"
    failed = failures.filter(status="failed")
    caused = failed.filter(pl.col("range_km") > 120, weather="storm").height
    covered = failures.filter(pl.col("range_km") > 120, weather="storm").height
    assert (best.support, best.confidence) == (caused / failed.height, caused / covered)


def test_a_consequent_can_be_a_threshold_or_a_blank():
    table = related(1000, 4, groups=2).with_columns(
        delay=pl.when(pl.col("x001") < 1).then(pl.col("x000").shuffle(0))
    )
    assert hotwash.mine(table, consequent="x000 > 1.5").associated_sets == [["x000", "x002"]]
    assert hotwash.mine(table, consequent="delay is blank").rules[0].antecedent[0][:6] == "x001 >"


@pytest.mark.parametrize(
    ("written", "read"), [("status == failed", "status = failed"), ("status <> ok", "status != ok")]
)
def test_a_consequent_takes_the_signs_that_a_filter_does(failures, written, read):
    best = hotwash.mine(failures, consequent=written, cuts={"range_km": 120}).rules[0]
    assert str(best) == f"range_km > 120 and weather = storm → {read}"


def test_blanks_and_many_values_hide_no_link():
    rng = np.random.default_rng(0)
    kind = rng.integers(10, size=3000)
    table = related(3000, 6, groups=3).with_columns(
        pl.when(pl.Series(rng.random(3000) < 0.5)).then(name).alias(name)
        for name in ("x000", "x003")
    )
    table = table.with_columns(
        unit=np.char.add("u", kind.astype(str)), base=np.char.add("b", kind.astype(str))
    )
    report = hotwash.mine(table)
    pairs = [["base", "unit"], ["x000", "x003"], ["x001", "x004"], ["x002", "x005"]]
    assert sorted(report.associated_sets) == pairs
    rule = next(rule for rule in report.rules if str(rule) == "unit = u3 → base = b3")
    assert (rule.rows, rule.confidence, rule.p_value < 1e-9) == ((kind == 3).sum(), 1, True)
    assert report.counts.below_thresholds == 24
    assert sorted(hotwash.mine(table, min_support=0.2).associated_sets) == pairs[2:]


def test_a_crowd_of_strong_links_does_not_push_a_weak_one_off_the_list():
    table = related(1000, 25, groups=1).hstack(independent(1000, 2, 5).rename(str.upper))
    report = hotwash.mine(table.with_columns(X001=pl.sum_horizontal("X000", "X001")), max_rules=60)
    assert report.counts.found > 1000
    assert len(report.rules) == 60
    assert any(rule.antecedent[0].startswith("X") for rule in report.rules)


def test_a_search_over_its_cap_is_shortened_unless_its_length_was_asked_for():
    table = related(500, 30, groups=1)
    report = hotwash.mine(table, max_itemsets=20_000)
    assert report.thresholds.max_items == 3
    assert "at most 3 items" in report.warnings[0]
    with pytest.raises(hotwash.HotwashError, match=r"cap of 20,000 .* lower max_items to 3"):
        hotwash.mine(table, max_itemsets=20_000, max_items=4)


def test_too_many_plain_rules_are_refused():
    with pytest.raises(hotwash.HotwashError, match="cap of 200,000 rules"):
        hotwash.mine(related(200, 40, groups=1), all_rules=True)


@pytest.mark.parametrize(
    ("table", "why"),
    [
        (independent(2000, 5), "Lower min_support"),
        (independent(30, 8), "with 30 rows each could be chance"),
        (pl.DataFrame({"a": [*"abcdefghij"] * 2, "b": [*"abcdefghij"] * 2}), "Lower min_support"),
        (pl.DataFrame({name: [*"abcdefghij"] * 20 for name in "ab"}), "with support 0.10"),
    ],
)
def test_finding_nothing_is_explained(table, why):
    report = hotwash.mine(table, min_support=0.2)
    assert ". No rules were found" in report.summary
    assert why in report.summary
    assert view(report)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"consequent": "statos = failed"}, "did you mean 'status'"),
        ({"consequent": "status = lost"}, "one of 'failed' and 'ok'"),
        ({"consequent": "range_km > far"}, "holds numbers"),
        ({"consequent": "range_km > 999"}, "holds in no row"),
        ({"cuts": {"weather": [1]}}, "takes no cut points"),
        ({"min_support": 0}, "min_support"),
    ],
)
def test_a_mistake_gets_advice(failures, options, advice):
    with pytest.raises(hotwash.HotwashError, match=advice):
        hotwash.mine(failures, **options)


def test_the_view_draws_the_associations():
    blocks = view(hotwash.mine(related(500, 4, groups=2)))
    (network,) = (block for block in blocks if isinstance(block, Network))
    assert {edge[:2] for edge in network.edges} == {("x000", "x002"), ("x001", "x003")}


@pytest.fixture(scope="module")
def policies():
    """Sixty scenarios under four policies. A policy fixes `c1`, which drives the utility."""
    rng = np.random.default_rng(0)
    scenario, policy = np.divmod(np.arange(240), 4)
    c1 = np.array([0.02, 0.05, 0.2, 0.4])[policy]
    wind = rng.random(60)[scenario]
    return pl.DataFrame(
        {
            "scenario": scenario,
            "policy": np.array(["tight", "low", "medium", "loose"])[policy],
            "c1": c1,
            "wind": wind,
            "utility": c1 + 0.05 * wind + rng.normal(0, 0.02, 240),
        }
    )


def design_rules(report):
    return [str(rule) for rule in report.rules if "utility" not in str(rule)]


def test_rules_among_an_experiments_settings_alone_are_left_out(policies):
    report = hotwash.mine(policies)
    assert report.rules
    assert design_rules(report) == []
    assert report.counts.rejected_as_design > 0


@pytest.mark.parametrize("options", [{"consequent": "c1"}, {"all_rules": True}])
def test_rules_among_settings_are_listed_on_request(policies, options):
    assert "policy = medium → c1 > 0.05" in design_rules(hotwash.mine(policies, **options))


def test_the_summary_says_when_only_the_design_gave_rules(policies):
    noise = np.random.default_rng(1).normal(size=240)
    report = hotwash.mine(policies.with_columns(utility=noise), outcome="utility")
    assert report.rules == []
    assert "among the experiment's settings alone" in report.summary
