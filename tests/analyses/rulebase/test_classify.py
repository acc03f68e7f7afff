import numpy as np
import polars as pl
import pytest

from hotwash import HotwashError
from hotwash.analyses.rulebase.view import view
from hotwash.api.analyses import analyse
from hotwash.demo import units
from hotwash.schemas.rulebase import ClassifyReport

both_methods = pytest.mark.parametrize("method", ["default", "paper"])


def classify(table, **options):
    return analyse("classify", table, options).report


def test_the_demos_rules_are_found():
    ((kind, options),) = units.JOBS
    report = analyse(kind, units.generate(), options).report
    assert {c.column for rule in report.rules for c in rule.conditions} == units.TRUE_COLUMNS
    assert len(report.rules) == 5
    assert report.accuracy > 0.95


@both_methods
def test_roles_replicates_and_where_are_respected(testbed_runs, method):
    options = {"method": method, "where": "status = 'ok'", "ignore": ["losses", "cost"]}
    report = classify(testbed_runs, target="verdict", **options)
    assert report.scope.inputs == ["range_km", "jamming", "decoys"]
    assert (report.scope.scenarios, sum(rule.support for rule in report.rules)) == (40, 192)
    assert report.accuracy > 0.75 > report.majority_accuracy
    assert ClassifyReport.model_validate_json(report.model_dump_json()) == report
    assert len(view(report)[0].rows) == len(report.rules)


@both_methods
def test_column_order_changes_nothing(method):
    table = units.generate().head(150).with_columns(guns_again=pl.col("guns"))
    one, other = (
        classify(t, target="level", method=method, folds=2).model_dump(exclude={"scope"})
        for t in (table, table.select(table.columns[::-1]))
    )
    assert one == other


def test_the_figures_agree_with_the_confusion_matrix():
    report = classify(units.generate(), target="level")
    confusion = np.array(report.confusion)
    assert confusion.sum(axis=1).tolist() == [result.rows for result in report.classes]
    assert report.accuracy == confusion.trace() / 500
    assert [c.recall for c in report.classes] == (confusion.diagonal() / confusion.sum(1)).tolist()
    assert report.boosting_gain == report.boosted_accuracy - report.accuracy


def test_replicates_cannot_vouch_for_each_other():
    x = np.random.default_rng(0).random((60, 4)).repeat(10, axis=0)
    table = pl.DataFrame(x[:, 1:]).with_columns(y=x[:, 0] > 0.5, scenario=np.arange(600) // 10)
    report = classify(table, target="y", method="paper")
    assert max(report.accuracy, report.boosted_accuracy) < 0.7


def test_a_class_with_one_row_is_reported_as_having_no_rule():
    table = units.generate().with_columns(units.generate()["level"].scatter(7, "Odd"))
    report = classify(table, target="level")
    assert report.warnings[0].startswith("No rule gives 'Odd'")
    assert (report.classes[-1].recall, report.classes[-1].precision) == (0, None)


def test_one_class_is_refused():
    with pytest.raises(HotwashError, match="is 'High' in every row"):
        classify(units.generate(), target="level", where="level = 'High'")
