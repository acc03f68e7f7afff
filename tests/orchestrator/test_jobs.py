import json
import threading

import pytest

from hotwash.store import leases, queues
from tests.store.test_leases import OUTCOME

JOB = {"kind": "train", "dataset": "runs", "params": {"target": "losses", "model": "losses"}}


@pytest.fixture(autouse=True)
def runs(api, testbed_runs):
    assert api.post("/v1/datasets/runs/runs", json=testbed_runs.to_dicts()).status_code == 201


def test_a_job_waits_in_its_queue_and_the_missing_worker_is_named(api):
    job = api.post("/v1/jobs", json=JOB)
    assert (job.status_code, job.json()["state"], job.json()["queue"]) == (202, "queued", "gpu")
    status = api.get("/v1/queues").json()
    assert [queue["queued"] for queue in status["queues"]] == [1, 0]
    assert "start a trainer" in status["problems"][0]
    assert 'hotwash_queue_depth{queue="gpu"} 1.0' in api.get("/metrics").text


@pytest.mark.parametrize(
    ("change", "status", "message"),
    [
        ({"kind": "guess"}, 422, "There is no analysis 'guess'"),
        ({"dataset": "nothing"}, 404, "no dataset 'nothing'"),
        ({"kind": "mine", "params": {"consequent": "status = lost"}}, 422, "status = one of"),
        ({"kind": "mine", "params": {"cuts": {"jamming": 1}}}, 422, "takes no cut points"),
        ({"kind": "reduce", "params": {"protect": "q*"}}, 422, "no column 'q*'"),
        (
            {"kind": "classify", "params": {"target": "verdict", "class_weight": {"z": 2}}},
            422,
            "no class 'z'",
        ),
        ({"dataset": "my runs"}, 422, "'dataset' can't be 'my runs'; a name is letters"),
        ({"params": {}}, 422, "'target' is required"),
        ({"params": {"target": "losses", "colour": 1}}, 422, "'colour' is not a known option"),
        ({"params": {"target": "loses"}}, 422, "did you mean 'losses'"),
        ({"params": {"target": "jamming"}}, 422, "holds words"),
        ({"params": {"target": "losses", "where": "nope > 1"}}, 422, "no column 'nope'"),
    ],
)
def test_a_bad_job_is_refused_and_not_queued(api, change, status, message):
    response = api.post("/v1/jobs", json=JOB | change)
    assert response.status_code == status
    assert message in response.json()["detail"]
    assert api.get("/v1/jobs").json() == []


def test_a_job_sent_again_under_its_key_is_queued_once(api):
    key = {"Idempotency-Key": "k"}
    first, second = (api.post("/v1/jobs", json=JOB, headers=key).json() for _ in range(2))
    assert first["id"] == second["id"]
    other = JOB | {"params": {"target": "cost"}}
    assert api.post("/v1/jobs", json=other, headers=key).status_code == 409


def test_an_operator_cancels_retries_and_deletes(api, bearer):
    path, operator = f"/v1/jobs/{api.post('/v1/jobs', json=JOB).json()['id']}", bearer("operator")
    assert api.delete(path, headers=operator).status_code == 409
    assert api.post(f"{path}/cancel", headers=operator).json()["state"] == "cancelled"
    retried = api.post(f"{path}/retry", headers=operator).json()
    assert retried["state"] == "queued"
    assert retried["log"][-1].endswith("Queued again by operator-1.")
    api.post(f"{path}/cancel", headers=operator)
    assert api.delete(path, headers=operator).status_code == 204
    assert api.get(path).status_code == 404


def test_a_gpu_job_is_refused_only_when_every_worker_lacks_a_gpu(api, db):
    def submit():
        params = {"targets": ["losses"], "device": "cuda"}
        return api.post("/v1/jobs", json=JOB | {"kind": "screen", "params": params})

    assert submit().status_code == 202
    queues.heartbeat(db, "plain", "gpu", "cpu", 2)
    assert (submit().status_code, "No worker has a GPU" in submit().text) == (422, True)
    queues.heartbeat(db, "fast", "gpu", "Some GPU", 2)
    assert submit().status_code == 202


def test_a_waiting_request_is_answered_with_the_report_when_the_job_ends(api, db):
    path = f"/v1/jobs/{api.post('/v1/jobs', json=JOB).json()['id']}"
    claim = leases.claim(db, "gpu", "w")
    running = api.get(path, params={"wait_s": 0.05}).json()
    assert (running["state"], running["report"]) == ("running", None)
    threading.Timer(0.1, leases.succeed, (db, claim, OUTCOME)).start()
    ended = api.get(path, params={"wait_s": 4}).json()
    assert (ended["state"], ended["report"]) == ("succeeded", json.loads(OUTCOME.report))


def test_a_job_and_its_model_are_stale_once_a_run_that_they_read_is_withdrawn(
    api, db, testbed_runs
):
    def train():
        job_id = api.post("/v1/jobs", json=JOB).json()["id"]
        leases.succeed(db, leases.claim(db, "gpu", "w"), OUTCOME)
        return job_id

    before = train()
    api.post("/v1/datasets/runs/runs", json=testbed_runs.to_dicts())
    after = train()
    api.post("/v1/datasets/runs/batches/2/withdraw").raise_for_status()
    jobs = [api.get(f"/v1/jobs/{job_id}").json() for job_id in (before, after, train())]
    versions = api.get("/v1/models/losses").json()["versions"]
    assert [j["stale"] for j in jobs] == [v["stale"] for v in versions] == [False, True, False]
