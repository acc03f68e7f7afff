"""The pages over plain HTTP, from an orchestrator that holds nothing and has no scorer."""

import re
from typing import get_args

import polars as pl
import pytest

import hotwash
from hotwash.demo import indicators
from hotwash.schemas.features import Feature
from hotwash.schemas.tokens import AccessRole
from hotwash.store import tables, tokens
from hotwash_orchestrator.console import sign_in
from hotwash_orchestrator.console.routes import PAGES
from hotwash_orchestrator.console.scoring import start_value
from tests.orchestrator.conftest import ADMIN_TOKEN

ROUTES = {
    (method, route.path)
    for pages in PAGES
    for route in pages.router.routes
    for method in route.methods
    if pages is not sign_in
}
LABELING = re.compile(r"/campaigns(/{name}(/(standing|answers|label|runs/{row}))?)?")
OPERATING = re.compile(r"/(jobs|operations).*")
NOBODY = {"Authorization": ""}

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def walk(client, headers):
    return {
        path: client.request(
            method, re.sub(r"{\w+}", "1", path), headers=headers, follow_redirects=False
        )
        for method, path in ROUTES
    }


@pytest.mark.parametrize("role", get_args(AccessRole))
def test_a_role_reaches_its_own_pages_and_no_others(api, bearer, role):
    answers = walk(api, bearer(role))
    own = {
        "admin": set(answers),
        "analyst": set(answers) - {"/admin"},
        "expert": set(filter(LABELING.fullmatch, answers)),
        "operator": set(filter(OPERATING.fullmatch, answers)),
    }.get(role, set())
    assert {path for path, answer in answers.items() if answer.status_code != 403} == own | {"/"}
    for path, answer in answers.items():
        if answer.request.method == "GET" and not answer.is_redirect:
            assert answer.status_code < 500, path
            assert answer.headers["content-type"].startswith("text/html"), path


def test_a_stranger_is_sent_to_sign_in(api):
    for answer in walk(api, NOBODY).values():
        if answer.request.method == "GET":
            assert answer.headers["location"].startswith("/sign-in")
        else:
            assert answer.status_code == 401


@pytest.mark.parametrize(
    ("then", "target"),
    [("/campaigns/a.b/label", "/campaigns/a.b/label"), ("//a.example", "/"), ("/\\a", "/")],
)
def test_signing_in_leads_to_the_page_asked_for_if_it_is_ours(api, then, target):
    form = {"token": ADMIN_TOKEN, "then": then}
    answer = api.post("/sign-in", data=form, headers=NOBODY, follow_redirects=False)
    assert answer.headers["location"] == target


def test_an_error_is_a_page_for_a_page_and_json_for_the_api(api):
    page = api.get("/jobs/<b>")
    assert page.status_code == 404
    assert "There is no job &#39;&lt;b&gt;&#39;." in page.text
    assert api.get("/v1/jobs/<b>").json() == {"detail": "There is no job '<b>'."}
    assert "has nothing at /nowhere.</p>" in api.get("/nowhere").text


def test_a_missing_scorer_address_is_said_plainly(api):
    assert "Set HOTWASH_SCORER_URL" in api.get("/operations/scorer").text


def test_a_job_says_when_no_worker_will_run_it_and_when_its_report_is_unreadable(api, db):
    api.post("/v1/datasets/runs/runs", json=[{"x": n % 5, "y": n % 7} for n in range(30)])
    job = api.post("/v1/jobs", json={"kind": "mine", "dataset": "runs"}).json()["id"]
    assert "The mining queue has no worker" in api.get(f"/jobs/{job}").text

    with db.writing() as connection:
        connection.execute(
            tables.jobs.update().values(state="succeeded", summary="In an older form.")
        )
        report = '{"summary": "In an older form."}'
        connection.execute(tables.job_results.insert().values(job_id=job, report=report))
    page = api.get(f"/jobs/{job}").text
    assert "In an older form." in page
    assert "Another version of Hotwash wrote this report" in page


def test_a_long_table_is_downloaded_whole_and_not_carried_in_its_page(api, db):
    api.post("/v1/datasets/runs/runs", json=[{"x": n % 5, "y": n % 7} for n in range(30)])
    job = api.post("/v1/jobs", json={"kind": "mine", "dataset": "runs"}).json()["id"]
    report = hotwash.mine(indicators.generate(), max_items=2)
    report = report.model_copy(update={"rules": report.rules[:1] * 20_000})
    with db.writing() as connection:
        connection.execute(tables.jobs.update().values(state="succeeded"))
        result = {"job_id": job, "report": report.model_dump_json()}
        connection.execute(tables.job_results.insert().values(result))
    page = api.get(f"/jobs/{job}").text
    assert len(page) < 500_000
    link = re.search(r'download="Rules.csv" href="([^"]*)"', page)[1]
    assert pl.read_csv(api.get(link).content).height == 20_000
    assert api.get(f"/jobs/{job}/tables/99").status_code == 404


def test_any_column_of_a_very_wide_dataset_can_be_found_and_corrected(api):
    api.post("/v1/datasets/wide/runs", json=[{f"Gauge{n}": n for n in range(1200)}])

    def correctable(**query):
        page = api.get("/datasets/wide/columns", params=query).text
        return re.findall(r'aria-label="Role of (\w+)"', page)

    assert correctable() == [f"Gauge{n}" for n in range(300)]
    assert correctable(find="gauge1199") == ["Gauge1199"]
    assert "in the first 300 of 1,200 columns" in api.get("/datasets/wide/runs").text


@pytest.mark.parametrize(
    ("mean", "std", "start"),
    [
        (51.5012345678, 0.002, "51.501235"),
        (12345.678, 900, "12345.7"),
        (1.7e9 + 0.25, 3, "1700000000.25"),
        (0.000123456, 1, "0.0001235"),
        (0, 1, "0"),
    ],
)
def test_the_score_form_starts_as_near_each_mean_as_its_spread_needs(
    database_url, mean, std, start
):
    assert start_value(Feature(name="x", type="number", mean=mean, std=std)) == start


def test_stored_runs_show_every_digit(api):
    api.post("/v1/datasets/runs/runs", json=[{"lat": 51.50123, "m": 12345.5, "year": 2024}])
    page = api.get("/datasets/runs/runs").text
    assert re.findall(r">([^<]+)</td>", page) == ["0", "51.50123", "12345.5", "2024"]


@pytest.mark.parametrize("name", ["demo-runs", "runs"])
def test_only_the_demos_pages_are_called_synthetic(api, name):
    api.post(f"/v1/datasets/{name}/runs", json=[{"x": n % 5, "y": n % 7} for n in range(30)])
    job = api.post("/v1/jobs", json={"kind": "mine", "dataset": name}).json()["id"]
    for path in (f"/datasets/{name}", f"/jobs/{job}"):
        assert ("synthetic" in api.get(path).text) == (name == "demo-runs")


def test_the_consoles_own_tokens_hold_one_role_expire_and_are_not_listed(api, db):
    expired = tokens.issue_internal(db, "client", life_s=-1)
    assert tokens.holder(db, expired) is None
    assert tokens.holder(db, tokens.issue_internal(db, "client", life_s=60)).role == "client"
    assert [token["name"] for token in api.get("/v1/tokens").json()] == ["admin"]
    with db.reading() as connection:
        assert len(connection.execute(tables.tokens.select()).all()) == 2
