"""Clients read the answers of a later release, while requests stay strict."""

import json
from types import SimpleNamespace

import httpx
import pytest

import hotwash
from hotwash.cli.main import main
from hotwash.errors import InvalidInput
from hotwash.schemas.base import Schema
from hotwash.schemas.datasets import Receipt
from hotwash.schemas.responses import received
from hotwash.schemas.scoring import Scores
from hotwash.schemas.settings import Settings
from hotwash_scorer.app import create_app as create_scorer

NEW_WORDS = {"role": "weight", "stop_reason": "deadline"}


@pytest.fixture
def database_url(tmp_path):
    return f"sqlite:///{tmp_path}/hotwash.db"


def descendants(schema):
    for child in schema.__subclasses__():
        yield child
        yield from descendants(child)


def from_a_later_release(answer, words=None):
    """The same JSON with one more field in every schema's object, and with other `words`."""
    shapes = {frozenset(schema.model_fields) for schema in descendants(Schema)}

    def extended(value):
        if isinstance(value, list):
            return [extended(item) for item in value]
        if not isinstance(value, dict):
            return value
        fields = {name: extended(item) for name, item in value.items()}
        if frozenset(fields) not in shapes:
            return fields
        changed = {name: word for name, word in (words or {}).items() if name in fields}
        return fields | changed | {"added_later": {"depth": [1]}}

    return extended(answer)


@pytest.fixture
def client(api, monkeypatch):
    """A client of the real orchestrator, whose every JSON answer gains fields and words."""

    def request(*arguments, **options):
        response = api.request(*arguments, **options)
        if response.is_success and response.headers.get("content-type") == "application/json":
            later = from_a_later_release(response.json(), NEW_WORDS)
            assert later != response.json()
            return httpx.Response(response.status_code, json=later)
        return response

    monkeypatch.setenv("HOTWASH_TOKEN", "unused")
    http = SimpleNamespace(request=request, close=lambda: None)
    monkeypatch.setattr("httpx.Client", lambda **_: http)
    return hotwash.Client()


def test_the_client_drops_unknown_fields_and_keeps_unknown_words(client, testbed_runs):
    assert client.push("d", testbed_runs).rows == 200
    assert [dataset.name for dataset in client.datasets()] == ["d"]
    assert {column.role for column in client.dataset("d").columns} == {"weight"}
    assert "added_later" not in client.dataset("d").model_dump_json()
    assert client.declare("d", key="run_id").key == "run_id"
    assert client.batches("d")[0].rows_added == 200
    assert client.withdraw("d", row=0).rows == 199

    job = client.submit("reduce", "d")
    assert [listed.id for listed in client.jobs()] == [job.id]
    assert sum(queue.queued for queue in client.queues().queues) == 1
    assert client.cancel(job.id).state == "cancelled"

    assert client.create_campaign("c", "d").settings.dataset == "d"
    assert [campaign.stop_reason for campaign in client.campaigns()] == ["deadline"]
    row = client.next_run("c").row
    assert client.answer("c", row, "satisfied").labeled == 1
    assert client.issue_token("ada", "expert").role == "weight"
    assert "ada" in [token.name for token in client.tokens()]


def test_a_command_shows_a_role_that_it_does_not_know(client, capsys):
    client.push("d", [{"x": 1}])
    with pytest.raises(SystemExit) as stop:
        main(["describe", "--dataset", "d"])
    assert stop.value.code == 0
    assert "weight" in capsys.readouterr().out


def test_a_jobs_report_is_read_whatever_it_has_gained(client, testbed_runs):
    report = hotwash.reduce(testbed_runs)
    client.push("d", testbed_runs)
    later = from_a_later_release(json.loads(report.model_dump_json()))
    assert "added_later" in later["scope"]
    job = client.submit("reduce", "d").model_copy(update={"report": later})
    assert client.report(job) == report


def test_a_score_keeps_its_further_outputs():
    answer = {"model": "m", "version": 1, "new": 1, "results": [{"prediction_losses": 2.5}]}
    assert received(Scores, answer).results[0].prediction_losses == 2.5


def test_an_answer_that_lacks_a_field_is_refused_in_words():
    with pytest.raises(InvalidInput, match="can't read the answer: 'rows' is required"):
        received(Receipt, b'{"batch": 1, "rows_added": 1}')


def test_requests_still_refuse_unknown_fields_and_words(client, api):
    client.push("d", [{"x": 1}])
    assert client.dataset("d").columns[0].role == "weight"
    for body in ({"added_later": 1}, {"roles": {"x": "weight"}}):
        assert api.put("/v1/datasets/d", json=body).status_code == 422
        with pytest.raises(InvalidInput):
            client.declare("d", **body)
    with pytest.raises(InvalidInput, match="'added_later' is not a known option"):
        client.submit("reduce", "d", {"added_later": 1})


def closed_schemas(document, part):
    """The names of the schemas that forbid further fields, among those that routes' `part` use."""
    schemas = document["components"]["schemas"]
    routes = [route for path in document["paths"].values() for route in path.values()]
    texts = [json.dumps(route.get(part)) for route in routes]
    reached = set()
    while texts:
        text = texts.pop()
        found = {name for name in schemas.keys() - reached if f'/schemas/{name}"' in text}
        reached |= found
        texts += [json.dumps(schemas[name]) for name in found]
    assert reached
    return {name for name in reached if schemas[name].get("additionalProperties") is False}


def test_openapi_leaves_responses_open_and_requests_closed(api, database_url, tmp_path):
    orchestrator = api.get("/openapi.json").json()
    scorer = create_scorer(Settings(dir=tmp_path, database_url=database_url)).openapi()
    assert closed_schemas(orchestrator, "responses") == set()
    assert closed_schemas(scorer, "responses") == set()
    assert {"Declaration", "NewJob"} <= closed_schemas(orchestrator, "requestBody")
