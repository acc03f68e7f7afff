import numpy as np
import polars as pl
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import hotwash
from hotwash import RuleClassifier
from hotwash.demo import units


@parametrize_with_checks([RuleClassifier()])
def test_scikit_learns_estimator_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check(estimator)


@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [3, 7], [1.0, 2.0]])
def test_a_saved_model_answers_with_the_labels_that_it_was_given(tmp_path, labels):
    x = np.arange(40.0)[:, None]
    RuleClassifier().fit(x, np.repeat(labels, 20)).save(tmp_path / "rules.hw")
    given = hotwash.load(tmp_path / "rules.hw").predict(x[[0, -1]]).tolist()
    assert repr(given) == repr(labels)


def test_columns_are_matched_by_name_in_either_kind_of_frame():
    frame = units.generate()
    model = RuleClassifier().fit(frame.drop("level").to_pandas(), frame["level"].to_pandas())
    shuffled = frame.select(frame.columns[::-1])
    assert (model.predict(shuffled) == model.predict(frame.to_pandas())).all()
    assert model.score(shuffled, frame["level"]) > 0.97


def test_a_prediction_names_its_rule_and_odd_values_take_the_stated_path():
    model = RuleClassifier().fit(units.generate(), "level")
    unit = units.generate().head(1).with_columns(distance_km=10, guns=1, readiness_pct=90)
    for change, label in [
        ({"posture": pl.lit(" ADVANCING")}, "High"),
        ({"posture": pl.lit("digging in")}, "Normal"),
        ({"posture": pl.lit("advancing"), "distance_km": None}, "Normal"),
    ]:
        row = unit.with_columns(**change)
        assert model.predict(row)[0] == model.rules_[model.predict_rule(row)[0] - 1].label == label
