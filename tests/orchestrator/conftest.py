import pytest
from fastapi.testclient import TestClient

from hotwash.schemas.settings import Settings
from hotwash.serving.startup import prepare_database
from hotwash_orchestrator.app import create_app

ADMIN_TOKEN = "the-first-admin-token"


@pytest.fixture
def api(db, database_url, tmp_path):
    """An orchestrator in this process, with no workers, called with an admin's token."""
    settings = Settings(
        dir=tmp_path,
        database_url=database_url,
        broker_url=f"filesystem://{tmp_path}/broker",
        token=ADMIN_TOKEN,
    )
    prepare_database(db, settings)
    headers = {"Authorization": f"Bearer {ADMIN_TOKEN}"}
    with TestClient(create_app(settings), headers=headers) as client:
        yield client


@pytest.fixture
def bearer(api):
    """Issues a token, and returns the headers that carry it."""

    def issue(role, name=None):
        token = api.post("/v1/tokens", json={"name": name or f"{role}-1", "role": role}).json()
        return {"Authorization": f"Bearer {token['token']}"}

    return issue
