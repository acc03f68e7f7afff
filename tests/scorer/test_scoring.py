import json

import numpy as np
import pandas as pd
import pytest
import xgboost

import hotwash
from hotwash.analyses.labeling.labeler import PoolLabeler
from hotwash.errors import InvalidInput, NotFound
from hotwash.learning.model import Model
from hotwash.schemas.features import Feature
from hotwash.schemas.labeling import PoolParams
from hotwash.schemas.scoring import Scores
from hotwash.tables.matrix import to_matrix
from hotwash.tables.reading import load_table
from hotwash.tables.selection import select
from hotwash_scorer.counters import Counters
from hotwash_scorer.scoring import answer_at_once
from hotwash_scorer.served import Served
from tests.scorer.rig import ADMIN_TOKEN, TRACK, post, results, store


def scores(answers):
    return [answer["score"] for answer in answers]


def test_scores_and_intervals_are_the_models_own_in_the_rows_order(scorer, threat, tracks):
    rows = tracks.with_row_index("id").to_dicts()
    answer = Scores.model_validate_json(post(scorer, rows).content)
    assert (answer.model, answer.version) == ("air", 1)
    assert [result.id for result in answer.results] == list(range(80))
    assert [result.score for result in answer.results] == threat.predict(tracks).tolist()
    intervals = [[result.low, result.high] for result in answer.results]
    assert intervals == threat.predict_interval(tracks).tolist()


@pytest.mark.parametrize("copies", [1, 125])
def test_ranks_run_from_the_highest_score_and_ties_keep_their_order(scorer, tracks, copies):
    answers = results(scorer, tracks.to_dicts() * copies)
    by_score = sorted(answers, key=lambda answer: -answer["score"])
    assert [answer["rank"] for answer in by_score] == list(range(1, 80 * copies + 1))


def test_a_score_does_not_depend_on_the_other_rows(scorer, tracks):
    rows = [*tracks.to_dicts()[:19], TRACK | {"speed": None}]
    alone = [results(scorer, [row])[0]["score"] for row in rows]
    assert scores(results(scorer, rows)) == alone
    assert scores(results(scorer, [*rows, {}] * 100)) == [*alone, None] * 100


def test_key_order_spelling_and_extra_fields_change_nothing(scorer):
    plain = {"kind": "Cruise Missile", "speed": 450, "range_km": 120.5}
    other = {"note": [{}], "range_km": "120.5", "speed": 450.0, "kind": "  cruise   MISSILE "}
    first, second, again = results(scorer, [plain, other, other])
    assert first["score"] == second["score"] == again["score"]
    assert "warnings" not in second


@pytest.mark.parametrize(
    ("row", "named"),
    [
        ({"kind": "large", "range_km": 1}, "lacks 'speed'"),
        (TRACK | {"kind": "balloon"}, "'kind' is 'balloon', an unknown word"),
        (TRACK | {"kind": ["large"]}, "'kind'"),
        (TRACK | {"speed": "fast"}, "'speed' is 'fast'"),
        (TRACK | {"speed": "inf"}, "'speed'"),
        (TRACK | {"speed": True}, "'speed'"),
        (TRACK | {"speed": 1e300}, "'speed'"),
        (TRACK | {"speed": {"value": 1}}, "'speed'"),
        (dict.fromkeys(TRACK), "Every field is null"),
        ([450, 120.5], "must be an object"),
    ],
)
def test_one_bad_track_gets_an_error_and_the_others_are_scored(scorer, row, named):
    before, bad, after = results(scorer, [TRACK | {"id": "A"}, row, TRACK | {"id": "C"}])
    assert (bad["score"], bad["rank"]) == (None, None)
    assert named in bad["error"]
    assert [(x["id"], x["rank"]) for x in (before, after)] == [("A", 1), ("C", 2)]

    refusal = post(scorer, [row])
    assert refusal.status_code == 422
    assert named in refusal.json()["detail"]


def test_the_literals_that_python_writes_for_nan_and_infinity_affect_only_their_rows(scorer):
    rows = [TRACK | {"speed": speed} for speed in (None, float("nan"), float("inf"))]
    body = json.dumps({"rows": [*rows, TRACK | {"id": "\ud800"}]})
    null, nan, infinite, odd = scorer.post("/v1/models/air/score", content=body).json()["results"]
    assert nan["score"] == null["score"] is not None
    assert "'speed' is 'Infinity'" in infinite["error"]
    assert odd["rank"] in (1, 3)


def test_a_null_is_scored_with_a_wider_interval(scorer):
    known, unknown = results(scorer, [TRACK, TRACK | {"speed": None}])
    assert unknown["high"] - unknown["low"] > known["high"] - known["low"]


