"""What each fault must leave true, on real processes under steady use.

A module that imports these tests supplies the `backend` fixture.
"""

import signal
import time

import pytest

from tests.servers import eventually
from tests.suite.processes import Services, is_gone
from tests.suite.steady_use import SteadyUse, set_up

ENDLESS = {"targets": ["total"], "method": "paper", "epochs": 2000}
BRIEF = {"targets": ["total"], "method": "paper", "epochs": 10, "model": "brief"}
QUICK = {"targets": ["total"], "method": "paper", "epochs": 1}


@pytest.fixture(scope="module")
def services(backend, tmp_path_factory):
    services = Services(tmp_path_factory.mktemp("services"), *backend.urls)
    try:
        services.start_all()
        with services.client() as client:
            set_up(client)
        yield services
    finally:
        services.close()


@pytest.fixture
def use(services):
    use = SteadyUse(services.client)
    yield use
    use.stop_and_check()


@pytest.fixture
def client(services):
    with services.client(patience_s=120) as client:
        yield client
        for job in client.jobs(state="running"):
            if job.kind == "screen":
                client.cancel(job.id)


def running_process(services, client, job_id, attempt=1):
    """The process of the trainer's one job, once the given attempt has started."""
    eventually(lambda: (j := client.job(job_id)).state == "running" and j.attempts == attempt, 120)
    return eventually(lambda: services.job_processes("trainer"))[0]


def start_job(services, client, params):
    eventually(lambda: not services.job_processes("trainer"))
    job_id = client.submit("screen", "fixed", params).id
    return job_id, running_process(services, client, job_id)


def assert_one_result(client, job_id, attempts):
    job = client.wait(job_id, 120)
    assert (job.state, job.attempts) == ("succeeded", attempts)
    assert [version.job for version in client.model("brief").versions].count(job_id) == 1


def test_a_killed_job_process_starts_again_and_yields_one_result(services, client, use):
    job_id, process = start_job(services, client, BRIEF)
    process.kill()
    assert_one_result(client, job_id, attempts=2)


def test_a_killed_worker_leaves_no_orphan_and_its_job_runs_again(services, client, use):
    job_id, _ = start_job(services, client, BRIEF)
    family = services.running["trainer"].children(recursive=True)
    services.stop("trainer")
    services.start_again("trainer")
    eventually(lambda: all(map(is_gone, family)))
    assert_one_result(client, job_id, attempts=2)


def test_a_frozen_workers_late_result_is_discarded(services, client, use):
    job_id, _ = start_job(services, client, BRIEF)
    frozen = services.freeze("trainer")
    try:
        services.start("trainer-2")
        assert_one_result(client, job_id, attempts=2)
    finally:
        frozen.resume()
        services.stop("trainer-2", signal.SIGTERM)
    eventually(lambda: "The lease was lost" in services.log("trainer"))
    assert_one_result(client, job_id, attempts=2)


def test_a_job_that_always_crashes_fails_after_three_tries(services, client, use):
    job_id, process = start_job(services, client, ENDLESS)
    for attempt in (1, 2, 3):
        process = running_process(services, client, job_id, attempt)
        process.send_signal(signal.SIGSEGV)
        eventually(lambda process=process: is_gone(process))
    job = client.wait(job_id, 60)
    assert (job.state, job.attempts) == ("failed", 3)
    assert "killed by SIGSEGV" in job.error
    assert client.wait(client.submit("screen", "fixed", QUICK).id, 120).state == "succeeded"


def test_a_long_job_holds_up_no_short_one_and_cancelling_stops_it(services, client):
    job_id, process = start_job(services, client, ENDLESS)
    assert client.wait(client.submit("screen", "fixed", QUICK).id, 120).state == "succeeded"
    eventually(lambda: client.job(job_id).progress > 0)
    assert client.cancel(job_id).state == "cancelled"
    eventually(lambda: is_gone(process))


def test_sigterm_hands_a_job_back_with_nothing_counted(services, client, use):
    job_id, process = start_job(services, client, BRIEF)
    process.suspend()
    assert services.stop("trainer", signal.SIGTERM) == 0
    job = client.job(job_id)
    assert (job.state, job.attempts, is_gone(process)) == ("queued", 0, True)
    services.start_again("trainer")
    assert_one_result(client, job_id, attempts=1)


def test_a_killed_orchestrator_loses_and_repeats_nothing(services, use):
    for _ in range(2):
        pushed = len(use.pushed)
        eventually(lambda pushed=pushed: len(use.pushed) > pushed + 5)
        services.stop("orchestrator")
        services.start_again("orchestrator")
    time.sleep(1)
    assert not use.scores["unanswered"]
