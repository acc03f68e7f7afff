"""Generated requests, valid and not, against names that exist and names that don't."""

from contextlib import closing

import httpx
import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from hotwash.schemas.registry import ANALYSES
from hotwash.serving.readiness import is_ready
from tests.servers import eventually
from tests.suite.processes import TOKEN, Services

ADMIN = {"Authorization": f"Bearer {TOKEN}"}
CHECKS = [not_a_server_error, checks.status_code_conformance, checks.response_schema_conformance]
COLUMNS = st.sampled_from(["losses", "verdict", "jamming", "range_km", "run_id", "*", "", "\0"])
VALUES = st.recursive(
    COLUMNS
    | st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(COLUMNS, inner, max_size=2),
    max_leaves=4,
)


@pytest.fixture
def api(db, database_url, tmp_path):
    """A real server, since its HTTP parser sees a request before the app does."""
    with closing(Services(tmp_path, database_url, f"filesystem://{tmp_path}/broker")) as services:
        services.start("orchestrator")
        eventually(lambda: is_ready(services.url))
        options = {"base_url": services.url, "timeout": 120, "trust_env": False}
        with httpx.Client(headers=ADMIN, **options) as client:
            yield client
        assert "Traceback" not in services.log("orchestrator"), services.log("orchestrator")[-3000:]


@pytest.fixture
def stocked(api, testbed_runs):
    """Puts back whatever a generated request deleted, and gives a job's id."""

    def stock():
        if api.get("/v1/campaigns/runs").status_code == 404:
            api.post("/v1/datasets/runs/runs", json=testbed_runs.to_dicts())
            api.post("/v1/campaigns", json={"name": "runs", "dataset": "runs"})

    stock()
    return stock, api.post("/v1/jobs", json={"kind": "mine", "dataset": "runs"}).json()["id"]


def many(times):
    examples = times * settings().max_examples
    return settings(max_examples=examples, suppress_health_check=list(HealthCheck))


def test_no_request_gets_a_500_or_an_answer_that_openapi_does_not_describe(api, stocked):
    stock, job_id = stocked
    schema = schemathesis.openapi.from_dict(api.get("/openapi.json").json())
    operations = [result.ok() for result in schema.get_all_operations()]
    open_ended = [op for op in operations if "{" in op.path or op.body or op.query]
    cases = [op.as_strategy(mode) for op in open_ended for mode in schemathesis.GenerationMode]

    @many(8)
    @given(st.one_of(cases), st.sampled_from([True, True, False]))
    def check(case, exists):
        if exists:
            known = {"name": "runs", "job_id": job_id}
            case.path_parameters = {k: known.get(k, v) for k, v in case.path_parameters.items()}
            if isinstance(case.body, dict) and "dataset" in case.body:
                case.body["dataset"] = "runs"
        case.call_and_validate(str(api.base_url), headers=ADMIN, checks=CHECKS)
        if case.method.upper() == "DELETE":
            stock()

    check()


@st.composite
def jobs(draw):
    kind = draw(st.sampled_from(list(ANALYSES)))
    fields = ANALYSES[kind].params_schema.model_fields
    usual = {"target": "verdict" if kind == "classify" else "losses", "targets": ["losses"]}
    required = {name: usual.get(name) for name, field in fields.items() if field.is_required()}
    params = draw(st.dictionaries(st.sampled_from(sorted(fields)), VALUES, max_size=2))
    return {"kind": kind, "dataset": "runs", "params": required | params}


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_any_parameters_are_accepted_or_refused_in_words(api, stocked):
    @many(8)
    @given(jobs())
    def check(job):
        response = api.post("/v1/jobs", json=job)
        assert response.status_code in (202, 404, 409, 422)
        assert response.is_success or isinstance(response.json()["detail"], str)

    check()
