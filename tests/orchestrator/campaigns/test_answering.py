from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from fastapi.testclient import TestClient

from hotwash.store.tables import campaign_holds
from hotwash_orchestrator.app import create_app
from tests.servers import eventually

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def age_holds(db, seconds):
    with db.writing() as connection:
        connection.execute(campaign_holds.update().values(since=campaign_holds.c.since - seconds))


def test_an_answer_keeps_who_gave_it_when_and_how_long_it_took(campaign, experts, db):
    run = campaign.next(experts[0])
    assert run["values"] == campaign.runs.row(run["row"], named=True)
    age_holds(db, 30)
    receipt = campaign.answer(run["row"], experts[0], note="=close call")
    [stored] = campaign.get("/labels").json()
    assert stored.items() <= receipt.items()
    assert receipt["labeled"] == 1
    assert (stored["expert"], stored["note"]) == ("expert-1", "=close call")
    assert 30 <= stored["seconds"] < 900
    status = campaign.status()
    assert status["seconds_spent"] == stored["seconds"]
    assert status["seconds_saved"] == pytest.approx(199 * stored["seconds"])
    assert "'=close call" in campaign.get("/export/answers").text


def test_a_run_is_one_experts_until_it_is_abandoned(campaign, experts, db):
    first = campaign.next(experts[0])["row"]
    assert campaign.next(experts[0])["row"] == first
    assert campaign.next(experts[1])["row"] != first
    age_holds(db, 16 * 60)
    assert campaign.next(experts[2])["row"] == first


@on_sqlite
def test_a_page_can_fetch_one_run_ahead(campaign, experts):
    first = campaign.next(experts[0])["row"]
    second = campaign.next(experts[0], besides=[first])["row"]
    assert campaign.next(experts[1])["row"] not in (first, second)
    campaign.answer(first, experts[0])
    assert campaign.next(experts[0])["row"] == second != first


def test_experts_on_two_orchestrators_never_get_the_same_run(suite, runs, bearer):
    suite.push(runs(80))
    suite.create(budget=48)
    tokens = [bearer("expert", f"expert-{number}") for number in range(4)]
    with TestClient(create_app(suite.api.app.state.settings)) as other:
        twin = type(suite)(other, suite.db, suite.database_url)
        twin.runs = suite.runs
        with ThreadPoolExecutor(4) as threads:
            work = threads.map(lambda door, who: door.label(80, who), [suite, twin] * 2, tokens)
            rows = [row for rows in work for row in rows]
        assert len(rows) == len(set(rows)) == 48
        assert twin.status(tokens[0])["labeled"] == suite.status()["labeled"] == 48
    assert [entry["number"] for entry in suite.get("/labels").json()] == list(range(48, 0, -1))


def test_an_answer_sent_again_is_stored_once(campaign):
    keyed = {"Idempotency-Key": "click-1"}
    first = campaign.answer(7, keyed)
    campaign.answer(7, label=campaign.wrong(7))
    assert campaign.answer(7, keyed)["number"] == first["number"]
    assert campaign.post("/labels", keyed, row=8, label="satisfied").status_code == 409
    assert campaign.answer(9)["number"] == campaign.answer(9)["number"] == 3
    undone = [campaign.post("/undo", {"Idempotency-Key": "undo-1"}).json() for _ in range(2)]
    assert undone[0] == undone[1]
    assert undone[0]["labeled"] == 1


@on_sqlite
@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"row": 200, "label": "satisfied"}, "no run at row 200"),
        ({"row": -1, "label": "satisfied"}, "'row'"),
        ({"row": True, "label": "satisfied"}, "'row'"),
        ({"row": 0, "label": "fine"}, "'satisfied' and 'unsatisfied'"),
        ({"row": 0}, "either a 'label'"),
        ({"row": 0, "label": "satisfied", "unsure": True}, "either a 'label'"),
    ],
)
def test_a_bad_answer_is_refused_and_stores_nothing(campaign, body, words):
    response = campaign.post("/labels", **body)
    assert response.status_code == 422
    assert words in response.json()["detail"]
    assert campaign.get("/labels").json() == []