@pytest.mark.parametrize("field", ["kind", "speed"])
def test_a_mark_for_a_blank_is_scored_as_the_library_scores_it(scorer, threat, field):
    rows = [TRACK | {field: blank} for blank in (None, "N/A", " #div/0! ")]
    assert scores(results(scorer, rows)) == threat.predict(rows).tolist()
    assert len(set(threat.predict(rows))) == 1


def test_a_value_outside_the_training_range_is_scored_with_a_warning(scorer):
    _, far = results(scorer, [{}, TRACK | {"speed": 5000}])
    assert far["rank"] == 1
    assert far["warnings"][0].startswith("'speed' is 5000, outside the training range of 1")


def test_contributions_and_the_base_add_up_to_the_score(scorer, tracks):
    rows = tracks.to_dicts()
    bad, *explained = results(scorer, [{}, *rows], explain=True)
    assert "contributions" not in bad
    assert scores(explained) == scores(results(scorer, rows))
    for result in explained:
        assert list(result["contributions"]) == tracks.columns
        total = result["base"] + sum(result["contributions"].values())
        assert total == pytest.approx(result["score"], abs=1e-5)


def test_a_rule_base_gives_its_label_and_rule_and_takes_an_unseen_word(scorer):
    rows = [TRACK | {"speed": 800}, TRACK | {"kind": "balloon"}, {"id": 7}]
    fast, unseen, bad = results(scorer, rows, "levels", explain=True)
    assert fast == {"id": None, "label": "High", "rule": 1, "reason": "speed > 500"}
    assert (unseen["label"], unseen["rule"]) == ("Low", 2)
    assert "unknown word" in unseen["warnings"][0]
    assert (bad["id"], bad["label"]) == (7, None)


def test_a_labeling_model_gives_its_label_and_confidence(scorer, shared_db, tracks):
    labeler = PoolLabeler(select(load_table(tracks), PoolParams()), PoolParams(), None)
    labeler.tell(range(30), ["fast" if speed > 500 else "slow" for speed in tracks["speed"][:30]])
    model = labeler.freeze()
    store(shared_db, "verdicts", model)
    answers = results(scorer, tracks.to_dicts(), "verdicts")
    expected = model.outputs(to_matrix(tracks, model.features))["label"]
    assert [answer["label"] for answer in answers] == expected.tolist()
    assert all(0.5 <= answer["confidence"] <= 1 for answer in answers)
    assert "no explanations" in post(scorer, [TRACK], "verdicts", explain=True).json()["detail"]


class Reciprocal(Model):
    kind, features, targets = "threat", (Feature(name="x", type="number"),), ("y",)
    state = restore = None

    def outputs(self, matrix):
        with np.errstate(divide="ignore"):
            return {"score": 1 / matrix[:, 0]}


def test_a_score_that_is_not_finite_is_its_rows_error_and_takes_no_rank():
    served = Served("m", 1, "digest", Reciprocal(), Counters())
    answer = answer_at_once(served, b'{"rows": [{"x": 0}, {"x": 2}, {}, {"x": 1}]}')
    answers = json.loads(answer)["results"]
    assert [x["rank"] for x in answers] == [None, 2, None, 1]
    assert ["error" in x for x in answers] == [True, False, True, False]


def test_the_client_scores_frames_and_describes_models(scorer, threat, tracks):
    url = str(scorer.base_url)
    with hotwash.Client(url, ADMIN_TOKEN, scorer_url=url) as client:
        for rows in (tracks, tracks.to_pandas(), iter(tracks.to_dicts())):
            answer = client.score("air", rows, version=1)
            assert [result.score for result in answer.results] == threat.predict(tracks).tolist()
        assert client.score("air", [TRACK], explain=True).results[0].contributions
        kind, speed, _ = client.served_model("air").fields
        assert kind.words == ["Cruise Missile", "large", "small"]
        assert (speed.min, speed.max) == (tracks["speed"].min(), tracks["speed"].max())
        assert client.served_model("levels").labels == ["High", "Low"]
        with pytest.raises(NotFound, match="the scorer has 'air'"):
            client.score("sea", [TRACK])
        with pytest.raises(InvalidInput, match="list of dicts"):
            client.score("air", TRACK)


def test_a_model_from_xgboost_takes_its_flags_as_true_and_false(scorer, shared_db):
    flags = pd.DataFrame({"hostile": [True, False] * 10})
    regressor = xgboost.XGBRegressor(n_estimators=3).fit(flags, [1, 0] * 10)
    store(shared_db, "flags", hotwash.ThreatModel.from_xgboost(regressor).model_)
    answers = results(scorer, flags.to_dict("records"), "flags")
    assert [x["score"] for x in answers] == regressor.predict(flags).tolist()
