import numpy as np
import polars as pl
import pytest

from hotwash import HotwashError, ThreatModel
from hotwash.api.analyses import analyse
from hotwash.demo import tracks
from hotwash.reports.blocks import Lines, Scatter
from hotwash.reports.views.threat import view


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


def test_column_order_changes_nothing(demo):
    frame = tracks.generate()
    report = ThreatModel().fit_report(frame.select(reversed(frame.columns)), "threat")
    assert report.model_dump(exclude={"scope"}) == demo.report.model_dump(exclude={"scope"})


@pytest.mark.parametrize("method", ["default", "paper"])
def test_roles_blanks_words_and_where_work(testbed_runs, method):
    options = {"target": "losses", "ignore": ["cost", "verdict"], "where": "status = 'ok'"}
    report = analyse("train", testbed_runs, options | {"method": method}).report
    assert report.scope.inputs == ["range_km", "jamming", "decoys", "delay_s"]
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
    assert "a copy of 'b'" in analyse("train", leaky, {"target": "y"}).report.warnings[0]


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
