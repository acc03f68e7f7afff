import io
import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from hotwash.cli.main import main

JOURNAL = Path("runs.csv.answers.jsonl")


@pytest.fixture
def label(tmp_path, monkeypatch, capsys):
    """Runs `hotwash label runs.csv` on typed replies, and returns any report, and stderr."""
    monkeypatch.chdir(tmp_path)
    x, y = np.random.default_rng(0).normal(size=(2, 400)).round(3)
    truth = np.where(x + y > 0, "good", "bad")
    pl.DataFrame({"x": x, "y": y, "plan": ["A", "B"] * 200, "label": truth}).write_csv("runs.csv")

    def run(options="", replies=""):
        monkeypatch.setattr(
            "sys.stdin", io.StringIO(replies.replace(" ", "\n") + "\n" * bool(replies))
        )
        with pytest.raises(SystemExit) as stop:
            main(["label", "runs.csv", "--json", *options.split()])
        printed = capsys.readouterr()
        assert stop.value.code in (0, 2)
        return None if stop.value.code else json.loads(printed.out), printed.err

    return run


def entries():
    return [json.loads(line) for line in JOURNAL.read_text().splitlines()]


def test_an_oracle_replays_a_column_that_the_model_never_reads(label):
    report, _ = label("--oracle label --budget 31 --by plan --out out.csv --html out.html")
    out = pl.read_csv("out.csv")
    assert out.columns == ["x", "y", "plan", "label_input", "row", "label", "confidence", "source"]
    assert report["scope"]["inputs"] == ["x", "y", "plan"]
    assert report["by_experts"] == (out["source"] == "expert").sum() == 31
    made = out.filter(source="model")
    assert 0.95 < report["oracle_accuracy"] == (made["label"] == made["label_input"]).mean()
    assert "Shares by plan" in Path("out.html").read_text()
    assert not JOURNAL.exists()


def test_without_a_budget_an_oracle_stops_when_labels_stop_helping(label):
    assert 60 <= label("--oracle label")[0]["by_experts"] <= 120


def test_a_target_accuracy_stops_only_on_an_audit_that_confirms_it(label):
    audit = label("--oracle label --accuracy 0.9")[0]["audit"]
    assert audit["accuracy"]["low"] >= 0.9
    report, _ = label("--oracle label --accuracy 0.99 --audit 20 --budget 150")
    assert report["audit"]["number"] > 1
    assert report["by_experts"] == 150 + 20 * report["audit"]["number"]


def test_an_audit_is_as_large_as_the_target_accuracy_needs(label):
    label("--accuracy 0.97", "1 2 a")
    assert len(entries()[2]["rows"]) == 398  # every run that is left


def test_undoing_an_answer_that_the_filter_now_hides_goes_on_to_another_run(label):
    label("", "1 2")
    hidden = entries()[1]["values"]["x"]
    assert label(f"--where x!={hidden}", "u 2")[0]["by_experts"] == 2


def test_a_sitting_resumes_and_counts_earlier_answers_toward_the_budget(label):
    assert label("--budget 5", "1 2 Satisfied")[0]["by_experts"] == 3
    assert label("--budget 5", "2 1 1 1")[0]["by_experts"] == 5
    assert len({entry["row"] for entry in entries()}) == 5


def test_undo_shows_the_run_again_and_unsure_never_does(label):
    label("--out out.csv", "u 1 u 2#close ? nonsense")
    label("", "1")
    first, undo, second, unsure, later = entries()
    assert first["row"] == undo["row"] == second["row"]
    assert (second["label"], second["note"]) == ("unsatisfied", "close")
    assert later["row"] != unsure["row"]
    by_expert = pl.read_csv("out.csv").filter(source="expert")
    assert by_expert.select("row", "label").rows() == [(first["row"], "unsatisfied")]


def test_an_audit_survives_a_break_and_then_cannot_be_undone(label):
    assert label("--audit 4", "1 2 a 1 ?")[0]["audit"] is None
    report, said = label("--audit 4", "1 2 u q")
    assert (report["audit"]["accuracy"]["runs"], report["audit"]["unsure"]) == (4, 1)
    assert "nothing to undo" in said
    assert [entry["row"] for entry in entries()[3:]] == entries()[2]["rows"]


def test_an_audit_begun_by_a_slip_can_be_taken_back(label):
    label("", "1 2 a u")
    audit = label("--audit 2", "1 a 1 2 q")[0]["audit"]
    assert (audit["number"], audit["accuracy"]["runs"]) == (1, 2)


def test_a_doubted_label_comes_back_for_a_second_look(label):
    runs = pl.read_csv("runs.csv").sort(pl.col("x") + pl.col("y"))
    runs[0, "label"] = "good"
    runs.write_csv("runs.csv")
    assert label("--target label")[0]["doubts"][0]["row"] == 0
    runs.vstack(runs[-1].with_columns(x=9.0, label=None)).write_csv("runs.csv")
    assert 0 not in [doubt["row"] for doubt in label("--target label", "d bad q")[0]["doubts"]]


def test_the_report_names_a_class_that_no_run_has_been_given(label):
    report, _ = label("--class won --class drawn --class lost", "1 3")
    assert "No run is labeled 'drawn'" in report["warnings"][0]


def test_numbered_classes_are_typed_as_themselves(label):
    label("--class 0 --class 1", "1 0")
    assert [entry["label"] for entry in entries()] == ["1", "0"]


def test_ctrl_c_ends_a_sitting_that_waits_at_the_prompt(label):
    command = [sys.executable, "-m", "hotwash", "label", "runs.csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as sitting:
        next(line for line in sitting.stderr if b"quit" in line)
        with pytest.raises(subprocess.TimeoutExpired):
            sitting.wait(1)
        sitting.send_signal(signal.SIGINT)
        assert sitting.wait(30) == 130


def test_a_line_that_a_crash_cut_short_loses_no_other_answer(label):
    label("", "1 2")
    JOURNAL.write_text(JOURNAL.read_text() + '{"kind":"answer","at":"20')
    assert label("", "1")[0]["by_experts"] == len(entries()) == 3


def test_appended_runs_join_but_reordered_ones_are_refused(label):
    label("", "1 2")
    runs = pl.read_csv("runs.csv")
    pl.concat([runs, runs.with_columns(pl.col("x") + 1)]).write_csv("runs.csv")
    assert label()[0]["by_model"] == 798
    runs.reverse().write_csv("runs.csv")
    assert "no longer the run" in label("", "1")[1]
    assert len(entries()) == 2


def test_a_saved_model_starts_another_file(label):
    label("--oracle label --budget 40 --save-model earlier.hw")
    assert label("--oracle label --budget 2 --start-from earlier.hw")[0]["oracle_accuracy"] > 0.95


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--oracle lable", "did you mean 'label'"),
        ("--oracle x", "a few classes"),
        ("--by plam", "did you mean 'plan'"),
        ("--budget -1", "'budget'"),
        ("--class only", "name each with --class"),
        ("--out runs.csv", "replace the input"),
        ("--out runs.csv.answers.jsonl", "the same file"),
        ("--out labeled.xlsx", "end the name in .csv"),
        ("--model air", "--save-model"),
        ("--dataset air", "either a FILE"),
    ],
)
def test_a_mistake_is_refused_before_the_first_question(label, options, message):
    report, said = label(options, "1 2")
    assert report is None
    assert message in said
    assert not JOURNAL.exists()