def test_undo_and_correction_overwrite_nothing(campaign, experts):
    [row] = campaign.label(1, experts[0])
    campaign.answer(row, experts[0], label=campaign.wrong(row).upper())

    def counted():
        return [count["label"] for count in campaign.status()["counts"] if count["runs"]]

    assert counted() == [campaign.wrong(row)]
    assert campaign.post("/undo", experts[1], answer=2).status_code == 404
    campaign.post("/undo", experts[0])
    assert counted() == [campaign.truth(row)]
    campaign.post("/undo", experts[0])
    assert counted() == []
    assert campaign.next(experts[0])["row"] == row
    assert campaign.post("/undo", experts[0]).status_code == 409
    kinds = [entry["kind"] for entry in campaign.get("/labels").json()]
    assert kinds == ["undo", "undo", "label", "label"]


@on_sqlite
def test_an_unsure_run_goes_to_one_other_expert(campaign, experts):
    row = campaign.next(experts[0])["row"]
    assert campaign.answer(row, experts[0], unsure=True)["labeled"] == 0
    assert campaign.next(experts[0])["row"] != row
    assert campaign.next(experts[1])["row"] == row
    campaign.answer(row, experts[1], unsure=True)
    assert campaign.next(experts[2])["row"] != row
    assert campaign.status()["unsure"] == 1
    assert [look["reason"] for look in campaign.get("/second-look").json()] == ["unsure"]


@on_sqlite
def test_overlap_gives_agreement_and_a_ruling_settles_a_conflict(campaign, experts):
    campaign.api.patch("/v1/campaigns/c", json={"overlap": 1, "budget": 5})
    rows = campaign.label(9, experts[0])
    assert campaign.label(4, experts[1]) == rows[:4]
    campaign.answer(campaign.next(experts[1])["row"], experts[1], label=campaign.wrong(rows[4]))
    assert campaign.next(experts[2])["row"] is None

    status = campaign.status()
    assert (status["agreement"]["runs"], status["agreement"]["share"]) == (5, 0.8)
    assert status["criteria"] == "Satisfied when x + y > 0."
    [look] = campaign.get("/second-look").json()
    assert (look["row"], look["reason"], len(look["answers"])) == (rows[4], "conflict", 2)
    assert (
        campaign.post("/labels", experts[0], row=0, label="satisfied", ruling=True).status_code
        == 403
    )
    campaign.answer(rows[4], ruling=True)
    assert campaign.get("/second-look").json() == []
    assert campaign.status()["conflicts"] == 0


@on_sqlite
def test_a_doubted_label_can_go_to_another_expert(campaign, experts):
    for row in range(60):
        campaign.answer(row, experts[0])
    clear = 60 + (campaign.runs["x"] + campaign.runs["y"])[60:].arg_max()
    campaign.answer(clear, experts[0], label="unsatisfied")
    look = campaign.get("/second-look").json()[0]
    assert (look["row"], look["reason"], look["suggested"]) == (clear, "doubt", "satisfied")
    campaign.post("/second-look", rows=[clear])
    assert campaign.label(1, experts[1]) == [clear]
    assert campaign.status()["agreement"] is None


@on_sqlite
def test_identical_runs_are_asked_once_and_new_runs_reopen_an_empty_pool(suite, runs):
    suite.push(pl.concat([runs(6)] * 3))
    suite.create()
    assert sorted(row % 6 for row in suite.label(99)) == list(range(6))
    nothing = suite.next()
    assert (nothing["row"], nothing["state"], nothing["stop_reason"]) == (None, "stopped", "empty")
    assert suite.api.get("/v1/campaigns").json()[0]["state"] == "stopped"
    suite.push(runs(2, seed=1))
    assert sorted(suite.label(99)) == [18, 19]


