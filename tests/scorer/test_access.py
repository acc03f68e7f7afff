import re
from typing import get_args

import pytest

from hotwash.schemas.tokens import AccessRole
from hotwash.store import tokens
from tests.scorer.rig import TRACK, bearer, post
from tests.servers import eventually

ROLES = get_args(AccessRole)
PUBLIC = {"/healthz", "/readyz"}
OPEN_TO = {"/metrics": {"operator", "admin"}, "/openapi.json": set(ROLES)}


@pytest.mark.parametrize("role", [*ROLES, "unknown", "none"])
def test_every_route_admits_only_its_roles(scorer, shared_db, role):
    strangers = {"unknown": {"Authorization": "Bearer hw_unknown"}, "none": {"Authorization": ""}}
    headers = strangers.get(role) or bearer(shared_db, role)
    paths = scorer.get("/openapi.json").json()["paths"] | {"/openapi.json": ["get"]}
    assert len(paths) > 12
    for path, methods in paths.items():
        url = re.sub(r"\{version\}", "1", path.replace("{name}", "air"))
        for method in methods:
            status = scorer.request(
                method, url, headers=headers, json={"rows": [TRACK]}
            ).status_code
            if path in PUBLIC or role in OPEN_TO.get(path, {"client", "analyst", "admin"}):
                assert status not in (401, 403, 404), path
            else:
                assert status == (401 if role in strangers else 403), path


def test_a_new_token_works_at_once_and_a_revoked_one_soon_stops(scorer, shared_db):
    headers = bearer(shared_db, "client", "console-7")
    assert post(scorer, [TRACK], headers=headers).status_code == 200
    tokens.revoke(shared_db, "console-7")
    eventually(lambda: post(scorer, [TRACK], headers=headers).status_code == 401)
    assert post(scorer, [TRACK], headers=headers).headers["WWW-Authenticate"] == "Bearer"
