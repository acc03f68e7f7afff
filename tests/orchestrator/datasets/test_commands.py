import json
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from hotwash import Client
from hotwash.cli.main import main


@pytest.fixture
def database_url(tmp_path):
    return f"sqlite:///{tmp_path}/hotwash.db"


@pytest.fixture
def hotwash(api, tmp_path, monkeypatch, capsys):
    """Runs a command against the orchestrator in this process, and returns status and output."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOTWASH_TOKEN", "unused")
    http = SimpleNamespace(request=api.request, close=lambda: None)
    monkeypatch.setattr("httpx.Client", lambda **_: http)

    def run(command):
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(command))
        return stop.value.code, "".join(capsys.readouterr())

    return run


def test_a_file_is_described_pushed_corrected_and_downloaded(hotwash):
    Path("runs.csv").write_text("run;x;note\n1;1,5;=A1\n2;-999;ok\n")
    described = json.loads(hotwash("describe runs.csv --missing=-999 --json")[1])
    x = described["columns"][1]
    assert (described["rows"], described["encoding"]) == (2, "utf-8")
    assert (x["type"], x["missing"], x["min"], x["mean"], x["max"]) == ("number", 1, 1.5, 1.5, 1.5)

    push = "push runs.csv --dataset d --key run --missing=-999"
    assert "added 2 runs" in hotwash(push)[1]
    assert "added 0 runs" in hotwash(push)[1]
    assert json.loads(hotwash("describe --dataset d --json")[1])["columns"][1] == x
    assert "x (km)" in hotwash("datasets declare d --unit x=km --role 'n*=ignore'")[1]
    assert "(km)" not in hotwash("datasets declare d --unit x=")[1]
    assert "d has 1" in hotwash("datasets withdraw d --row 1")[1]
    assert json.loads(hotwash("datasets batches d --json")[1])[1]["rows_withdrawn"] == 1
    assert hotwash("datasets download d out.csv")[0] == 0
    assert Path("out.csv").read_text() == "run,x,note\n1,1.5,'=A1\n"
    assert "Withdrawn" in hotwash("datasets")[1]
    assert hotwash("datasets delete d --yes")[0] == 0
    assert json.loads(hotwash("datasets --json")[1]) == []


def test_a_refused_push_names_its_file_and_exits_2(hotwash):
    Path("bad.csv").write_text("x,y\n1,fast\n")
    status, output = hotwash("push bad.csv --dataset d --type y=number")
    assert (status, output[:28]) == (2, "bad.csv, line 2, column 'y':")


def test_a_push_says_which_infinite_values_it_stored_as_blanks(hotwash):
    Path("ratios.csv").write_text("x,y\n1,inf\n2,0.5\n")
    status, output = hotwash("push ratios.csv --dataset d")
    assert (status, output.splitlines()[-1]) == (0, "Read infinite values as blanks: 1 in 'y'.")
    assert Client().runs("d").rows() == [(1, None), (2, 0.5)]


def test_a_refused_first_push_with_a_key_leaves_no_dataset(hotwash):
    Path("steps.csv").write_text("RunId,Step\n0,0\n0,1\n")
    status, output = hotwash("push steps.csv --dataset d --key RunId")
    assert (status, "add that column to the key" in output) == (2, True)
    assert json.loads(hotwash("datasets --json")[1]) == []


def test_steps_are_pushed_under_a_key_of_several_columns(hotwash):
    Path("steps.csv").write_text("[step],who,[run number]\n0,a,1\n1,a,1\n")
    push = "push steps.csv --dataset d --key '[run number]' --key '[step]' --role '[step]=step'"
    assert "added 2 runs" in hotwash(push)[1]
    assert "added 0 runs" in hotwash(push)[1]
    assert "[run number], [step]" in hotwash("datasets")[1]

    declared = json.loads(hotwash("datasets declare d --role who=entity --json")[1])
    assert declared["key"] == ["[run number]", "[step]"]
    assert [column["role"] for column in declared["columns"][:2]] == ["step", "entity"]
    assert json.loads(hotwash("datasets declare d --key '' --json")[1])["key"] is None


def test_the_client_takes_and_gives_a_key_as_a_name_or_a_list(hotwash):
    client = Client()
    assert client.declare("d", key="run_id").key == "run_id"
    client.push("d", {"run_id": 1, "t": 0}, key="run_id")
    client.push("d", {"run_id": 1, "t": 1}, key=("run_id", "t"), roles={"t": "step"})
    assert client.datasets()[0].key == ["run_id", "t"]
    assert client.dataset("d").columns[1].role == "step"
    assert client.declare("d", key=["t"]).key == "t"
    assert client.declare("d", key=None).key is None


def test_the_client_pushes_dicts_and_dataframes(hotwash):
    client = Client()
    assert client.declare("d").rows == 0
    assert client.runs("d").is_empty()
    client.push("d", [{"x": np.float32(1.5), "radar": {"range": np.int64(9)}}])
    client.push("d", {"x": float("nan"), "radar": {"range": 8}})
    client.push("d", pd.DataFrame({"x": [2.5]}))
    for runs in ([{"x": float("inf")}], pd.DataFrame({"x": [-np.inf]})):
        assert client.push("d", runs).notes == ["Read infinite values as blanks: 1 in 'x'."]
    assert client.runs("d").rows() == [(1.5, 9), (None, 8), (2.5, None), *[(None, None)] * 2]


def test_sending_a_file_imports_no_polars():
    script = "import sys, hotwash.cli.push; print('polars' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"False"
