"""A scorer on a real socket, and the store behind it."""

import socket
import threading
import uuid
from contextlib import contextmanager

import httpx
import uvicorn
from prometheus_client.parser import text_string_to_metric_families

from hotwash.analyses.model_file import to_bytes
from hotwash.schemas.settings import Settings
from hotwash.schemas.tokens import NewToken
from hotwash.store import models, tokens
from hotwash_scorer.app import create_app
from hotwash_scorer.fast_route import FastRoute
from tests.servers import eventually

ADMIN_TOKEN = "the-first-admin-token"
ADMIN = {"Authorization": f"Bearer {ADMIN_TOKEN}"}
TRACK = {"kind": "large", "speed": 450, "range_km": 120.5}


@contextmanager
def running_scorer(database_url, folder):
    """An admin's client of a scorer that runs in a thread of this process."""
    app = create_app(Settings(dir=folder, database_url=database_url, token=ADMIN_TOKEN))
    server = uvicorn.Server(uvicorn.Config(app, http=FastRoute, log_config=None, access_log=False))
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    thread = threading.Thread(target=server.run, args=([listener],))
    thread.start()
    try:
        eventually(lambda: server.started)
        with httpx.Client(base_url=url, headers=ADMIN, timeout=120, trust_env=False) as client:
            yield client
    finally:
        server.should_exit = True
        thread.join()


def store(db, name, model, file=None):
    new = models.NewVersion(file or to_bytes(model), model.kind, [f.name for f in model.features])
    with db.writing() as connection:
        return models.add_version(db, connection, name, new, created_by="admin")


def bearer(db, role, name=None, **options):
    issued = tokens.issue(db, NewToken(name=name or uuid.uuid4().hex, role=role, **options))
    return {"Authorization": f"Bearer {issued.token}"}


def post(scorer, rows, name="air", headers=None, **params):
    return scorer.post(
        f"/v1/models/{name}/score", json={"rows": rows}, headers=headers, params=params
    )


def results(scorer, rows, name="air", **params):
    response = post(scorer, rows, name, **params)
    assert response.status_code == 200, response.text
    return response.json()["results"]


def live_version(scorer, name="air"):
    return post(scorer, [TRACK], name).json().get("version")


def metric(scorer, name, **labels):
    """The sum of the samples that have this name and these labels."""
    families = text_string_to_metric_families(scorer.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples if sample.name == name]
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())