@on_sqlite
def test_new_runs_join_the_pool_while_experts_go_on(campaign, runs, experts):
    campaign.push(runs(5, seed=1))
    eventually(lambda: campaign.status(experts[0])["runs"] == 205)
    campaign.push(runs(5, seed=2))
    assert campaign.answer(209)["labeled"] == 1


@on_sqlite
def test_a_run_outside_the_filter_can_be_labeled_and_does_not_count(suite, runs):
    suite.push(runs(40))
    suite.create(where="plan = 'bold'")
    assert set(suite.runs[suite.label(99)]["plan"]) == {"bold"}
    labeled = suite.status()["labeled"]
    assert suite.answer(suite.runs["x"].arg_min())["labeled"] == labeled
    assert "outside the filter" in suite.status()["warnings"][0]


@on_sqlite
def test_an_expert_sees_each_values_place_and_only_a_web_link(suite):
    links = ["https://replays.test/0", "javascript:alert(1)", None, "HTTP://replays.test/3"]
    frame = {"id": list("abcd"), "x": [1, 2, 2, 9], "jam": ["on", "on", "off", None], "url": links}
    suite.push(pl.DataFrame(frame | {"known": ["satisfied", None, None, None], "secret": [1] * 4}))
    suite.api.put("/v1/datasets/d", json={"units": {"x": "km"}})
    suite.create(replay_column="url", label_column="known", ignore=["secret"], outcome=["x"])
    shown = [suite.get(f"/runs/{row}").json() for row in range(4)]
    assert [run["replay"] for run in shown] == [links[0], None, None, links[3]]
    assert set(shown[0]["values"]) == {"id", "x", "jam", "url"}
    x, jam, _ = shown[1]["columns"]
    assert (x["name"], x["unit"], x["share"], x["quantiles"][::3]) == ("x", "km", 0.5, [1, 2, 9])
    assert (jam["share"], shown[3]["columns"][1]["share"]) == (0.5, 0.25)


@on_sqlite
def test_an_expert_can_only_label(campaign, experts):
    campaign.answer(3, experts[1])
    campaign.answer(4, experts[0])
    who = experts[0]
    for path in ("/second-look", "/export", "/export/answers", "/shares", "/runs/3"):
        assert campaign.get(path, who).status_code == 403
    for path in ("/finish", "/audits", "/audits/cancel", "/reopen", "/second-look"):
        assert campaign.post(path, who).status_code == 403
    assert campaign.get("/runs/4", who).status_code == 200
    assert [entry["row"] for entry in campaign.get("/labels", who).json()] == [4]
    status = campaign.status(who)
    assert [expert["name"] for expert in status["experts"]] == ["expert-1"]
    assert (status["labeled"], status["criteria"]) == (2, "Satisfied when x + y > 0.")


@on_sqlite
def test_a_testbeds_table_with_dates_flags_and_blanks_can_be_labeled(suite, testbed_runs):
    suite.push(testbed_runs.with_columns(day=pl.lit("2026-03-01"), late=pl.col("delay_s") > 6))
    suite.create(ignore=["verdict"], labels=[True, False], where="status = 'ok'")
    for _ in range(14):
        run = suite.next()
        label = run["values"]["losses"] < 6
        assert suite.post("/labels", row=run["row"], label=label).json()["label"] is label
    assert (run["values"]["day"], run["columns"][-1]["name"]) == ("2026-03-01", "run_id")
    assert suite.post("/audits", size=3).json()["audit"]["size"] == 3
    suite.work(suite.post("/finish"))
    labels = suite.export()
    assert labels.height == 192
    assert (labels["label"] == (labels["losses"] < 6)).mean() > 0.8
    assert {share["label"] for share in suite.get("/shares", by="jamming").json()} == {True, False}
