import numpy as np
import polars as pl

from hotwash import Labeler
from hotwash.demo import air_defence


def test_the_runs_have_the_papers_shape():
    runs = air_defence.generate()
    assert runs.group_by("plan", "strategy").len()["len"].to_list() == [100] * 12
    assert len(air_defence.RESULTS) == 18
    assert set(runs.columns) == set(air_defence.ROLES)
    missed = runs.filter(pl.col("damage").is_null())
    assert 50 < len(missed) == runs["intercept_east_km"].null_count() < 600
    assert set(air_defence.synthetic_verdicts(missed)) == {"unsatisfied"}
    assert runs.equals(air_defence.generate())


def test_a_hundred_labels_find_which_plan_works_against_which_strategy():
    runs = air_defence.generate()
    verdicts = air_defence.synthetic_verdicts(runs)
    labeler = Labeler(runs, outcome=air_defence.RESULTS)
    for _ in range(50):
        rows = labeler.ask(2)
        labeler.tell(rows, verdicts[rows])
    result = labeler.finish(by=["plan", "strategy"])
    assert np.mean((result.table["label"] == verdicts).to_numpy()) > 0.95
    for share in result.report.shares[2:]:
        true = (runs.with_columns(verdicts).filter(**share.group)["verdict"] == share.label).mean()
        assert share.low <= true <= share.high
        assert abs(share.share - true) < 0.1
