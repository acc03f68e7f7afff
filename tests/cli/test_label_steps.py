"""`hotwash label` and `hotwash predict` on a file with a row for each step."""

import io
import json
import re
from pathlib import Path

import polars as pl
import pytest

from hotwash.cli.main import main
from tests.step_logs import MANY_CURED, RESULTS, endings, outbreaks, verdict


@pytest.fixture
def hotwash(tmp_path, monkeypatch, capsys):
    """Runs a command on typed replies, with `log` as log.csv, and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(command, log, replies=""):
        log.write_csv("log.csv")
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{key}\n" for key in replies)))
        with pytest.raises(SystemExit):
            main(command.split())
        return capsys.readouterr()

    return run


def answers():
    lines = Path("log.csv.answers.jsonl").read_text().splitlines()
    return {entry["values"]["trial"]: entry["label"] for entry in map(json.loads, lines)}


def experts_labels():
    return dict(pl.read_csv("out.csv").filter(source="expert").select("trial", "label").rows())


def with_truth(log, ticks):
    """The verdict stands only on one early row of each trial."""
    truth = {run["trial"]: verdict(run) for run in endings(log).rows(named=True)}
    known = pl.col("trial").replace_strict(truth)
    return log.with_columns(truth=pl.when(pl.col("tick") == ticks).then(known))


def test_an_expert_sees_each_run_once_as_its_mean_with_a_line_for_each_result(hotwash):
    log = outbreaks(range(1, 13), units=3)
    shown = hotwash("label log.csv --out out.csv", log, "12" * 10).err
    trials = [int(trial) for trial in re.findall(r"^trial +(\d+)", shown, re.MULTILINE)]
    assert sorted(trials) == list(range(1, 13))
    cured = [float(value) for value in re.findall(r"^cured +([\d.]+) *$", shown, re.MULTILINE)]
    assert cured == pytest.approx([endings(log)["cured"][trial - 1] for trial in trials])
    lines = re.findall(r"^cured +([▁-█]{12}) 0 to", shown, re.MULTILINE)
    assert len(lines) == 12
    assert all(line[0] + line[-1] == "▁█" and list(line) == sorted(line) for line in lines)

    out = pl.read_csv("out.csv")
    assert "unit" not in out.columns
    assert out.select(RESULTS).to_numpy() == pytest.approx(endings(log).select(RESULTS).to_numpy())
    assert experts_labels() == answers()


def test_answers_stay_with_their_runs_when_steps_and_runs_are_added(hotwash):
    log = outbreaks(ticks=16)
    early = (pl.col("tick") < 12) & (pl.col("trial") <= 30)
    hotwash("label log.csv", log.filter(early), "121212")
    first = answers()
    grown = pl.concat([log.filter(early), log.filter(~early)])
    hotwash("label log.csv --out out.csv", grown, "2121")
    assert len(answers()) == 10
    assert first.items() < answers().items() == experts_labels().items()
    assert set(pl.read_csv("out.csv")["tick"]) == {15}
    assert "is no longer the run that was labeled" in hotwash("label log.csv", log).err


def test_a_later_sitting_takes_the_runs_as_the_earlier_one_did(hotwash):
    log = outbreaks()
    hotwash("label log.csv --per-run ill=max", log, "1212")
    hotwash("label log.csv --out out.csv", log)
    peaks = log.group_by("trial").agg(pl.col("ill").max()).sort("trial")
    assert pl.read_csv("out.csv").select("trial", "ill").equals(peaks)
    assert "are about runs; drop --per-run" in hotwash("label log.csv --per-run none", log).err


def test_a_second_batch_that_repeats_the_numbers_of_runs_is_not_merged_into_them(hotwash):
    runs = endings(outbreaks()).drop("tick")
    hotwash("label log.csv", runs, "1212")
    again = runs.with_columns(pl.col(RESULTS) + 1)
    report = json.loads(hotwash("label log.csv --json", pl.concat([runs, again])).out)
    assert (report["by_experts"], report["by_model"]) == (4, 76)


def test_a_saved_model_labels_the_runs_of_a_later_log(hotwash):
    command = "label log.csv --oracle truth --budget 25 --save-model m.hw --json"
    report = json.loads(hotwash(command, with_truth(outbreaks(units=2), 3)).out)
    assert (report["by_experts"], report["by_model"]) == (25, 15)
    assert report["oracle_accuracy"] > 0.85

    later = outbreaks(range(41, 71), units=2)
    ends = endings(later)
    printed = hotwash("predict m.hw log.csv", later.sample(fraction=1, shuffle=True, seed=0))
    predicted = pl.read_csv(printed.out.encode()).sort("trial")
    assert "the 720 rows are read as 30 runs" in printed.err
    clear = (ends["cured"] - MANY_CURED).abs() > 5
    truth = [verdict(run) for run in ends.filter(clear).rows(named=True)]
    assert predicted.filter(clear)["prediction"].to_list() == truth

    for same, runs in ((ends, 30), (ends.select(RESULTS), 30), (later.filter(trial=41), 1)):
        out = pl.read_csv(hotwash("predict m.hw log.csv", same).out.encode())
        assert out["confidence"].to_list() == pytest.approx(
            predicted["confidence"][:runs].to_list()
        )
    assert (
        json.loads(hotwash("evaluate m.hw log.csv --json", with_truth(later, 0)).out)["rows"] == 30
    )
    unordered = hotwash("predict m.hw log.csv", later.drop("tick")).err
    assert "Give rows that differ in 'trial', 'tick' and 'unit'" in unordered
