import io

import polars as pl
import pytest

from hotwash.analyses.model_file import from_bytes
from hotwash.store import leases

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def test_finishing_labels_every_run_and_an_experts_label_wins(campaign):
    rows = campaign.label(20)
    odd = max(set(range(200)) - set(rows))
    campaign.answer(odd, label=campaign.wrong(odd))
    assert campaign.get("/export").status_code == 409
    queued = campaign.post("/finish", by=["plan"])
    assert queued.json()["queue"] == "gpu"
    assert campaign.status()["state"] == "finishing"
    assert campaign.post("/finish", by=["plan"]).json()["id"] == queued.json()["id"]
    assert campaign.post("/finish", model="other").status_code == 409
    assert campaign.next()["row"] is None
    late = min(set(range(200)) - set(rows))
    campaign.answer(late)

    job = campaign.work(queued)
    assert (job["model"], job["model_version"], job["report"]["by_experts"]) == ("c", 1, 21)
    labels = campaign.export()
    assert labels.columns == ["x", "y", "plan", "row", "label", "confidence", "source"]
    assert labels.filter(source="expert")["row"].to_list() == sorted([*rows, odd])
    assert labels["label"][odd] == campaign.wrong(odd)
    assert sum(label == campaign.truth(row) for row, label in enumerate(labels["label"])) > 175
    status = campaign.status()
    assert (status["state"], status["result"]["answers_since"]) == ("finished", 1)
    assert status["advice"]["step"] == "finish"

    shares = campaign.get("/shares", by="plan").json()
    for share, reported in zip(shares, job["report"]["shares"], strict=True):
        assert share.pop("group") == reported.pop("group")
        assert share == pytest.approx(reported, abs=1e-3)
    assert set(campaign.export(where="plan = 'bold' and source = 'model'")["plan"]) == {"bold"}
    assert campaign.post("/reopen").json()["state"] == "open"


@on_sqlite
def test_a_label_job_reads_the_only_campaign_with_its_settings_and_leaves_it_open(suite, runs):
    suite.push(runs())
    assert "campaigns on dataset 'd' are none" in suite.submit("label").json()["detail"]
    suite.create(method="paper", where="x > -1", ignore=["plan"], labels=[0, 1])
    assert "no labels yet" in suite.submit("label").json()["detail"]
    for row in range(20):
        suite.answer(row, label=str(int(suite.truth(row) == "satisfied")))
    assert "drop 'ignore'" in suite.submit("label", ignore=["x"]).json()["detail"]
    assert suite.submit("label", campaign="other").status_code == 422
    assert suite.submit("label", campaign="c", target="plan").status_code == 422
    report = suite.work(suite.submit("label", model="named"))["report"]
    assert (report["method"], report["classes"]) == ("paper", [0, 1])
    assert (report["scope"]["where"], report["scope"]["inputs"]) == ("x > -1", ["x", "y"])
    status = suite.status()
    assert (status["state"], status["result"]["model"]) == ("open", "named")


@on_sqlite
def test_the_report_says_which_model_was_audited(campaign):
    campaign.label(12)
    campaign.post("/audits", size=10)
    campaign.label(10)
    report = campaign.work(campaign.post("/finish"))["report"]
    assert report["audit"]["accuracy"]["runs"] == 10
    assert "before those answers" in report["summary"]
    assert any("have not themselves been audited" in note for note in report["scope"]["notes"])
    assert campaign.work(campaign.submit("label", method="paper"))["report"]["audit"] is None


@on_sqlite
def test_a_column_that_came_with_the_first_labels_is_ignored(suite, runs):
    judged = pl.when(pl.int_range(200) < 10)
    suite.push(runs().with_columns(good=judged.then(pl.col("x") > 0), score=judged.then("x")))
    assert suite.create(label_column="good").json()["settings"]["ignore"] == ["score"]


@on_sqlite
def test_finished_labels_are_a_target_and_the_report_counts_the_models(suite, runs):
    good = pl.when(pl.col("x") + pl.col("y") > 0).then(pl.lit("satisfied"))
    known = pl.when(pl.int_range(200) < 40).then(good.otherwise(pl.lit("unsatisfied")))
    suite.push(runs().with_columns(label=known))
    assert suite.create(label_column="label").json()["labeled"] == 40
    assert suite.next()["row"] >= 40
    assert "finish it first" in suite.submit("classify", target="campaign:c").json()["detail"]
    suite.work(suite.post("/finish"))
    assert "label_input" in suite.export().columns

    for target in ("campaign:c", "campaign:c=satisfied"):
        scope = suite.work(suite.submit("classify", target=target))["report"]["scope"]
        assert scope["inputs"] == ["x", "y", "plan"]
        assert "160 are the model's and 40 are experts'" in scope["notes"][0]
    assert suite.submit("screen", targets=["campaign:c"]).status_code == 202
    assert suite.submit("screen", targets=["campaign:c=fine"]).status_code == 422
    assert suite.api.delete("/v1/campaigns/c?force=true").status_code == 409


