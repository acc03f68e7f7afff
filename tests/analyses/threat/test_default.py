import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_diabetes, make_friedman1
from sklearn.ensemble import RandomForestRegressor
from threadpoolctl import ThreadpoolController

from hotwash import HotwashError, ThreatModel
from hotwash.analyses.threat.default import gaussian_process
from hotwash.analyses.threat.fitting.calibration import COVERAGES, conformal_quantiles
from hotwash.analyses.threat.predictor.link import EXPONENTIAL
from hotwash.demo import tracks

BOTH = pytest.mark.parametrize("method", ["default", "paper"])


def coverage(model, x, y, **options):
    low, high = model.predict_interval(x, **options).T
    return ((low <= y) & (y <= high)).mean()


def test_sixty_rows_beat_the_paper_and_a_forest():
    x, y = make_friedman1(560, 8, noise=0.5, random_state=0)
    models = (ThreatModel(), ThreatModel("paper"), RandomForestRegressor(30, random_state=0))
    ours, paper, forest = (
        np.abs(m.fit(x[:60], y[:60]).predict(x[60:]) - y[60:]).mean() for m in models
    )
    assert ours < 0.85 * min(paper, forest)


def test_the_process_is_fitted_on_one_blas_thread(monkeypatch):
    blas = ThreadpoolController().select(user_api="blas")
    fit_kernel = gaussian_process.fit_kernel
    seen = []

    def watched(*arguments, **options):
        seen.extend(pool["num_threads"] for pool in blas.info())
        return fit_kernel(*arguments, **options)

    monkeypatch.setattr(gaussian_process, "fit_kernel", watched)
    with blas.limit(limits=2):
        ThreatModel().fit(tracks.generate(), "threat")
    assert set(seen) == {1}


def test_a_threshold_goes_to_the_trees():
    x = np.random.default_rng(0).random((400, 3))
    y = 5.0 * (x[:, 0] > 0.5) * (x[:, 1] > 0.3)
    assert np.median(np.abs(ThreatModel().fit(x[:100], y[:100]).predict(x) - y)) < 0.05


def test_a_product_is_learned_on_the_log_scale():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 3))
    y = np.exp(x.sum(axis=1) + rng.normal(0, 0.2, 60))
    assert ThreatModel().fit(x, y).model_.link.shape == EXPONENTIAL


def test_a_long_tail_is_learned_below_zero_and_downward_too():
    x, y = make_friedman1(360, 6, noise=0.5, random_state=0)
    y = np.exp(y / 4)

    def error(target):
        model = ThreatModel().fit(x[:60], target[:60])
        assert coverage(model, x[60:], target[60:]) > 0.8
        return np.abs(model.predict(x[60:]) - target[60:]).mean()

    assert error(-y) == pytest.approx(error(y), rel=0.02)
    assert error(10 - y) == pytest.approx(error(y - 10), rel=0.02)
    assert error(y - 10) < 1.3 * error(y)


def test_intervals_hold_their_share_with_and_without_blanks():
    x, y = load_diabetes(return_X_y=True)
    shares = []
    for seed in range(16):
        rng = np.random.default_rng(seed)
        train, test = np.split(rng.permutation(len(y)), [60])
        model = ThreatModel().fit(x[train], y[train])
        gappy = np.where(rng.random(x.shape) < 0.3, np.nan, x)
        rows = [coverage(model, each[test], y[test]) for each in (x, gappy)]
        shares.append([*rows, coverage(model, x[test], y[test], coverage=0.6)])
    assert np.mean(shares, axis=0) == pytest.approx([0.91, 0.91, 0.61], abs=0.04)


def test_coverage_holds_when_both_of_two_twin_columns_are_blank():
    rng = np.random.default_rng(0)
    signal = rng.normal(size=1200)
    x = np.column_stack([signal + rng.normal(0, 0.1, 1200) for _ in range(3)])
    x = np.column_stack([x, rng.normal(size=1200)])
    model = ThreatModel().fit(x[:150], signal[:150])
    x[:, :3] = np.nan
    assert 0.85 < coverage(model, x[150:], signal[150:]) < 0.97


def test_coverage_holds_when_training_is_full_of_blanks():
    x, y = make_friedman1(1700, 6, noise=0.5, random_state=0)
    x[np.random.default_rng(0).random(x.shape) < 0.3] = np.nan
    assert 0.86 < coverage(ThreatModel().fit(x[:190], y[:190]), x[190:], y[190:]) < 0.95


