import time

import sqlalchemy as sa

from hotwash.store.tables import tokens
from tests.orchestrator.conftest import ADMIN_TOKEN

NOBODY = {"Authorization": ""}


def test_a_token_is_shown_once_and_stored_only_as_a_hash(api, db):
    secret = api.post("/v1/tokens", json={"name": "bench", "role": "testbed"}).json()["token"]
    me = api.get("/v1/me", headers={"Authorization": f"Bearer {secret}"})
    assert me.json() == {"name": "bench", "role": "testbed"}
    with db.reading() as connection:
        stored = str(connection.execute(sa.select(tokens)).all())
    assert "bench" in stored
    assert all(text not in stored + api.get("/v1/tokens").text for text in (secret, ADMIN_TOKEN))


def test_a_revoked_token_stops_working_and_frees_its_name(api, bearer):
    headers = bearer("analyst", "first")
    assert api.post("/v1/tokens", json={"name": "first", "role": "expert"}).status_code == 409
    assert api.get("/v1/jobs", headers=headers).status_code == 200
    assert api.delete("/v1/tokens/first").status_code == 204
    assert api.get("/v1/jobs", headers=headers).status_code == 401
    assert api.post("/v1/tokens", json={"name": "first", "role": "expert"}).status_code == 201


def test_an_expired_token_is_refused(api):
    new = {"name": "brief", "role": "analyst", "expires_in_days": 1e-7}
    token = api.post("/v1/tokens", json=new).json()["token"]
    time.sleep(0.02)
    assert api.get("/v1/me", headers={"Authorization": f"Bearer {token}"}).status_code == 401


def test_the_last_admin_cannot_lock_everyone_out(api):
    assert api.delete("/v1/tokens/admin").status_code == 409


def test_a_sign_in_link_works_once_and_is_no_token(api):
    link = api.post("/v1/tokens/admin/sign-in").json()["path"]
    as_bearer = {"Authorization": f"Bearer {link.partition('=')[2]}"}
    assert api.get("/v1/me", headers=as_bearer).status_code == 401
    cookie = api.get(link, headers=NOBODY, follow_redirects=False).headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=lax" in cookie
    assert api.get("/v1/me", headers=NOBODY).json()["name"] == "admin"
    assert api.get(link, headers=NOBODY, follow_redirects=False).status_code == 401


def test_a_cookie_alone_changes_nothing(api):
    api.post("/sign-in", data={"token": ADMIN_TOKEN}, headers=NOBODY, follow_redirects=False)
    assert api.get("/v1/tokens", headers=NOBODY).status_code == 200
    forged = api.post("/v1/tokens", json={"name": "x", "role": "admin"}, headers=NOBODY)
    assert forged.status_code == 403


def test_a_caller_is_identified_before_the_body_is_read(api):
    assert api.post("/v1/jobs", content="{", headers=NOBODY).status_code == 401


def test_an_oversized_body_is_refused_whether_or_not_it_says_its_size(api):
    body = b" " * (2**23 + 1)
    for content in (body, iter([body])):
        response = api.post("/v1/jobs", content=content)
        assert (response.status_code, "limit of 8 MB" in response.text) == (413, True)