@on_sqlite
def test_a_stored_model_seeds_a_new_campaign(campaign):
    campaign.label(25)
    campaign.work(campaign.post("/finish", model="first"))
    campaign.api.delete("/v1/campaigns/c?force=true")
    assert campaign.create(start_from="absent").status_code == 422
    assert campaign.create(start_from="first", labels=["a", "b"]).status_code == 422
    assert campaign.create(start_from="first").json()["labeled"] == 0
    campaign.api.delete("/v1/models/first?force=true")
    campaign.label(1)
    campaign.work(campaign.post("/finish"))
    model = from_bytes(campaign.api.get("/v1/models/c/versions/1").content)
    assert len(model.examples) == 26
    labels = campaign.export()["label"]
    assert sum(label == campaign.truth(row) for row, label in enumerate(labels)) > 180


def test_a_label_never_carries_over_to_a_changed_or_withdrawn_run(suite, runs):
    suite.push(runs(40).with_row_index("run_id"))
    suite.api.put("/v1/datasets/d", json={"key": "run_id"})
    suite.create()
    for row in range(12):
        suite.answer(row)
    suite.work(suite.post("/finish"))
    changed = suite.runs.row(0, named=True) | {"x": 9.0}
    assert suite.api.post("/v1/datasets/d/runs?replace=true", json=[changed]).status_code == 201
    assert suite.api.post("/v1/datasets/d/runs/1/withdraw").is_success

    status = suite.status()
    assert (status["labeled"], status["runs"], status["result"]["stale"]) == (10, 39, True)
    assert suite.post("/labels", row=1, label="satisfied").status_code == 422
    assert suite.export()["run_id"].to_list() == list(range(2, 40))
    suite.work(suite.post("/finish"))
    assert suite.export().filter(source="expert")["run_id"].to_list() == list(range(2, 12))
    suite.api.post("/v1/datasets/d/runs/1/restore")
    assert suite.status()["labeled"] == 11


def test_nothing_in_use_is_deleted_silently(campaign):
    api = campaign.api
    campaign.label(12)
    job = campaign.work(campaign.post("/finish"))
    api.delete("/v1/models/c?force=true")
    assert api.delete("/v1/jobs?older_than_days=0").json() == {"deleted": 0}
    assert api.delete(f"/v1/jobs/{job['id']}").status_code == 409
    assert "'c'" in api.delete("/v1/datasets/d").json()["detail"]
    assert "12 entries" in api.delete("/v1/campaigns/c").json()["detail"]
    parquet = campaign.get("/export", {"Accept": "application/vnd.apache.parquet"}).content
    assert pl.read_parquet(io.BytesIO(parquet)).height == 200

    assert api.delete("/v1/campaigns/c?force=true").status_code == 204
    assert campaign.get().status_code == 404
    assert api.delete("/v1/jobs?older_than_days=0").json() == {"deleted": 1}
    assert campaign.create().json()["labeled"] == 0
    assert api.delete("/v1/campaigns/c").status_code == 204


@on_sqlite
def test_a_failed_finish_leaves_the_campaign_open_and_says_why(campaign, db):
    campaign.label(3)
    campaign.post("/finish")
    leases.fail(db, leases.claim(db, "gpu", "worker"), "No memory.")
    status = campaign.status()
    assert status["state"] == "open"
    assert "No memory." in status["warnings"][0]


@on_sqlite
def test_a_campaign_that_cannot_work_is_refused(suite, runs):
    assert suite.create().status_code == 404
    suite.push(runs())
    for settings, words in [
        ({"labels": ["good"]}, "two or more"),
        ({"labels": ["good", " Good"]}, "differ"),
        ({"labels": ["good", 1]}, "one type"),
        ({"label_column": "plan", "labels": ["bold", "rash"]}, "'timid'"),
        ({"label_column": "x"}, "different values"),
        ({"replay_column": "plam"}, "did you mean 'plan'"),
        ({"where": "x > 99"}, "No rows are left"),
        ({"overlap": 2}, "'overlap'"),
    ]:
        response = suite.create(**settings)
        assert response.status_code == 422
        assert words in response.json()["detail"]
    body, keyed = {"name": "c", "dataset": "d"}, {"Idempotency-Key": "once"}
    for _ in range(2):
        assert suite.api.post("/v1/campaigns", json=body, headers=keyed).status_code == 201
    assert suite.create().status_code == 409
