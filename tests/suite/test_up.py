"""`hotwash up` on its embedded defaults: SQLite, and a folder for a broker."""

import json
import signal
import subprocess

import httpx
import numpy as np
import psutil
import pytest

from hotwash.errors import InvalidInput
from tests.servers import eventually
from tests.suite.main_job import run_main_job
from tests.suite.processes import Up, is_gone
from tests.suite.steady_use import SteadyUse, set_up


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    up = Up(tmp_path_factory.mktemp("up") / "state", redis=False)
    yield up
    up.close()


def test_the_main_job_runs_on_the_embedded_defaults(up, testbed_runs):
    with up.client() as client:
        run_main_job(client, testbed_runs)


def test_it_listens_on_loopback_and_keeps_its_files_private(up):
    sockets = [c for child in up.process.children() for c in child.net_connections()]
    listening = {tuple(c.laddr) for c in sockets if c.status == psutil.CONN_LISTEN}
    assert listening == {("127.0.0.1", up.port), ("127.0.0.1", up.port + 1)}
    assert [p for p in (up.folder, *up.folder.rglob("*")) if p.stat().st_mode & 0o077] == []


def test_the_printed_link_signs_in_once_and_no_secret_is_logged(up):
    link = up.printed(r"http\S+/sign-in\?code=\S+")
    assert [httpx.get(link, trust_env=False).status_code for _ in range(2)] == [303, 401]
    logs = "".join(log.read_text() for log in (up.folder / "logs").iterdir())
    assert "/sign-in" in logs
    assert link.partition("=")[2] not in logs
    assert (up.folder / "admin.token").read_text().strip() not in logs + up.output.read_text()


def test_the_command_line_finds_the_suite_and_gets_the_same_report(up, testbed_runs, tmp_path):
    file = tmp_path / "runs.csv"
    testbed_runs.write_csv(file)
    assert up.run("push", file, "--dataset", "from-file").returncode == 0
    here, there = (
        up.run("reduce", *source, "--json") for source in ([file], ["--dataset", "from-file"])
    )
    assert json.loads(here.stdout) == json.loads(there.stdout)
    assert "from-file" in up.run("jobs").stdout
    mistake = up.run("train", "--dataset", "from-file", "--target", "loses")
    assert mistake.returncode == 2
    assert mistake.stderr == "There is no column 'loses'; did you mean 'losses'?\n"


def test_the_client_takes_numpy_values_and_has_nan_refused_by_name(up):
    with up.client() as client:
        assert client.issue_token("brief", "client", np.int64(2)).expires_at is not None
        with pytest.raises(InvalidInput, match="'expires_in_days': Input should be a finite"):
            client.issue_token("never", "client", float("nan"))


def test_a_second_suite_in_the_same_folder_is_refused(up):
    second = up.run("up", "--port", up.port + 2)
    assert (second.returncode, "already runs" in second.stderr) == (2, True)


def test_a_service_that_dies_is_started_again(up):
    first = up.service("orchestrator")
    first.kill()
    eventually(lambda: up.service("orchestrator") not in (None, first))
    with up.client() as client:
        eventually(client.queues, errors=Exception)


@pytest.mark.parametrize("whole_tree", [True, False], ids=["everything", "the supervisor"])
def test_killing_the_suite_loses_nothing_and_needs_no_clean_up(tmp_path, whole_tree):
    up = Up(tmp_path / "state")
    try:
        with up.client() as client:
            set_up(client)
        use = SteadyUse(up.client)
        eventually(lambda: len(use.labeled) > 3)
        family = up.process.children(recursive=True)
        up.close() if whole_tree else (up.process.kill(), up.process.wait())
        up.start()
        eventually(lambda: all(map(is_gone, family)))
        use.stop_and_check()
    finally:
        up.close()


def test_the_demo_runs_every_job_scores_a_track_and_adds_nothing_twice(tmp_path):
    def contents():
        up.printed("jobs have ended", seconds=600)
        with up.client() as client:
            jobs = sorted((job.kind, job.state) for job in client.jobs())
            rows = {dataset.name: dataset.rows for dataset in client.datasets()}
            versions = {model.name: len(model.versions) for model in client.models()}
            return jobs, rows, versions, client.campaign("demo-verdicts").labeled

    up = Up(tmp_path / "state", "--demo")
    try:
        answer = subprocess.check_output(["sh", "-c", up.printed("curl .*", 600) + " --silent"])
        assert 0 < json.loads(answer)["results"][0]["score"] < 1
        jobs, rows, versions, _ = first = contents()
        kinds = ["classify", "label", "mine", "reduce", "screen", "train"]
        assert jobs == [(kind, "succeeded") for kind in kinds]
        assert {75, 500, 620, 1200} <= set(rows.values())
        assert all(name.startswith("demo-") for name in (*rows, *versions))

        family = up.process.children(recursive=True)
        up.process.send_signal(signal.SIGINT)
        assert up.process.wait(30) == 0
        eventually(lambda: all(map(is_gone, family)), 5)
        up.start()
        assert contents() == first
    finally:
        up.close()
