"""Release 0.2.0 took each row of a log for a run, and its answers stay on those rows."""

import io
import json
import shutil
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

import hotwash
from hotwash.cli.main import main
from hotwash.serving.readiness import is_ready
from hotwash.store.backup import restore
from hotwash.store.database import Database
from tests.servers import eventually
from tests.stored.make_steps import log, seen
from tests.suite.processes import Services

FOLDER = Path(__file__).parent / "steps-0.2.0"
EXPECTED = json.loads((FOLDER / "seen.json").read_text())


def test_a_campaign_on_single_rows_opens_whole_and_goes_on(database_url, tmp_path):
    with closing(Database(database_url)) as db:
        restore(FOLDER / "backup.db", db)
    with closing(Services(tmp_path, database_url, f"filesystem://{tmp_path}/broker")) as services:
        services.start_all()
        eventually(lambda: is_ready(services.url))
        client = services.client()
        assert seen(client) == EXPECTED["campaign"]

        client.reopen_campaign("steps")
        run = client.next_run("steps")
        assert (run.values, run.series) == (log().row(run.row, named=True), [])
        report = client.report(client.wait(client.finish_campaign("steps").id))
        assert (report.scope.rows, report.by_experts) == (144, EXPECTED["campaign"]["labeled"])
        # The trial's number is now known for an id.
        assert report.scope.inputs == [name for name in EXPECTED["inputs"] if name != "trial"]
        explained = client.submit("classify", "log", {"target": "campaign:steps"})
        assert client.report(client.wait(explained.id)).scope.rows == 144


def test_an_answers_file_on_single_rows_carries_on(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    log().write_csv("log.csv")
    shutil.copy(FOLDER / "answers.jsonl", "log.csv.answers.jsonl")
    given = pl.read_ndjson(FOLDER / "answers.jsonl").select("row", "label")

    def label(*options):
        monkeypatch.setattr("sys.stdin", io.StringIO("1\n"))
        with pytest.raises(SystemExit):
            main(["label", "log.csv", "--json", *options])
        return capsys.readouterr()

    for answers in (13, 14):
        printed = label("--out", "out.csv")
        report, out = json.loads(printed.out), pl.read_csv("out.csv")
        assert "are about single rows, and so is this sitting" in printed.err
        assert (out.height, report["by_experts"]) == (144, answers)
        assert {"tick", "beds", "contact_rate"} < set(report["scope"]["inputs"])
        assert set(given.rows()) < set(out.filter(source="expert").select("row", "label").rows())
    assert "are about single rows; drop --per-run" in label("--per-run", "last").err


def test_a_model_that_read_settings_can_start_a_labeler_that_reads_results():
    earlier = hotwash.load(FOLDER / "steps.hw")
    assert len(set(earlier.predict(log()[:6]))) == 2
    model = hotwash.Labeler(log(), start_from=earlier).model
    assert [feature.name for feature in model.features] == ["cured", "ill"]
    assert len(model.examples) == EXPECTED["campaign"]["labeled"]
