"""A schema, a method, a view and a registry entry reach every interface, with no other change."""

import json
import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from hotwash.serving.readiness import is_ready
from tests.servers import eventually
from tests.suite.processes import HOTWASH, TOKEN, Services, clean_environment

RUNS = pl.DataFrame({"x": [-90, 90, *range(-5, 6)], "y": [n % 3 for n in range(13)]})
OPTIONS = ["--limit", "2", "--side", "high", "--clip", "[-80, 80]"]
PARAMS = {"limit": 2, "side": "high", "clip": [-80, 80]}


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    folder = tmp_path_factory.mktemp("new-analysis")
    RUNS.write_csv(folder / "runs.csv")
    services = Services(folder, f"sqlite:///{folder}/hotwash.db", f"filesystem://{folder}/broker")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep)
        try:
            services.start("orchestrator")
            services.start("miner")
            eventually(lambda: is_ready(services.url))
            with services.client() as client:
                client.push("runs", RUNS)
            yield services
        finally:
            services.close()


def run(suite, *command, status=0):
    environment = clean_environment(url=suite.url, token=TOKEN)
    done = subprocess.run(
        command, cwd=suite.folder, env=environment, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


def test_python_runs_it(suite):
    call = f"import hotwash; result = hotwash.analyse('outliers', 'runs.csv', {PARAMS})"
    printed = run(
        suite, sys.executable, "-c", f"{call}; print(result.report.runs, result.table[0, 0])"
    )
    assert printed == "{'x': 1, 'y': 0} 90\n"
    call = f"import hotwash; hotwash.analyse('count-outliers', 'runs.csv', {PARAMS}, 'apart.csv')"
    assert "gives only a report" in run(suite, sys.executable, "-c", call, status=1)


@pytest.mark.parametrize("source", [["runs.csv"], ["--dataset", "runs"]])
def test_its_command_prints_it_and_writes_its_page_and_table(suite, tmp_path, source):
    page, table = tmp_path / "report.html", tmp_path / "apart.csv"
    outputs = ["--json", "--html", page, "--out", table]
    report = json.loads(run(suite, *HOTWASH, "outliers", *source, *OPTIONS, *outputs))
    assert report["runs"] == {"x": 1, "y": 0}
    assert pl.read_csv(table).rows() == [(90, 1)]
    assert "Apart in each column" in page.read_text()


def test_its_command_is_listed_and_explained(suite):
    assert "count-outliers" in run(suite, *HOTWASH, "--help")
    explained = run(suite, *HOTWASH, "count-outliers", "--help")
    assert "--side both|high" in explained
    assert "--out " not in explained
    assert "stand apart: 2." in run(suite, *HOTWASH, "count-outliers", "runs.csv", "--limit", "2")


def test_the_api_and_the_console_know_it(suite):
    with suite.client() as client:
        job = client.wait(client.submit("count-outliers", "runs", PARAMS), 120)

        def get(path):
            return client.request("GET", path).text

        assert "/datasets/runs/analyse/count-outliers" in get("/datasets/runs")
        form = get(f"/datasets/runs/analyse/count-outliers?like={job.id}")
        assert "How many standard deviations set a run apart." in form
        assert "selected>high</option>" in form
        assert 'value="[-80.0, 80.0]"' in form
        assert "Apart in each column" in get(f"/jobs/{job.id}")
        assert 'hotwash_jobs{kind="count-outliers",state="succeeded"} 1.0' in get("/metrics")
        new_job = json.loads(get("/openapi.json"))["components"]["schemas"]["NewJob"]
        assert "count-outliers" in new_job["properties"]["kind"]["enum"]
