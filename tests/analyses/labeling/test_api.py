import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hotwash
from hotwash import HotwashError, Labeler


def pool(rows=600, seed=0):
    return pl.from_numpy(np.random.default_rng(seed).normal(size=(rows, 5)), list("abcde"))


def verdicts(runs):
    return np.where((runs["a"] + runs["b"]).to_numpy() > 0, "good", "bad")


def play(labeler, truth, labels):
    for _ in range(labels // 2):
        rows = labeler.ask(2)
        labeler.tell(rows, truth[rows])
    return labeler


def accuracy(labeler, judge=verdicts):
    later = pool(1000, seed=1)
    return np.mean(labeler.predict(later) == judge(later))


@pytest.fixture(scope="module")
def taught():
    return play(Labeler(pool()), verdicts(pool()), 60)


def test_the_default_needs_under_half_the_labels_of_the_paper():
    default, paper = (
        accuracy(play(Labeler(pool(), method), verdicts(pool()), labels))
        for method, labels in [("default", 40), ("paper", 100)]
    )
    assert default > paper > 0.8


@given(
    method=st.sampled_from(["default", "paper", "al", "altt"]),
    values=st.lists(st.tuples(st.none() | st.integers(0, 3), st.sampled_from("pqr")), max_size=20),
    count=st.integers(1, 7),
)
def test_each_distinct_run_is_asked_exactly_once(method, values, count):
    values = [(0, "p"), (1, "q"), *values]
    labeler = Labeler(pl.DataFrame(values, ["x", "word"], orient="row"), method)
    asked = []
    while rows := labeler.ask(count):
        assert len(rows) == min(count, len(set(values)) - len(asked))
        asked += [values[row] for row in rows]
        labeler.tell(rows, [row % 3 for row in rows])
    assert sorted(asked, key=str) == sorted(set(values), key=str)


def test_excluded_rows_wait_and_forgotten_ones_return():
    labeler = Labeler(pool(12))
    labeler.tell(range(9), [0, 1, 0] * 3)
    labeler.forget([4])
    assert sorted(labeler.ask(9, exclude=[10])) == [4, 9, 11]


def test_a_large_batch_comes_whole_from_a_large_pool():
    runs = pool(6000)
    labeler = play(Labeler(runs), verdicts(runs), 12)
    assert len(set(labeler.ask(2500)) - set(labeler.labels)) == 2500


def test_the_model_depends_only_on_the_labels(taught, tmp_path):
    rebuilt = Labeler(pool())
    rebuilt.tell(list(taught.labels)[::-1], list(taught.labels.values())[::-1])
    taught.save(tmp_path / "one.hw")
    rebuilt.save(tmp_path / "other.hw")
    assert (tmp_path / "one.hw").read_bytes() == (tmp_path / "other.hw").read_bytes()
    assert (hotwash.load(tmp_path / "one.hw").predict(pool()) == taught.predict(pool())).all()


@pytest.mark.parametrize("classes", [[False, True], [7, 3, 5], ["low", 2.5]])
def test_predictions_are_the_values_that_were_told(classes):
    runs = pool(200).to_numpy()
    codes = np.digitize(runs[:, 0], [-0.4, 0.4][: len(classes) - 1])
    truth = np.array(classes, dtype=object)[codes]
    labels = play(Labeler(runs), truth, 40).predict(runs).tolist()
    assert {(type(label), label) for label in labels} == {(type(c), c) for c in classes}
    assert np.mean(np.array(labels, dtype=object) == truth) > 0.95


@pytest.mark.parametrize("others", [["usual"], ["left", "right"]])
def test_a_class_of_two_percent_is_found_and_learned(others):
    def judge(runs):
        usual = np.array(others)[(runs["a"] > 0).to_numpy() * (len(others) - 1)]
        return np.where((runs["c"] > 2.05).to_numpy(), "rare", usual)

    runs = pool(1200)
    later = pool(3000, seed=1)
    labeler = play(Labeler(runs, classes=[*others, "rare"]), judge(runs), 120)
    assert np.mean(labeler.predict(later)[judge(later) == "rare"] == "rare") > 0.75


def test_it_settles_once_labels_stop_helping_and_not_while_they_help():
    def hard(runs):
        return (np.sin(2 * runs["a"]) * runs["b"] + runs["c"] * runs["d"] > 0).to_numpy()

    assert not play(Labeler(pool()), verdicts(pool()), 20).settled()
    assert play(Labeler(pool()), verdicts(pool()), 120).settled()
    assert not play(Labeler(pool()), hard(pool()), 80).settled()


def test_an_earlier_model_gives_a_head_start(taught, tmp_path):
    taught.save(tmp_path / "earlier.hw")
    runs = pool(seed=2).with_columns(new=pl.col("e") > 0).select("new", "e", "d", "c", "b", "a")
    seeded = play(Labeler(runs, start_from=tmp_path / "earlier.hw"), verdicts(runs), 4)
    assert np.mean(seeded.predict(runs) == verdicts(runs)) > 0.95


def test_new_criteria_overrule_an_earlier_model(taught):
    def stricter(runs):
        return np.where((runs["a"] + runs["b"]).to_numpy() > 1, "good", "bad")

    runs = pool(seed=2)
    seeded = play(Labeler(runs, start_from=taught), stricter(runs), 60)
    assert accuracy(taught, stricter) < 0.8
    assert accuracy(seeded, stricter) > 0.93


def test_an_earlier_models_words_are_matched_by_spelling():
    earlier = Labeler(pl.DataFrame({"kind": list("bcd"), "x": [0.5, 0.6, 0.7]}))
    earlier.tell(range(3), ["no", "yes", "no"])
    seeded = Labeler(pl.DataFrame({"kind": list("aBC"), "x": [0.4, 0.5, 0.6]}), start_from=earlier)
    assert seeded.model.examples[:, 0].tolist() == [1, 2, -1]


def test_words_that_look_like_numbers_in_a_small_batch_stay_words(tmp_path):
    runs = pl.DataFrame(
        {"unit": ["007", "7", "A1", "B2"] * 3, "ok": [True, False, False, False] * 3}
    )
    (tmp_path / "later.csv").write_text("unit\n007\n7\n")
    assert Labeler(runs, target="ok").predict(tmp_path / "later.csv").tolist() == [True, False]


def test_an_audit_measures_the_frozen_model_and_then_teaches_it():
    runs = pool()
    truth = verdicts(pool())
    labeler = play(Labeler(runs), truth, 10)
    before = set(labeler.labels)
    guesses = labeler.predict(runs)
    found = labeler.audit(truth.__getitem__, size=150)
    drawn = list(set(labeler.labels) - before)
    assert found.accuracy.runs == len(drawn) == 150
    assert found.accuracy.value == pytest.approx(np.mean(guesses[drawn] == truth[drawn]))
    assert labeler.audit(truth.__getitem__, size=10).level > found.level
    result = labeler.finish()
    assert result.report.audit.number == 2
    assert result.table.columns == [*"abcde", "row", "label", "confidence", "source"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda labeler: labeler.predict(pool()), "No run has a label"),
        (lambda labeler: labeler.tell([0, 600], ["a", "b"]), "Row 600"),
        (lambda labeler: labeler.tell([-1], ["a"]), "Row -1"),
        (lambda labeler: labeler.tell([0.5], ["a"]), "whole numbers"),
        (lambda labeler: labeler.tell(0, ["a"]), "list of whole numbers"),
        (lambda labeler: labeler.tell([0, 1], "ab"), "as a list"),
        (lambda labeler: labeler.tell([0, 1], ["a"]), "2 rows and 1 labels"),
        (lambda labeler: labeler.tell([0, 1], ["a", None]), "not None"),
        (lambda labeler: labeler.tell([0], [np.nan]), "not nan"),
        (lambda labeler: labeler.tell([0], ["c"]), "not one of 'a' and 'b'"),
        (lambda labeler: labeler.ask(-1), "whole number"),
        (lambda labeler: labeler.finish(by="z"), "no column 'z'"),
        (lambda labeler: Labeler(pool(), method="best"), "'method'"),
        (lambda labeler: Labeler(pool(), classes=["a"]), "different classes"),
    ],
)
def test_a_mistake_says_what_to_fix_and_records_nothing(call, message):
    labeler = Labeler(pool(), classes=["a", "b"])
    with pytest.raises(HotwashError, match=message):
        call(labeler)
    assert not labeler.labels


def test_an_audit_that_breaks_off_keeps_the_answers_given():
    labeler = play(Labeler(pool()), verdicts(pool()), 12)
    truth = verdicts(pool())
    with pytest.raises(HotwashError, match="is a function"):
        labeler.audit(truth)
    with pytest.raises(HotwashError, match="A label is"):
        labeler.audit(lambda row: truth[row] if len(labeler.labels) < 19 else "")
    assert len(labeler.labels) == 19
    assert labeler.audit(truth.__getitem__, size=5).number == 2


def test_a_column_that_came_with_the_labels_is_no_input():
    truth = pl.Series(verdicts(pool()))
    judged = pl.int_range(600) < 60
    runs = pool().with_columns(
        verdict=pl.when(judged).then(truth),
        score=pl.when(judged).then((truth == "good").cast(int) * 5 + 1),
        seldom=pl.when(pl.int_range(600) < 3).then("a"),
    )
    result = Labeler(runs, target="verdict").finish()
    assert result.report.scope.inputs == [*"abcde", "seldom"]
    assert (result.table["label"] == truth).mean() > 0.9
