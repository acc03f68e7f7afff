import io
import json

import polars as pl
import pytest

from hotwash import RuleClassifier, ThreatModel
from hotwash.api.files import read_model
from hotwash.cli.main import main
from hotwash.demo import tracks, units


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("predict")
    ThreatModel().fit(tracks.generate(), "threat").save(folder / "threat.hw")
    RuleClassifier().fit(units.generate(), "level").save(folder / "rules.hw")
    tracks.generate(1, 200).write_csv(folder / "tracks.csv")
    units.generate(1).write_csv(folder / "units.csv")
    return folder


@pytest.fixture
def hotwash(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)

    def run(command):
        with pytest.raises(SystemExit) as stop:
            main(command.split())
        return stop.value.code or 0, *capsys.readouterr()

    return run


def test_predict_writes_csv_alone_and_says_what_is_out_of_range(hotwash):
    status, out, err = hotwash("predict threat.hw tracks.csv")
    scored = pl.read_csv(io.StringIO(out))
    assert status == 0
    assert scored.columns == [*tracks.generate().columns, "prediction", "low", "high"]
    assert (scored["prediction"] - scored["threat"]).abs().mean() < 0.02
    assert "'distance' is outside the training range" in err


def with_infinity(file, name):
    """A copy of the file, with `inf` in the second row of one column."""
    frame = pl.read_csv(file)
    frame.with_columns(frame[name].cast(pl.Float64).scatter(1, float("inf"))).write_csv("inf.csv")


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_an_infinite_input_is_refused_unless_it_is_said_to_be_missing(hotwash, command):
    with_infinity("tracks.csv", "distance")
    status, _, err = hotwash(f"{command} threat.hw inf.csv")
    assert status == 2
    assert "line 3, column 'distance': inf is infinite" in err.replace("'inf'", "inf")
    assert hotwash(f"{command} threat.hw inf.csv --missing inf")[0] == 0


def test_an_infinite_result_is_no_input_and_is_read_as_blank(hotwash):
    with_infinity("tracks.csv", "threat")
    status, out, err = hotwash("evaluate threat.hw inf.csv --json")
    assert (status, json.loads(out)["rows_without_target"]) == (0, 1)
    assert "Read infinite values as blanks: 1 in 'threat'." in err
    assert pl.read_csv(io.StringIO(hotwash("predict threat.hw inf.csv")[1])).height == 200


def test_rules_are_not_measured_on_an_infinite_input(hotwash):
    name = next(f.name for f in read_model("rules.hw").features if f.type == "number")
    with_infinity("units.csv", name)
    status, _, err = hotwash("rules rules.hw --table inf.csv")
    assert (status, "is infinite" in err) == (2, True)


def test_predict_gives_labels_and_can_write_a_file(hotwash):
    assert hotwash("predict rules.hw units.csv --out labeled.parquet")[:2] == (0, "")
    labeled = pl.read_parquet("labeled.parquet")
    assert (labeled["prediction"] == labeled["level"]).mean() > 0.9


def test_evaluate_measures_scores_and_labels(hotwash):
    found = json.loads(hotwash("evaluate threat.hw tracks.csv --json")[1])
    assert (found["rows"], found["r2"] > 0.95, found["coverage"] > 0.8) == (200, True, True)
    assert "Interval coverage" in hotwash("evaluate threat.hw tracks.csv")[1]
    assert "Recall" in hotwash("evaluate rules.hw units.csv")[1]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("predict threat.hw units.csv", "no column 'type'"),
        ("predict tracks.csv threat.hw", "'tracks.csv' is not a usable Hotwash model"),
        ("predict threat.hw threat.hw", "threat.hw is not a readable workbook or other table"),
        ("evaluate air tracks.csv", "hotwash models download air FILE"),
        ("train tracks --target threat", "use --dataset tracks"),
        ("label tracks", "use --dataset tracks"),
        ("predict threat.hw tracks.csv --out threat.hw", "would replace the input"),
        ("evaluate threat.hw tracks.csv --target type", "holds words"),
        ("evaluate threat.hw tracks.csv --target rating", "no column 'rating'"),
    ],
)
def test_mistakes_exit_2_with_a_sentence(hotwash, command, message):
    status, out, err = hotwash(command)
    assert (status, out) == (2, "")
    assert message in err


def test_a_path_from_the_home_folder_cannot_replace_the_input(hotwash, folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder))
    status, _, err = hotwash("predict threat.hw ~/tracks.csv --out tracks.csv")
    assert (status, "would replace the input" in err) == (2, True)
