import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import cross_val_predict

from hotwash import HotwashError, ThreatModel
from hotwash.analyses.threat import comparison
from hotwash.analyses.threat.fitting.folds import Folds
from hotwash.analyses.threat.view import view
from hotwash.api.analyses import analyse
from hotwash.demo import tracks
from hotwash.reports.blocks import Lines, Scatter


@pytest.fixture(scope="module")
def demo():
    ((kind, params),) = tracks.JOBS
    return analyse(kind, tracks.generate(), params)


def test_the_demos_truth_is_found(demo):
    new = tracks.generate(1, 500)
    truth = new.select(tracks.true_threat()).to_series().to_numpy()
    assert np.abs(ThreatModel.from_model(demo.model).predict(new) - truth).mean() < tracks.NOISE
    assert {effect.name for effect in demo.report.effects[:2]} == {"type", "speed"}
    distance = next(effect for effect in demo.report.effects if effect.name == "distance")
    assert distance.scores[0] > distance.scores[-1]
    assert (demo.report.profile, distance.unit) == ("air-track", "km")


def test_the_report_compares_three_models_on_the_same_rows(demo):
    report = demo.report
    maes = {contender.name: contender.mae for contender in report.comparison}
    assert report.error.mae == maes["default"] < maes["paper"] < maes["random forest"]
    assert sorted(report.actual) == sorted(tracks.generate()["threat"])
    assert np.abs(np.subtract(report.actual, report.predicted)).mean() == pytest.approx(
        maes["default"]
    )
    assert {Scatter, Lines} <= {type(block) for block in view(report)}
    assert not report.warnings


def test_the_reports_forest_errs_as_one_of_a_hundred_trees_does_on_the_same_folds():
    x, y = make_friedman1(300, 6, noise=0.5, random_state=0)
    report = ThreatModel().fit_report(x, y)
    theirs = cross_val_predict(
        RandomForestRegressor(random_state=0), x, y, cv=Folds.of(np.arange(300), 0).splits
    )
    assert report.comparison[-1].mae == pytest.approx(np.abs(theirs - y).mean(), rel=0.04)


def test_the_report_does_not_flatter_a_model_of_noise():
    """Wide noise offers the most to choices that have seen the rows that test them."""
    ratios = []
    for seed in range(12):
        x = np.random.default_rng(seed).normal(size=(540, 16))
        model = ThreatModel()
        reported = model.fit_report(x[:40, 1:], x[:40, 0]).error.mae
        ratios.append(reported / np.abs(model.predict(x[40:, 1:]) - x[40:, 0]).mean())
    assert np.mean(ratios) > 0.93


def test_a_large_table_is_compared_on_a_sample_and_says_so(monkeypatch):
    monkeypatch.setattr(comparison, "_MAX_ROWS", 100)
    report = ThreatModel().fit_report(tracks.generate(rows=150), "threat")
    assert len(report.actual) == 100
    assert "a sample of 80 rows. Fitted on the whole table" in report.scope.notes[-1]


def test_column_order_changes_nothing(demo):
    frame = tracks.generate()
    report = ThreatModel().fit_report(frame.select(reversed(frame.columns)), "threat")
    assert report.model_dump(exclude={"scope"}) == demo.report.model_dump(exclude={"scope"})


@pytest.mark.parametrize("method", ["default", "paper"])
def test_roles_blanks_words_and_where_work(testbed_runs, method):
    options = {"target": "losses", "ignore": ["cost", "verdict"], "where": "status = 'ok'"}
    report = analyse("train", testbed_runs, options | {"method": method}).report
    assert report.scope.inputs == ["range_km", "jamming", "decoys"]
    assert (report.scope.rows, report.scope.scenarios) == (192, 40)
    assert {effect.name for effect in report.effects[:2]} == {"range_km", "jamming"}
    assert report.error.r2 > 0.9


def test_noise_and_a_leaked_target_are_called_out():
    x = np.random.default_rng(0).normal(size=(24, 3))
    noise = pl.from_numpy(x, ["a", "b", "y"])
    report = analyse("train", noise, {"target": "y"}).report
    assert "no better than its mean" in report.warnings[0]
    assert "depends most" not in report.summary
    leaky = noise.with_columns(b=2 * pl.col("y"))
    assert analyse("train", leaky, {"target": "y"}).report.scope.inputs == ["a"]
    nearly = leaky.with_columns(pl.col("b") + pl.Series([0.06, -0.06] * 12))
    assert "a copy of 'b'" in analyse("train", nearly, {"target": "y"}).report.warnings[0]


def test_a_constant_target_on_five_rows_gives_that_constant():
    result = analyse("train", pl.DataFrame({"a": [1, 5, 2, 4, 3], "y": [7] * 5}), {"target": "y"})
    assert result.report.error.r2 is None
    assert result.model.scores(np.array([[9.0]])).tolist() == [7]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "thread"}, "did you mean 'threat'"),
        ({"target": "type"}, "holds words"),
        ({"weights": {"sped": 2}}, "did you mean 'speed'"),
        ({"weights": {"speed": -1}}, "weights.speed"),
        ({"monotone": {"speed": "up"}}, "'increasing' or 'decreasing'"),
        ({"monotone": {"id": 1}}, "'id' is not an input"),
        ({"weights": dict.fromkeys([*tracks.EXAMPLE][1:], 0)}, "at least one a say"),
    ],
)
def test_mistakes_get_a_sentence(options, message):
    with pytest.raises(HotwashError, match=message):
        analyse("train", tracks.generate(), {"target": "threat"} | options)
