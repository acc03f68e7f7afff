"""What Hotwash is for, through its documented routes: push, label, analyse and score."""

import numpy as np

from hotwash.demo import tracks
from tests.servers import eventually

ROLES = {"outcome": ["delay_s", "cost", "verdict", "status"], "where": "status = 'ok'"}


def run_main_job(client, runs):
    """`runs` is the `testbed_runs` table."""

    def call(method, path, status, **options):
        response = client.request(method, f"/v1/{path}", **options)
        assert response.status_code == status
        return response.json()

    csv = {"Content-Type": "text/csv"}
    call("POST", "datasets/runs/runs", 201, content=runs[:120].write_csv(), headers=csv)
    assert call("POST", "datasets/runs/runs", 201, json=runs[120:].to_dicts())["rows"] == 200
    rated = tracks.generate()
    call("POST", "datasets/tracks/runs", 201, content=rated.write_csv(), headers=csv)

    call(
        "POST", "campaigns", 201, json={"name": "verdicts", "dataset": "runs", "ignore": "verdict"}
    )
    for _ in range(25):
        row = call("POST", "campaigns/verdicts/next", 200)["row"]
        answer = {"row": row, "label": runs["verdict"][row]}
        call("POST", "campaigns/verdicts/labels", 201, json=answer)
    assert call("GET", "campaigns/verdicts", 200)["labeled"] == 25

    jobs = {
        "train": ("tracks", {"target": "threat", "model": "air"}),
        "label": ("runs", {"campaign": "verdicts"}),
        "screen": ("runs", {"targets": ["losses"], **ROLES}),
        "mine": ("runs", {}),
        "reduce": ("runs", {}),
        "classify": ("runs", {"target": "verdict", "model": "rules"}),
    }
    for kind, (dataset, params) in jobs.items():
        body = {"kind": kind, "dataset": dataset, "params": params}
        jobs[kind] = call("POST", "jobs", 202, json=body)["id"]
    ended = {kind: client.wait(job_id, timeout_s=400) for kind, job_id in jobs.items()}
    listed = next(job for job in client.jobs() if job.id == jobs["reduce"])
    assert client.report(listed) == client.report(listed.id) == client.report(ended["reduce"])
    assert {kind: (job.state, job.error) for kind, job in ended.items()} == dict.fromkeys(
        jobs, ("succeeded", None)
    )
    reports = {kind: client.report(job) for kind, job in ended.items()}

    selected = {factor.name for factor in reports["screen"].factors if factor.selected}
    assert selected == {"range_km", "jamming"}
    assert (reports["screen"].scope.scenarios, reports["screen"].scope.rows) == (40, 192)
    assert {column.name for column in reports["reduce"].dropped} & {"cost", "losses"}
    assert reports["mine"].rules
    labeled = client.job_table(jobs["label"])
    assert (labeled["label"] == runs["verdict"]).mean() > 0.9

    results = client.score("air", rated.drop("threat")).results
    assert np.corrcoef([result.score for result in results], rated["threat"])[0, 1] > 0.9
    assert max(results, key=lambda result: result.score).rank == 1
    labels = [result.label for result in client.score("rules", runs).results]
    assert np.mean(np.array(labels) == runs["verdict"].to_numpy()) > 0.9

    retrained = client.wait(client.submit("train", "tracks", ended["train"].params).id, 400)
    assert (retrained.model_version, client.score("air", [tracks.EXAMPLE]).version) == (2, 1)
    client.promote("air", 2)
    eventually(lambda: client.score("air", [tracks.EXAMPLE]).version == 2)
