import pytest

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def test_an_audit_that_confirms_the_target_stops_the_campaign(campaign, experts):
    campaign.api.patch("/v1/campaigns/c", json={"target_accuracy": 0.7})
    learned = campaign.label(20, experts[0])
    assert campaign.post("/audits", size=30).status_code == 201
    assert campaign.post("/audits").status_code == 409
    audited = campaign.label(29, experts[1])
    status = campaign.status()
    assert status["accuracy"] is None
    assert status["audit"] == {"number": 1, "size": 30, "answered": 29}

    audited += campaign.label(99, experts[0])
    assert len(set(audited) - set(learned)) == 30
    status = campaign.status()
    assert (status["state"], status["stop_reason"], status["asked"]) == ("stopped", "target", 20)
    accuracy = status["accuracy"]
    assert 0.7 <= accuracy["low"] < accuracy["value"] <= accuracy["high"]
    assert "30 labels given since" in accuracy["statement"]
    assert [e["agreement"]["runs"] for e in accuracy["audit"]["experts"]] == [1, 29]
    assert status["advice"]["step"] == "finish"
    assert len(campaign.status(experts[0])["accuracy"]["audit"]["experts"]) == 1


@on_sqlite
def test_nothing_tells_an_expert_that_an_audit_is_under_way(campaign, experts):
    campaign.label(12, experts[0])
    before, usual = campaign.status(experts[0]), campaign.next(experts[1])
    campaign.post("/audits", size=5)
    assert campaign.status(experts[0]) == before
    run = campaign.next(experts[0])
    unlike = {field for field in run if run[field] != usual[field]}
    assert unlike <= {"row", "values", "columns"}
    assert "satisfied" not in str(run)
    assert "audit" not in str(campaign.answer(run["row"], experts[0]))
    assert campaign.status()["audit"]["answered"] == 1


@on_sqlite
def test_accuracy_is_that_of_the_frozen_model_and_of_the_first_blind_answers(campaign, experts):
    for row in range(30):
        campaign.answer(row, label=campaign.wrong(row))
    campaign.post("/audits", size=20)
    for row in range(30):
        campaign.answer(row)
    audited = campaign.label(20, experts[0])
    found = campaign.status()["accuracy"]["value"]
    assert found < 0.3
    for row in audited:
        campaign.answer(row, label=campaign.wrong(row), ruling=True)
    assert campaign.status()["accuracy"]["value"] == found


@on_sqlite
def test_a_cancelled_audit_gives_no_figure_and_widens_the_next(campaign, runs):
    assert campaign.post("/audits").status_code == 422
    campaign.label(12)
    campaign.post("/audits", size=5)
    campaign.label(4)
    assert campaign.post("/audits/cancel").json()["accuracy"] is None
    assert campaign.post("/audits/cancel").status_code == 409
    campaign.post("/audits", size=5)
    campaign.answer(campaign.next()["row"], unsure=True)
    campaign.label(4)
    campaign.push(runs(3, seed=1))
    accuracy = campaign.status()["accuracy"]
    assert (accuracy["audit"]["number"], accuracy["audit"]["unsure"]) == (2, 1)
    assert accuracy["audit"]["level"] > 0.99
    assert "does not cover the 3 runs" in accuracy["statement"]


@on_sqlite
def test_a_spent_budget_asks_for_an_audit_which_is_not_counted_against_it(campaign):
    campaign.api.patch("/v1/campaigns/c", json={"budget": 12})
    assert len(campaign.label(99)) == 12
    assert campaign.next()["message"] == "The budget is spent."
    assert campaign.status()["advice"]["step"] == "audit"
    campaign.post("/audits", size=8)
    assert len(campaign.label(99)) == 8
    assert campaign.status()["advice"]["step"] == "finish"
    assert campaign.api.patch("/v1/campaigns/c", json={"budget": None}).json()["state"] == "open"


@on_sqlite
def test_it_says_when_more_labels_have_stopped_helping(campaign):
    campaign.label(15)
    assert campaign.status()["advice"]["step"] == "label"
    campaign.label(75)
    assert campaign.status()["advice"]["step"] == "audit"
