import pytest

import hotwash
from hotwash.analyses.model_file import to_bytes


@pytest.fixture(scope="module")
def files(testbed_runs):
    def fitted(*columns):
        rules = hotwash.RuleClassifier().fit(testbed_runs[columns], testbed_runs["verdict"])
        return to_bytes(rules.model_)

    return {"narrow": fitted("range_km"), "wide": fitted("range_km", "jamming")}


def upload(api, file):
    return api.post("/v1/models/rules/versions", content=file)


def live_after(api, action, **body):
    response = api.post(f"/v1/models/rules/{action}", json=body)
    return response.json().get("live", response.status_code)


def test_the_first_version_goes_live_and_later_ones_wait(api, files):
    assert [upload(api, files["narrow"]).json()["live"] for _ in range(3)] == [1, 1, 1]
    assert [live_after(api, "promote", version=number) for number in (3, 2, 9)] == [3, 2, 404]
    assert [live_after(api, "rollback") for _ in range(3)] == [3, 1, 409]
    assert api.get("/v1/models/rules/versions/2").content == files["narrow"]


def test_a_version_that_needs_new_fields_is_promoted_only_by_force(api, files):
    upload(api, files["narrow"]), upload(api, files["wide"])
    refusal = api.post("/v1/models/rules/promote", json={"version": 2})
    assert (refusal.status_code, "needs 'jamming'" in refusal.text) == (409, True)
    assert live_after(api, "promote", version=2, force=True) == 2


def test_nothing_that_is_served_is_deleted_silently(api, files):
    upload(api, files["narrow"]), upload(api, files["narrow"])
    assert api.delete("/v1/models/rules/versions/1").status_code == 409
    assert api.delete("/v1/models/rules").status_code == 409
    assert api.delete("/v1/models/rules/versions/2").status_code == 204
    assert [v["version"] for v in upload(api, files["narrow"]).json()["versions"]] == [1, 3]
    assert api.delete("/v1/models/rules?force=true").status_code == 204
    assert api.get("/v1/models").json() == []


def test_a_damaged_upload_is_refused(api, files):
    assert upload(api, files["wide"][:-30]).status_code == 422
    assert api.get("/v1/models").json() == []


def test_an_xgboost_file_or_a_score_sent_here_is_pointed_the_right_way(api):
    assert "from_xgboost" in upload(api, b'{"learner": {}}').json()["detail"]
    assert "port of its own" in api.post("/v1/models/rules/score", json={}).json()["detail"]
