import numpy as np
import polars as pl
import pytest

import hotwash
from hotwash.analyses.screening.model import Surrogate
from hotwash.analyses.screening.view import view
from hotwash.errors import DamagedModel, InvalidInput
from hotwash.reports.blocks import Grid, Lines

METHODS = pytest.mark.parametrize(
    "options",
    [{"folds": 2}, {"folds": 2, "method": "paper", "epochs": 30}],
    ids=["default", "paper"],
)


@pytest.fixture(scope="module")
def runs():
    """`delay` is blank where `c` is high, and `tiny` has a far smaller scale than `big`."""
    rng = np.random.default_rng(0)
    a, b, c, d, e, inert = rng.uniform(-1, 1, (6, 160))
    word = rng.choice(["red", "green", "blue"], 160)
    noise = rng.normal(0, 0.05, (3, 160))
    columns = {"a": a, "b": b, "c": c, "d": d, "e": e, "word": word}
    targets = {
        "big": 1e6 * (a + 2 * a * b + noise[0]),
        "tiny": 1e-6 * ((word == "green") + noise[1]),
        "delay": np.where(c > 0.3, np.nan, d + noise[2]),
        "verdict": np.where(e > 0, "satisfied", "unsatisfied"),
    }
    gappy = np.where(rng.random(160) < 0.2, np.nan, inert)
    return pl.DataFrame(columns | {"gappy": gappy} | targets).fill_nan(None)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return tmp_path_factory.mktemp("screening") / "surrogate.hw"


@pytest.fixture(scope="module")
def report(runs, saved):
    return hotwash.screen(runs, ["big", "tiny", "delay", "verdict"], folds=2, out=saved)


def test_each_target_gets_its_own_factors_whatever_its_scale_or_type(report):
    assert {t.name: {f.name for f in t.factors if f.selected} for t in report.targets} == {
        "big": {"a", "b"},
        "tiny": {"word"},
        "delay": {"d"},
        "verdict": {"e"},
        "delay is blank": {"c"},
    }
    importance = [factor.importance for factor in report.factors]
    assert importance == sorted(importance, reverse=True)
    assert report.factors[-1].name == "gappy"
    assert report.targets[3].word == "satisfied"


def test_a_selected_factor_has_its_share_curve_interaction_and_stability(report):
    factors = {factor.name: factor for factor in report.factors}
    a, b, word = (factors[name].effect for name in ("a", "b", "word"))
    # Var(a) is 1/3 and Var(2ab) is 4/9.
    assert (a.share, b.share) == pytest.approx((1, 4 / 7), abs=0.15)
    assert (a.interaction.factor, a.interaction.share) == ("b", pytest.approx(4 / 7, abs=0.15))
    assert word.curve.x == ["blue", "green", "red"]
    assert word.curve.y == pytest.approx([0, 1e-6, 0], abs=1e-7)
    assert word.interaction is None
    assert (factors["a"].stability, factors["gappy"].stability) == (1, 0)
    blocks = view(report)
    assert len(next(block for block in blocks if isinstance(block, Grid)).rows) == 7
    assert sum(isinstance(block, Lines) for block in blocks) == len(report.selected) + 1


def test_the_saved_surrogate_predicts_every_target(report, runs, saved):
    model = hotwash.load(saved)
    predicted = model.predict(runs.select(reversed(runs.columns)).drop("big"))
    assert np.corrcoef(predicted[:, 0], runs["big"])[0, 1] > 0.98
    assert np.mean((predicted[:, 3] > 0.5) == (runs["e"].to_numpy() > 0)) > 0.95
    assert 0 <= predicted[:, 3].min() <= predicted[:, 3].max() <= 1
    outputs = model.model_.outputs(np.zeros((1, 7)))
    assert list(outputs)[:2] + list(outputs)[-1:] == [
        "score",
        "prediction_big",
        "chance_blank_delay",
    ]


def test_a_surrogate_whose_arrays_do_not_fit_is_refused(report, saved):
    model = hotwash.load(saved).model_
    state = model.state()
    arrays = state.arrays
    name = next(name for name in arrays if name.endswith("columns"))
    for damaged in (arrays[name] + 99, np.append(arrays[name], 0)[None]):
        with pytest.raises(DamagedModel):
            Surrogate.restore(state._replace(arrays=arrays | {name: damaged}))


@METHODS
def test_a_testbeds_table_is_screened_by_its_factors_alone(testbed_runs, options, tmp_path):
    path = tmp_path / "surrogate.hw"
    report = hotwash.screen(testbed_runs, "losses", where="status = 'ok'", out=path, **options)
    assert set(report.selected) == {"range_km", "jamming"}
    assert (report.scope.rows, report.scope.scenarios) == (192, 40)
    assert report.never_varied == ["doctrine"]
    assert report.ablation.significant
    losses = next(iter(report.targets[0].training.values())).y
    assert 1.3 > losses[0] > 3 * losses[-1]
    assert np.corrcoef(hotwash.load(path).predict(testbed_runs), testbed_runs["losses"])[0, 1] > 0.9


@METHODS
def test_column_order_changes_nothing(testbed_runs, options):
    tables = testbed_runs, testbed_runs.select(reversed(testbed_runs.columns))
    one, other = (hotwash.screen(table, "verdict", **options) for table in tables)
    assert one.model_dump(exclude={"scope"}) == other.model_dump(exclude={"scope"})


@METHODS
def test_groups_pins_and_a_top_k_work_with_both_methods(testbed_runs, options):
    human = {"groups": {"losses": ["range_km"]}, "pinned": "decoys", "top_k": 1}
    report = hotwash.screen(testbed_runs, "losses", **human, **options)
    assert report.selected == ["range_km", "decoys"]
    assert [factor.name for factor in report.factors if factor.pinned] == ["decoys"]


@METHODS
def test_the_smallest_table_with_a_single_yes_gets_an_answer(options):
    runs = pl.DataFrame({"x": [1, 2, 3, 4, 5, 6, 7, None], "y": [True] + [False] * 7})
    assert hotwash.screen(runs, "y", **options).error.rrmse > 0.7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"targets": "loses"}, "did you mean 'losses'"),
        ({"targets": []}, "at least 1"),
        ({"targets": "jamming"}, "holds words"),
        ({"targets": "doctrine"}, "never varies"),
        ({"pinned": "doctrine"}, "not an input"),
        ({"groups": {"cost": ["decoys"]}}, "named after a target"),
        ({"where": "scenario = 1"}, "at least 8 rows"),
        ({"folds": 1}, "folds"),
    ],
)
def test_a_mistake_gets_one_sentence(testbed_runs, options, message):
    with pytest.raises(InvalidInput, match=message):
        hotwash.screen(testbed_runs, **{"targets": "losses"} | options)


@pytest.mark.gpu
@METHODS
def test_a_gpu_selects_the_same_factors(testbed_runs, options):
    report = hotwash.screen(testbed_runs, "losses", device="cuda", **options)
    assert (report.device, set(report.selected)) == ("cuda", {"range_km", "jamming"})
    assert report.gpu_steps == ["training the networks"]
