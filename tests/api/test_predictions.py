import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import hotwash
from hotwash.api.predictions import evaluate, with_predictions
from hotwash.demo import tracks, units
from hotwash.tables.table import Table


@pytest.fixture(scope="module")
def threat():
    return hotwash.ThreatModel().fit(tracks.generate(), "threat")


def test_outputs_follow_the_inputs_and_keep_their_names(threat):
    frame = tracks.generate(1, 5).with_columns(prediction=pl.lit("old"))
    scored = with_predictions(threat.model_, frame)
    assert scored.columns[-4:] == ["prediction_input", "prediction", "low", "high"]
    assert np.array_equal(scored["prediction"], threat.predict(frame))


def test_score_errors_equal_scikit_learns_on_the_rated_rows(threat):
    frame = tracks.generate(1, 200)
    blanked = frame.with_columns(pl.col("threat").shift(-20).shift(20))
    found, rated = evaluate(threat.model_, Table(blanked)), frame[20:]
    scores, truth = threat.predict(rated), rated["threat"].to_numpy()
    low, high = threat.predict_interval(rated).T
    assert (found.rows, found.rows_without_target) == (180, 20)
    assert found.mae == pytest.approx(metrics.mean_absolute_error(truth, scores))
    assert found.r2 == pytest.approx(metrics.r2_score(truth, scores))
    assert found.coverage == ((low <= truth) & (truth <= high)).mean()


def test_label_errors_equal_scikit_learns_even_with_a_new_class():
    rules = hotwash.RuleClassifier().fit(units.generate(), "level")
    frame = units.generate(1).with_columns(pl.col("level").shift(3, fill_value="Unrated"))
    found, labels = evaluate(rules.model_, Table(frame)), rules.predict(frame)
    assert found.accuracy == metrics.accuracy_score(frame["level"], labels)
    recalls = metrics.recall_score(frame["level"], labels, average=None)
    assert [each.recall for each in found.classes] == recalls.tolist()
    assert (found.classes[-1].label, found.classes[-1].precision) == ("Unrated", None)


def test_a_surrogate_is_judged_on_each_target(testbed_runs, tmp_path):
    targets = ["losses", "verdict"]
    hotwash.screen(
        testbed_runs, targets=targets, device="cpu", method="paper", epochs=2, out=tmp_path / "s.hw"
    )
    surrogate = hotwash.load(tmp_path / "s.hw")
    found, predicted = (
        evaluate(surrogate.model_, Table(testbed_runs)),
        surrogate.predict(testbed_runs),
    )
    said = testbed_runs["verdict"] == surrogate.model_.positive_categories["verdict"]
    truth = np.column_stack([testbed_runs["losses"], said])
    maes = [each.mae for each in (found, *found.other_targets)]
    assert maes == pytest.approx(np.abs(predicted - truth).mean(axis=0))
