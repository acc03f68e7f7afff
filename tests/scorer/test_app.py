import os
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tests.scorer.rig import ADMIN, ADMIN_TOKEN, TRACK, metric, post
from tests.servers import eventually, free_port

CHECKS = [not_a_server_error, checks.status_code_conformance, checks.response_schema_conformance]
# A worker that dies during a health check is only noticed when that check times out, after 60 s.
PATIENCE_S = 90


@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode))
def test_no_request_gets_a_500_or_an_answer_that_openapi_does_not_describe(scorer, mode):
    schema = schemathesis.openapi.from_dict(scorer.get("/openapi.json").json())
    operations = [result.ok() for result in schema.get_all_operations()]
    cases = [op.as_strategy(mode) for op in operations if "{" in op.path]

    @settings(max_examples=3 * settings().max_examples, suppress_health_check=list(HealthCheck))
    @given(st.one_of(cases), st.sampled_from(["air", "levels", None]))
    def check(case, name):
        if name:
            case.path_parameters["name"] = name
        case.call_and_validate(str(scorer.base_url), headers=ADMIN, checks=CHECKS)

    check()


def test_openapi_describes_the_bodies_that_routes_read_themselves(scorer):
    document = scorer.get("/openapi.json").json()
    posts = [item["post"] for item in document["paths"].values() if "post" in item]
    assert len(posts) == 3
    for operation in posts:
        for part in (operation["requestBody"], operation["responses"]["200"]):
            name = part["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
            assert document["components"]["schemas"][name]["properties"]
        assert operation["security"] == [{"token": []}]


def test_workers_share_their_metrics_and_load_no_training_library(shared_db, tmp_path):
    port = free_port()
    environment = os.environ | {
        "HOTWASH_DATABASE_URL": str(shared_db.engine.url),
        "HOTWASH_DIR": str(tmp_path),
        "HOTWASH_TOKEN": ADMIN_TOKEN,
    }
    command = ["-m", "hotwash", "serve", "scorer", "--port", str(port), "--workers", "2"]
    server = psutil.Popen([sys.executable, *command], env=environment, stderr=subprocess.DEVNULL)
    fresh = httpx.Limits(max_keepalive_connections=0)
    url = f"http://127.0.0.1:{port}"
    try:
        with httpx.Client(base_url=url, headers=ADMIN, limits=fresh, timeout=120) as scorer:

            def both_started():
                found = [p for p in server.children() if p.net_connections()]
                started = [p for p in found if any(".counts" in f.path for f in p.open_files())]
                return len(started) == 2 and started

            workers = eventually(both_started)
            for resting in workers:
                resting.suspend()
                try:
                    assert post(scorer, [TRACK] * 3).status_code == 200
                finally:
                    resting.resume()
            assert metric(scorer, "hotwash_scorer_requests_total", status="200") == 2
            assert metric(scorer, "hotwash_model_score_count", model="air") == 6

            for worker in workers:
                packages = {part for m in worker.memory_maps() for part in Path(m.path).parts}
                assert "numba" in packages
                assert not packages & {"torch", "sklearn", "xgboost", "polars"}
            workers[0].kill()
            workers[0].wait(PATIENCE_S)
            assert metric(scorer, "hotwash_scorer_requests_total", status="200") == 2
    finally:
        server.terminate()
        server.wait(PATIENCE_S)
