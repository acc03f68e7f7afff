import pytest

from tests.scorer.rig import TRACK, metric, post, results, store


def test_drift_shows_in_each_fields_counts_and_the_models_shares(scorer, shared_db, threat):
    store(shared_db, "drifting", threat.model_)
    changes = [{}, {"speed": None}, {"speed": None}, {"kind": "balloon"}, {"range_km": 999}]
    rows = [TRACK | change for change in changes]
    scores = [x["score"] for x in results(scorer, rows, "drifting") if x["score"] is not None]
    results(scorer, rows, "drifting")
    assert post(scorer, rows[3:4] * 2, "drifting").status_code == 422

    def read(name, **labels):
        return metric(scorer, f"hotwash_model_{name}", model="drifting", version="1", **labels)

    assert [read("rows_total", outcome=x) for x in ("scored", "refused")] == [8, 4]
    assert read("inputs_total", field="speed", state="null") == 4
    assert read("inputs_total", field="kind", state="unknown") == 4
    assert read("inputs_total", field="range_km", state="out_of_range") == 2
    assert read("inputs_total") == 10
    assert read("input_share", state="null") == 4 / 36
    assert read("score_count") == read("score_bucket", le="+Inf") == 8
    assert read("score_sum") == pytest.approx(2 * sum(scores))
    assert read("score_bucket", le="0.6") == 2 * sum(score <= 0.6 for score in scores) > 0


def test_labels_are_counted(scorer):
    before = metric(scorer, "hotwash_model_labels_total", model="levels", label="Low")
    results(scorer, [TRACK, TRACK, TRACK | {"speed": 800}], "levels")
    assert metric(scorer, "hotwash_model_labels_total", model="levels", label="Low") == before + 2


def test_each_request_for_scores_is_counted_once_by_its_status(scorer):
    def counts():
        name, statuses = "hotwash_scorer_requests_total", ("200", "401", "404", "422")
        timed = metric(scorer, "hotwash_scorer_request_seconds_count")
        return [*(metric(scorer, name, status=status) for status in statuses), timed]

    before = counts()
    post(scorer, [TRACK])
    post(scorer, [TRACK] * 2000)
    post(scorer, [TRACK], headers={"Authorization": "Bearer no"})
    post(scorer, [TRACK], "sea")
    post(scorer, [{}])
    assert [now - then for now, then in zip(counts(), before, strict=True)] == [2, 1, 1, 1, 5]