def test_replicates_do_not_vouch_for_each_other():
    rng = np.random.default_rng(0)
    x, y = rng.random((430, 4)), rng.normal(size=430)
    runs = pl.from_numpy(x[:30].repeat(6, axis=0)).with_columns(
        scenario=np.arange(30).repeat(6), y=y[:30].repeat(6) + rng.normal(0, 0.01, 180)
    )
    assert coverage(ThreatModel().fit(runs, "y"), pl.from_numpy(x[30:]), y[30:]) > 0.8


def test_conformal_quantiles_hold_a_new_error_as_often_as_they_say():
    errors = np.random.default_rng(0).normal(size=(1000, 20))
    held = np.mean([np.abs(each[0]) <= conformal_quantiles(each[1:]) for each in errors], axis=0)
    assert held == pytest.approx(COVERAGES, abs=0.035)


@BOTH
def test_monotone_attributes_bind_the_whole_model(method):
    # Heading is declared against the data, so the rule and not the data must be what holds it.
    ways = {"distance": "decreasing", "speed": 1, "heading": -1, "height": -1, "type": 1}
    model = ThreatModel(method, monotone=ways).fit(tracks.generate(), "threat")
    rows = tracks.generate(1, 40)
    rows = rows.with_columns(pl.col("jamming").shift(10))
    paths = {
        "distance": np.linspace(900, -50, 40),
        "speed": np.linspace(-100, 4000, 40),
        "heading": np.linspace(50, 0, 20),
        "height": ["high", "medium", "low", "very low"],
        "type": ["helicopter", "small", "large"],
    }
    for name, path in paths.items():
        grid = pl.DataFrame({name: path}).join(rows.drop(name), how="cross", maintain_order="left")
        answers = np.column_stack([model.predict(grid), model.predict_interval(grid)])
        steps = np.diff(answers.reshape(len(path), -1), axis=0)
        assert steps.min() >= 0
        assert name == "heading" or steps.max() > 0


def test_words_without_an_order_cannot_be_monotone(testbed_runs):
    with pytest.raises(HotwashError, match="'jamming' holds words"):
        ThreatModel(monotone={"jamming": 1}).fit(testbed_runs, "losses")


@BOTH
def test_prior_weights_decide_between_twins_and_zero_silences_one(method):
    rng = np.random.default_rng(0)
    x = rng.random(60)
    twins = pl.DataFrame({"a": x, "b": x, "c": x, "y": np.sin(5 * x) + rng.normal(0, 0.05, 60)})
    for favoured, other in ("ab", "ba"):
        model = ThreatModel(method, weights={favoured: 3, "c": 0}).fit(twins, "y")
        sizes = model.explain(twins).select(pl.all().abs().mean()).row(0, named=True)
        assert sizes[favoured] > 2 * sizes[other]
        assert sizes["c"] == 0


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_the_targets_units_do_not_matter(scale):
    x, y = make_friedman1(40, 5, random_state=0)
    plain = ThreatModel().fit(x, y - 50).predict(x)
    assert ThreatModel().fit(x, (y - 50) * scale).predict(x) / scale == pytest.approx(
        plain, abs=0.2
    )


def test_one_mistyped_rating_does_not_spoil_the_model():
    frame, new = tracks.generate(), tracks.generate(1, 300)
    mistyped = frame.with_columns(frame["threat"].clone().scatter(3, 58.0))
    model = ThreatModel()
    assert "Check 58.0 in 'threat'" in " ".join(model.fit_report(mistyped, "threat").warnings)
    assert np.abs(model.predict(new) - new["threat"].to_numpy()).mean() < 0.04


def test_a_few_rows_with_a_far_higher_rating_are_learned():
    x = np.random.default_rng(0).random((150, 2))
    x[:, 0] = np.arange(150) < 6
    y = 0.05 * x[:, 1] + 0.9 * x[:, 0]
    assert ThreatModel().fit(x, y).predict(x[:6]).min() > 0.8


@pytest.mark.filterwarnings("error")
def test_a_column_that_differs_only_by_rounding_raises_no_warning():
    x = np.random.default_rng(0).random((40, 2))
    x[:, 1] = 1 + np.arange(40) % 4 * np.finfo(float).eps
    assert ThreatModel().fit(x, np.sin(3 * x[:, 0])).score(x, np.sin(3 * x[:, 0])) > 0.9
