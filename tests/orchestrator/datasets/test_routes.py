import gzip
import io
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from hotwash.store import datasets
from hotwash_orchestrator.datasets.media import PARQUET, XLSX

RUNS = "/v1/datasets/d/runs"
CSV = {"Content-Type": "text/csv"}


def stored(api):
    return pl.read_parquet(api.get(RUNS, headers={"Accept": PARQUET}).content)


def test_every_format_adds_the_same_runs(api, testbed_runs):
    parquet, xlsx = io.BytesIO(), io.BytesIO()
    runs = testbed_runs.head(30)
    runs.write_parquet(parquet)
    runs.write_excel(xlsx)
    bodies = {
        "text/csv": runs.write_csv(),
        "application/json": runs.write_json(),
        "application/x-ndjson": runs.select(reversed(runs.columns)).write_ndjson(),
        "text/csv; charset=utf-16": runs.write_csv(separator=";").encode("utf-16"),
        "application/gzip": gzip.compress(runs.write_csv().encode()),
        PARQUET: parquet.getvalue(),
        XLSX: xlsx.getvalue(),
    }
    for batch, (kind, body) in enumerate(bodies.items(), start=1):
        answer = api.post(RUNS, content=body, headers={"Content-Type": kind})
        assert answer.status_code == 201, answer.text
        receipt = answer.json()
        assert (receipt["batch"], receipt["rows_added"], receipt["rows"]) == (batch, 30, 30 * batch)
        assert receipt["columns_added"] == (runs.columns if batch == 1 else [])
    assert_frame_equal(stored(api), pl.concat([runs] * len(bodies)), rel_tol=1e-14, abs_tol=0)
    described = api.get("/v1/datasets/d").json()
    assert described["rows"] == 210
    assert [column["name"] for column in described["columns"]] == runs.columns
    assert [item["name"] for item in api.get("/v1/datasets").json()] == ["d"]


def test_a_refused_push_stores_nothing_and_names_the_column(api):
    assert api.post(RUNS, content="x,x\n1,2\n", headers=CSV).status_code == 422
    assert api.get("/v1/datasets/d").status_code == 404
    api.post(RUNS, json=[{"speed": 1}])
    answer = api.post(RUNS, json=[{"speed": 2, "new": 1}, {"speed": "fast"}])
    assert answer.status_code == 422
    assert "run 2, column 'speed': 'fast'" in answer.json()["detail"]
    for body in (b"", b"[]", b"[1]", b"{", b'[{"speed": 1}', b"[{}]"):
        answer = api.post(RUNS, content=body, headers={"Content-Type": "application/json"})
        assert answer.status_code == 422, body
    assert stored(api).to_dicts() == [{"speed": 1}]


@pytest.mark.parametrize(
    ("body", "media_type"),
    [('{"run": 2, "speed": Infinity}', "application/json"), ("run,speed\n2,inf\n", "text/csv")],
)
@pytest.mark.parametrize("first", [1, 1.5])
def test_one_run_with_an_infinite_value_is_stored_with_a_blank(api, first, body, media_type):
    api.post(RUNS, json=[{"run": 1, "speed": first}])
    answer = api.post(RUNS, content=body, headers={"Content-Type": media_type})
    assert answer.json()["notes"] == ["Read infinite values as blanks: 1 in 'speed'."]
    assert stored(api).rows() == [(1, first), (2, None)]


def test_concurrent_pushes_under_one_key_add_their_runs_once(api):
    def push(number):
        headers = {"Idempotency-Key": f"k{number % 10}"}
        return api.post(RUNS, json=[{"x": number % 10}], headers=headers).json()

    with ThreadPoolExecutor(8) as pool:
        receipts = list(pool.map(push, range(40)))
    assert receipts == receipts[:10] * 4
    assert sorted(stored(api)["x"]) == list(range(10))
    for body in ([{"x": 77}], [{"x": 1, "y": 2}]):
        assert api.post(RUNS, json=body, headers={"Idempotency-Key": "k1"}).status_code == 409


def test_options_in_the_query_settle_an_upload(api):
    body = "id,when,x\n1,01/02/2024,-999\n2,03/02/2024,5\n"
    assert "--date-order" in api.post(RUNS, content=body, headers=CSV).json()["detail"]
    query = {"date_order": "dmy", "missing": "-999", "types": "id=text"}
    preview = api.post("/v1/datasets/preview", content=body, params=query, headers=CSV).json()
    assert [column["type"] for column in preview["columns"]] == ["text", "time", "number"]
    assert api.get("/v1/datasets").json() == []
    api.post(RUNS, content=body, params=query, headers=CSV)
    assert api.get(RUNS).text == "id,when,x\n1,2024-02-01,\n2,2024-02-03,5\n"
    assert api.post(RUNS, content=body, params={"decimal": "x"}, headers=CSV).status_code == 422


