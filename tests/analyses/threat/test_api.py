import numpy as np
import polars as pl
import pytest
from sklearn.metrics import r2_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import hotwash
from hotwash import HotwashError, ThreatModel
from hotwash.demo import tracks

TRACKS = tracks.generate()
INPUTS = TRACKS.drop("threat")


@pytest.fixture(scope="module")
def model():
    return ThreatModel().fit(INPUTS, TRACKS["threat"])


@parametrize_with_checks([ThreatModel()])
def test_scikit_learns_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check(estimator)


def test_every_form_of_a_table_gets_the_same_scores(model, tmp_path):
    TRACKS.write_csv(tmp_path / "tracks.csv")
    shouted = INPUTS.with_columns(" " + pl.col("height").str.to_uppercase())
    forms = [tmp_path / "tracks.csv", TRACKS.to_pandas(), INPUTS.to_numpy(), INPUTS.to_dicts()]
    joined = INPUTS.with_columns(pl.col("height").str.replace("very low", "VeryLow"))
    for form in [*forms, shouted, joined, TRACKS.select(reversed(TRACKS.columns))]:
        assert np.array_equal(model.predict(form), model.predict(INPUTS))


def test_the_target_may_be_a_name_a_series_or_an_array(model):
    pandas = TRACKS.to_pandas()
    for X, y in [(TRACKS, "threat"), (pandas, pandas["threat"]), (INPUTS, [*TRACKS["threat"]])]:
        assert np.array_equal(ThreatModel().fit(X, y).predict(INPUTS), model.predict(INPUTS))


@pytest.mark.parametrize(
    "words", [["yes", "no", "maybe"], ["007", "7", "x"], ["yes", "no"], ["NA", "EU", "SA"]]
)
def test_a_word_alone_reads_as_it_did_in_training(tmp_path, words):
    frame = pl.DataFrame({"word": words * 8, "y": [*range(len(words))] * 8})
    frame.write_csv(tmp_path / "all.csv")
    model = ThreatModel().fit(tmp_path / "all.csv", "y")
    for value, word in enumerate(words):
        frame.slice(value, 1).write_csv(tmp_path / "one.csv")
        for source in (tmp_path / "one.csv", {"word": word}):
            assert model.predict(source) == pytest.approx([value], abs=0.05)


@pytest.mark.parametrize(("words", "mark"), [(["NA", "EU"], "N/A"), (["Asia", "EU"], "NA")])
def test_a_mark_that_is_none_of_the_models_words_is_a_blank_in_any_batch(words, mark):
    model = ThreatModel().fit(pl.DataFrame({"region": words * 8}), [0, 1] * 8)
    marked, blank = (model.predict([{"region": x}, {"region": "EU"}]) for x in (mark, None))
    assert np.array_equal(marked, blank)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, object])
def test_infinity_in_a_bare_array_is_refused(dtype):
    x = np.random.default_rng(0).random((20, 2))
    fitted, bad = ThreatModel().fit(x, x.sum(axis=1)), x.astype(dtype)
    bad[3, 1] = -np.inf
    for call in (fitted.predict, lambda rows: ThreatModel().fit(rows, x[:, 0])):
        with pytest.raises(HotwashError, match="'x1' holds infinity in row 3"):
            call(bad)


def test_an_infinite_input_in_a_table_is_not_scored(model):
    row = TRACKS.row(0, named=True) | {"distance": np.inf}
    for rows in (row, pl.DataFrame([row]), pl.DataFrame([row]).to_pandas()):
        with pytest.raises(HotwashError, match="'distance': inf is infinite"):
            model.predict(rows)


def test_an_infinite_target_in_a_dataframe_is_fitted_as_a_blank_and_reported():
    x = pl.DataFrame({"x": np.linspace(0, 1, 30)})
    y, blank = (pl.Series("ratio", [first, *x["x"][1:]]) for first in (np.inf, None))
    expected = ThreatModel().fit(x.with_columns(blank), "ratio").predict(x)
    for arguments in ((x.with_columns(y), "ratio"), (x, y)):
        fitted = ThreatModel()
        notes = fitted.fit_report(*arguments).scope.notes
        assert "Read infinite values as blanks: 1 in 'ratio'." in notes
        assert np.array_equal(fitted.predict(x), expected)
    with pytest.raises(HotwashError, match="holds infinity in row 0"):
        ThreatModel().fit(x, y.to_numpy())


def test_score_takes_a_columns_name_and_leaves_out_its_blanks(model):
    gappy = TRACKS.with_columns(TRACKS["threat"].clone().scatter(0, None))
    weights = np.arange(75.0)
    expected = r2_score(TRACKS[1:, "threat"], model.predict(INPUTS[1:]), sample_weight=weights[1:])
    assert model.score(gappy, "threat", weights) == expected


def test_a_null_widens_its_own_interval(model):
    whole = model.predict_interval(tracks.EXAMPLE)
    for name in INPUTS.drop("id").columns:
        both = model.predict_interval([tracks.EXAMPLE, tracks.EXAMPLE | {name: None}])
        assert np.array_equal(both[:1], whole)
        assert np.ptp(both[1]) > np.ptp(whole)


def test_explanations_name_the_attributes_and_add_up(model):
    shares = model.explain(TRACKS)
    assert shares.columns == [*INPUTS.drop("id").columns, "base"]
    assert shares.sum_horizontal().to_numpy() == pytest.approx(model.predict(TRACKS))


def test_a_saved_model_loads_as_it_was(model, tmp_path):
    model.save(tmp_path / "threat.hw")
    loaded = hotwash.load(tmp_path / "threat.hw")
    assert np.array_equal(loaded.predict_interval(TRACKS, 0.8), model.predict_interval(TRACKS, 0.8))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda m: m.predict(tracks.EXAMPLE | {"type": "blimp"}),
            "'type' has the unknown word 'blimp'",
        ),
        (lambda m: m.predict(tracks.EXAMPLE | {"speed": "fast"}), "'speed'.*'fast'"),
        (lambda m: m.predict(INPUTS.drop("speed")), "no column 'speed'"),
        (lambda m: m.predict(np.zeros((2, 3))), "X has 3 features"),
        (lambda m: m.predict_interval(INPUTS, 90), "between 0.5 and 0.99"),
        (lambda m: m.predict_interval(INPUTS, "90%"), "between 0.5 and 0.99"),
        (lambda m: m.score(TRACKS, "thread"), "did you mean 'threat'"),
        (lambda m: m.calibrate(TRACKS, "threat"), "has its intervals already"),
        (lambda m: ThreatModel().predict(INPUTS), "not fitted"),
        (lambda m: ThreatModel().fit(INPUTS, [1, 2]), "75 rows and y has 2"),
        (lambda m: ThreatModel("best").fit(TRACKS, "threat"), "'method'"),
    ],
)
def test_mistakes_get_a_sentence(model, call, message):
    with pytest.raises(HotwashError, match=message):
        call(model)
