import json
from types import SimpleNamespace

import httpx
import polars as pl
import pytest
from fastapi.testclient import TestClient

from hotwash.cli.main import main
from hotwash.client import Client, connection

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture
def campaigns(suite, runs, monkeypatch, capsys):
    """Runs `hotwash campaigns` on the orchestrator in this process, and returns what it prints."""

    def in_process(headers, **_):
        return TestClient(suite.api.app, headers=headers)

    def work_then_wait(client, job_id, **_):
        suite.run(job_id, "gpu")
        return client.job(job_id)

    monkeypatch.setattr(
        connection, "httpx", SimpleNamespace(**vars(httpx) | {"Client": in_process})
    )
    monkeypatch.setattr(Client, "wait", work_then_wait)
    monkeypatch.setenv("HOTWASH_URL", "http://127.0.0.1")
    monkeypatch.setenv("HOTWASH_TOKEN", suite.api.headers["Authorization"].split()[1])
    monkeypatch.setenv("COLUMNS", "200")
    suite.push(runs())

    def run(*arguments, status=0, command="campaigns"):
        with pytest.raises(SystemExit) as ended:
            main([command, *map(str, arguments)])
        printed = capsys.readouterr()
        assert ended.value.code == status, printed.err
        return printed.err if status else printed.out

    return run


def label_all(suite):
    with Client() as client:
        while (run := client.next_run("c")).row is not None:
            client.answer("c", run.row, suite.truth(run.row))


def test_an_analyst_runs_a_campaign_from_the_command_line(campaigns, suite, tmp_path):
    assert "[b]x" in campaigns(
        "create", "c", "--dataset", "d", "--budget", 12, "--criteria", "[b]x"
    )
    label_all(suite)
    assert "stopped on its budget" in campaigns("list")
    assert "0 of its 6 answers" in campaigns("audit", "c", "--size", 6)
    label_all(suite)
    assert "frozen for audit 1" in campaigns("show", "c")
    assert json.loads(campaigns("change", "c", "--budget", "none", "--json"))["state"] == "open"

    with Client() as client:
        row = client.next_run("c").row
        client.answer("c", row, None, "too close")
        client.answer("c", row, "satisfied")
        assert client.undo("c").labeled == 18
    campaigns("again", "c", row)
    assert "admin: unsure (too close)" in campaigns("review", "c")
    campaigns("rule", "c", row, "Satisfied")

    assert json.loads(campaigns("finish", "c", "--json"))["by_experts"] == 19
    assert "timid" in campaigns("shares", "c", "--by", "plan")
    campaigns("export", "c", tmp_path / "labels.parquet", "--where", "source = 'expert'")
    assert pl.read_parquet(tmp_path / "labels.parquet").height == 19
    campaigns("export", "c", tmp_path / "answers.csv", "--answers")
    kinds = pl.read_csv(tmp_path / "answers.csv")["kind"].to_list()
    assert kinds[18:] == ["unsure", "label", "undo", "again", "ruling"]
    assert "version 1 of c" in campaigns("reopen", "c")

    assert "delete it with force" in campaigns("delete", "c", status=2)
    campaigns("delete", "c", "--force")
    assert campaigns("--json") == "[]\n"


def test_a_label_job_writes_each_label_beside_its_own_run(campaigns, suite, runs, tmp_path):
    later = runs(30, seed=1)
    suite.push(later.with_columns(label=later["plan"]))
    options = "--dataset", "d", "--target", "label", "--where", "y > 0"
    campaigns(*options, "--out", tmp_path / "out.csv", command="label")
    out = pl.read_csv(tmp_path / "out.csv")
    kept = suite.runs.with_row_index().filter(pl.col("y") > 0)
    assert out.columns == ["x", "y", "plan", "label_input", "row", "label", "confidence", "source"]
    assert out.select("row", "x", "label").rows() == kept.select("index", "x", "plan").rows()
    assert out["source"].to_list() == ["model" if row < 200 else "expert" for row in out["row"]]