def test_withdrawn_runs_leave_the_download_and_keep_their_rows(api):
    api.post(RUNS, json=[{"x": 0}, {"x": 1}])
    api.post(RUNS, json=[{"x": 2}, {"x": 3}])
    assert api.post("/v1/datasets/d/batches/1/withdraw").json() == {"rows_changed": 2, "rows": 2}
    assert api.post(f"{RUNS}/1/restore").json() == {"rows_changed": 1, "rows": 3}
    answer = api.get(RUNS, params={"row_column": "row", "where": "x < 3"})
    assert answer.text == "row,x\n1,1\n2,2\n"
    batches = api.get("/v1/datasets/d/batches").json()
    assert [(batch["batch"], batch["rows_withdrawn"]) for batch in batches] == [(2, 0), (1, 1)]
    for path in ("batches/3", "runs/4", "runs/-1", f"runs/{10**30}"):
        assert api.post(f"/v1/datasets/d/{path}/withdraw").status_code == 404


def test_a_dataset_in_use_is_not_deleted(api, db, testbed_runs):
    api.post(RUNS, content=testbed_runs.write_csv(), headers=CSV)
    before = datasets.snapshot(db, "d")
    job = api.post("/v1/jobs", json={"kind": "reduce", "dataset": "d", "params": {}}).json()
    answer = api.delete("/v1/datasets/d")
    assert answer.status_code == 409
    assert job["id"] in answer.json()["detail"]
    api.post(f"/v1/jobs/{job['id']}/cancel")
    assert api.delete("/v1/datasets/d").status_code == 204
    api.post(RUNS, content=testbed_runs.write_csv(), headers=CSV)
    with pytest.raises(Exception, match="no dataset 'd'"):
        datasets.load(db, before)


def test_one_run_of_very_many_columns_is_stored_like_any_other(api):
    runs = [{f"indicator_{n}": n + row / 4 for n in range(1200)} for row in range(3)]
    for run in runs:
        assert api.post(RUNS, json=[run]).status_code == 201
    assert stored(api).to_dicts() == runs


def test_a_form_upload_is_refused_and_told_how_to_send_the_file(api):
    answer = api.post(RUNS, files={"file": ("runs.csv", b"x\n1\n2\n")})
    assert (answer.status_code, "--data-binary" in answer.json()["detail"]) == (422, True)


def test_a_header_of_numbers_is_named_only_for_the_first_push(api):
    body = "1,2,3\n2,0,5\n4,1,1\n"
    assert api.post(RUNS, content=body, headers=CSV, params={"header_line": 1}).status_code == 201
    assert api.post(RUNS, content=body, headers=CSV).json()["rows"] == 4


def test_a_push_declares_a_key_of_several_columns_and_roles(api):
    query = {"key": ["run", "tick"], "roles": ["tick=step", "a=b=entity"], "units": "x=km"}
    runs = [{"x": 5, "tick": tick, "a=b": "blue", "run": 1} for tick in range(3)]
    assert api.post(RUNS, json=runs[:2], params=query).json()["rows_added"] == 2
    assert api.post(RUNS, json=runs[2:]).json()["rows_added"] == 1
    assert api.post(RUNS, json=runs).json()["rows_unchanged"] == 3
    described = api.get("/v1/datasets/d").json()
    columns = {column["name"]: column for column in described["columns"]}
    assert described["key"] == ["run", "tick"]
    assert (columns["tick"]["role"], columns["a=b"]["role"]) == ("step", "entity")
    assert columns["x"]["unit"] == "km"

    for wrong in ({"key": ["run", "run"]}, {"key": ""}, {"roles": "tick=stop"}):
        assert api.post(RUNS, json=runs, params=wrong).status_code == 422
    assert api.post("/v1/datasets/preview", json=runs, params=query).status_code == 422


@pytest.mark.parametrize(
    ("given", "answered"),
    [("run", "run"), (["run"], "run"), (["x", "run"], ["x", "run"]), ([], None), (None, None)],
)
def test_a_key_of_one_column_is_answered_as_a_name(api, given, answered):
    api.post(RUNS, json=[{"run": 1, "x": 2}], params={"key": "x"})
    assert api.put("/v1/datasets/d", json={"units": {"x": "m"}}).json()["key"] == "x"
    assert api.put("/v1/datasets/d", json={"key": given}).json()["key"] == answered
    assert api.get("/v1/datasets").json()[0]["key"] == answered


def test_a_testbed_pushes_steps_and_declares_nothing(api, bearer):
    testbed, runs = bearer("testbed"), [{"run": 1, "tick": 0}, {"run": 1, "tick": 1}]
    for query in ({"key": "tick"}, {"roles": "tick=step"}, {"units": "tick=s"}):
        assert api.post(RUNS, json=runs, params=query, headers=testbed).status_code == 403
    assert api.get("/v1/datasets").json() == []
    api.put("/v1/datasets/d", json={"key": ["run", "tick"]})
    for run in (*runs, *runs):
        assert api.post(RUNS, json=[run], headers=testbed).status_code == 201
    assert stored(api).to_dicts() == runs
