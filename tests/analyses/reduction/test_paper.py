import numpy as np
import pytest

import hotwash
from benchmarks.indicator_tables import related
from hotwash.analyses.reduction.paper import multiple_correlations


def test_multiple_correlations_equal_the_papers_formula():
    matrix = np.corrcoef(related(200, 5, groups=2).to_numpy().T)
    for index, rho in enumerate(multiple_correlations(matrix)):
        others = np.delete(np.arange(5), index)
        r = matrix[index, others]
        assert rho == pytest.approx(np.sqrt(r @ np.linalg.inv(matrix[np.ix_(others, others)]) @ r))


def test_one_indicator_goes_from_each_set_with_a_warning_if_little_explains_it():
    report = hotwash.reduce(
        related(500, 6, groups=2), method="paper", min_support=0.25, min_lift=1.3
    )
    gone = {indicator.name for indicator in report.dropped}
    assert [len(gone & {*names}) for names in report.associated_sets] == [1, 1]
    assert "explain only" in report.warnings[0]


def test_finding_no_set_is_explained():
    report = hotwash.reduce(related(500, 6), method="paper")
    assert not report.dropped
    assert "No rule passed" in report.warnings[0]


def test_roles_blanks_replicates_and_filters_work_together(testbed_runs):
    report = hotwash.reduce(
        testbed_runs, method="paper", where="status = 'ok'", min_support=0.3, protect="losses"
    )
    assert [(d.name, d.explained_by) for d in report.dropped] == [("cost", ["losses"])]
