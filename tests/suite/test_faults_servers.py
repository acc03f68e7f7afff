"""The faults on PostgreSQL and Redis, and faults of those two themselves."""

import signal

import httpx
import pytest

from hotwash.serving.readiness import is_ready
from tests.servers import eventually, stopped
from tests.suite.faults import *  # noqa: F403
from tests.suite.faults import BRIEF, ENDLESS, QUICK, assert_one_result, start_job
from tests.suite.processes import TOKEN, running_backend


@pytest.fixture(scope="module")
def backend(tmp_path_factory):
    with running_backend("servers", tmp_path_factory.mktemp("backend")) as backend:
        yield backend


def test_a_worker_outlives_redis_with_a_job_in_hand(backend, services, client):
    job_id, _ = start_job(services, client, ENDLESS)
    logged = len(services.log("trainer"))
    with stopped(backend.redis):
        eventually(lambda: "Cannot connect" in services.log("trainer")[logged:])
    assert (client.job(job_id).state, client.job(job_id).attempts) == ("running", 1)
    # Ending the job acknowledges a message that came over the old connection.
    client.cancel(job_id)
    eventually(lambda: "The lease was lost" in services.log("trainer")[logged:])
    assert client.wait(client.submit("screen", "fixed", QUICK).id, 60).state == "succeeded"
    assert "Unrecoverable" not in services.log("trainer")


def test_a_worker_stops_cleanly_while_redis_is_down(backend, services, client):
    job_id, _ = start_job(services, client, ENDLESS)
    logged = len(services.log("trainer"))
    with stopped(backend.redis):
        assert services.stop("trainer", signal.SIGTERM) == 0
    assert client.job(job_id).state == "queued"
    assert "EMERGENCY" not in services.log("trainer")[logged:]
    client.cancel(job_id)
    services.start_again("trainer")


def test_jobs_are_accepted_and_run_while_redis_is_down_and_after(backend, client, use):
    with stopped(backend.redis):
        assert client.wait(client.submit("reduce", "fixed").id, 60).state == "succeeded"
        assert any("broker is down" in problem for problem in client.queues().problems)
    assert client.wait(client.submit("reduce", "fixed").id, 60).state == "succeeded"
    assert client.queues().broker_up


def test_a_database_restart_delays_writes_and_fails_no_score(backend, services, client, use):
    job_id, _ = start_job(services, client, BRIEF)
    with stopped(backend.postgres):
        headers = {"Authorization": f"Bearer {TOKEN}"}
        url = f"{services.url}/v1/datasets/other/runs"
        refusal = httpx.post(url, json=[{"a": 1}], headers=headers, trust_env=False)
        assert (refusal.status_code, refusal.headers["Retry-After"]) == (503, "2")
        answered = use.scores["answered"]
        eventually(lambda: use.scores["answered"] > answered + 60)
    assert_one_result(client, job_id, attempts=1)
    assert not use.scores["unanswered"]


def test_a_scorer_that_restarts_without_its_database_serves_from_its_cache(
    backend, services, client
):
    track = [{"a": 2.0, "b": 0, "c": 0, "total": 2.0}]
    before = client.score("rules", track)
    with stopped(backend.postgres):
        services.stop("scorer")
        services.start_again("scorer")
        eventually(lambda: is_ready(services.scorer_url))
        assert client.score("rules", track) == before
