"""Every route against every role. A new route is open to admins alone until it is listed here."""

import re
from typing import get_args

import pytest

from hotwash.schemas.tokens import AccessRole

PUBLIC = {"GET /healthz", "GET /readyz"}
EVERYONE = {"GET /v1/me"}
PUSHING = {"POST /v1/datasets/{name}/runs", "POST /v1/datasets/preview"}
LABELING = {
    "GET /v1/campaigns",
    "GET /v1/campaigns/{name}",
    "GET /v1/campaigns/{name}/labels",
    "GET /v1/campaigns/{name}/runs/{row}",
    "POST /v1/campaigns/{name}/labels",
    "POST /v1/campaigns/{name}/next",
    "POST /v1/campaigns/{name}/undo",
}
OPERATING = {
    "GET /metrics",
    "GET /v1/queues",
    "GET /v1/jobs",
    "DELETE /v1/jobs",
    "GET /v1/jobs/{job_id}",
    "DELETE /v1/jobs/{job_id}",
    "POST /v1/jobs/{job_id}/cancel",
    "POST /v1/jobs/{job_id}/retry",
}
ANALYSING = re.compile(r"\w+ /v1/(datasets|campaigns|jobs|models)\b")

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def statuses(api, headers):
    paths = api.get("/openapi.json").json()["paths"]
    return {
        f"{method.upper()} {path}": api.request(
            method, re.sub(r"{\w+}", "1", path.replace("{change}", "withdraw")), headers=headers
        ).status_code
        for path, methods in paths.items()
        for method in methods
    }


@pytest.mark.parametrize("role", get_args(AccessRole))
def test_a_role_reaches_its_own_routes_and_no_others(api, bearer, role):
    answers = statuses(api, bearer(role))
    own = {
        "admin": set(answers),
        "analyst": OPERATING | set(filter(ANALYSING.match, answers)),
        "expert": LABELING,
        "operator": OPERATING,
        "testbed": PUSHING,
        "client": set(),
    }[role]
    assert {route for route, status in answers.items() if status != 403} == own | EVERYONE | PUBLIC
    assert not [route for route, status in answers.items() if status == 401 or status >= 500]


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", "Basic YTpi"])
def test_without_a_valid_token_only_the_health_routes_answer(api, header):
    answers = statuses(api, {"Authorization": header})
    assert {route for route, status in answers.items() if status != 401} == PUBLIC
    assert api.get("/openapi.json", headers={"Authorization": header}).status_code == 401
