"""Every route of both services, in an order that a team might use them."""

from benchmarks.sweep.tasks import TARGETS, params
from hotwash.reports.blocks import Grid
from hotwash.reports.page import report_blocks
from hotwash.schemas.registry import ANALYSES
from hotwash_orchestrator.console.routes import PAGES
from tests.servers import eventually
from tests.suite.processes import TOKEN

CSV = {"Content-Type": "text/csv"}
ANSWERS, BATCH = 30, 1000
COUNTERPARTS = {
    "/v1/datasets/{name}": "/describe",
    "/datasets/{name}/columns": "/describe",
    "/v1/datasets/{name}/runs": "/export",
    "/v1/campaigns/{name}/export": "/export",
    "/v1/jobs/{job_id}/table": "/export",
}


def routes(client):
    """Each service's routes, from its OpenAPI document and the console's routers."""
    found = {
        (service, f"{method.upper()} {path}")
        for service in ("orchestrator", "scorer")
        for path, methods in client.request("GET", "/openapi.json", scorer=service == "scorer")
        .json()["paths"]
        .items()
        for method in methods
    }
    pages = [route for module in PAGES for route in module.router.routes]
    return found | {("orchestrator", f"{m} {page.path}") for page in pages for m in page.methods}


def push(visitor):
    stage = visitor.stage
    visitor.places |= {"datasets": stage.dataset, "batch": 1, "row": 0}
    body = {"content": stage.table.write_csv().encode(), "headers": CSV}
    visitor.send("POST /v1/datasets/preview", peer="/preview", **body)
    visitor.send("POST /upload/preview", peer="/preview", **body)
    visitor.send("POST /v1/datasets/{name}/runs", peer="/push", **body)
    visitor.ask_peer("POST", "/prepare")


def use(visitor):
    """Label, score and read everything, once each analysis has run as a job."""
    _label(visitor)
    _score(visitor)
    _read(visitor)


def operate(visitor):
    """Change and delete what the tour made. Return the routes that it never reached."""
    for step in (_manage_jobs, _manage_models, _manage_tokens, _manage_dataset):
        step(visitor)
    return routes(visitor.stage.client) - visitor.visited


def _label(visitor):
    stage, send = visitor.stage, visitor.send
    name = visitor.places["campaigns"] = stage.dataset
    levels = stage.table["level"]
    new = {"name": name, "dataset": name, "label_column": "verdict", "ignore": ["score", "level"]}
    send("POST /v1/campaigns", json=new)
    send("PATCH /v1/campaigns/{name}", json={"criteria": "The score's third."})
    for _ in range(ANSWERS):
        row = send("POST /v1/campaigns/{name}/next", peer="/next").json()["row"]
        send("POST /v1/campaigns/{name}/labels", json={"row": row, "label": levels[row]})
    send("POST /v1/campaigns/{name}/second-look", json={"rows": [row]})
    send("POST /v1/campaigns/{name}/undo")
    send("POST /v1/campaigns/{name}/audits", json={"size": 50})
    send("POST /v1/campaigns/{name}/audits/cancel")
    job = send("POST /v1/campaigns/{name}/finish").json()
    assert stage.client.wait(job["id"]).state == "succeeded"


def _score(visitor):
    stage = visitor.stage
    rows = stage.table.drop(TARGETS).head(BATCH)
    batch, one = {"rows": rows.to_dicts()}, {"rows": rows.head(1).to_dicts()}
    route, on_scorer = "POST /v1/models/{name}/score", {"service": "scorer", "peer": "/score"}
    visitor.places["version"] = 1
    for kind in ("classify", "screen", "train"):
        name = visitor.places["models"] = f"{stage.dataset}-{kind}"
        eventually(
            lambda name=name: name in stage.client.request("GET", "/v1/models", scorer=True).text
        )
        fields = [field.name for field in stage.client.served_model(name).fields]
        for case, whole in (("one row", one), ("a batch", batch)):
            body = {"rows": [{field: row[field] for field in fields} for row in whole["rows"]]}
            visitor.repeat(route, f"({kind}, {case})", json=body, peer_body=whole, **on_scorer)
    visitor.repeat(route, "(explained)", json=one, params={"explain": True}, **on_scorer)
    inputs = [
        {
            "name": column.name,
            "shape": [len(column)],
            "datatype": "FP64" if column.dtype.is_numeric() else "BYTES",
            "data": column.fill_null(strategy="max").to_list(),
        }
        for column in rows[fields]
    ]
    for model in ("/v2/models/{name}", "/v2/models/{name}/versions/{version}"):
        visitor.repeat(f"POST {model}/infer", json={"inputs": inputs}, peer_body=batch, **on_scorer)
    typed = rows.select(fields).fill_null(strategy="max").row(0, named=True)
    visitor.repeat("POST /models/{name}/versions/{version}/score", json={"row": typed})


def cases(visitor, template):
    """Point `places` at each report, form or model that a route shows, and name it."""
    stage, places = visitor.stage, visitor.places
    places |= {"kind": "screen", "form": "sql", "job_id": stage.jobs["label"]}
    places["models"] = f"{stage.dataset}-{'classify' if '{form}' in template else 'train'}"
    if template.endswith(("{job_id}", "report.html", "{place}")):
        for kind, places["job_id"] in stage.jobs.items():
            if "{place}" in template:
                report = stage.client.report(stage.client.job(places["job_id"]))
                blocks = report_blocks(ANALYSES[kind], report)
                grids = [place for place, block in enumerate(blocks) if isinstance(block, Grid)]
                if not grids:
                    continue
                places["place"] = grids[0]
            yield f"({kind})"
    else:
        yield ""


def _read(visitor):
    for service, route in sorted(routes(visitor.stage.client)):
        method, template = route.split()
        if method == "GET":
            peer = COUNTERPARTS.get(template) if service == "orchestrator" else None
            for case in cases(visitor, template):
                visitor.repeat(route, case, peer, service)


def _manage_jobs(visitor):
    stage, send = visitor.stage, visitor.send
    job = {"kind": "screen", "dataset": stage.dataset, "params": params("screen")}
    visitor.places["job_id"] = send("POST /v1/jobs", json=job).json()["id"]
    for action in ("cancel", "retry", "cancel"):
        send(f"POST /v1/jobs/{{job_id}}/{action}")
    eventually(lambda: not stage.services.job_processes("trainer"))
    send("DELETE /v1/jobs/{job_id}")
    send("DELETE /v1/jobs", params={"older_than_days": 1})


def _manage_models(visitor):
    send, places = visitor.send, visitor.places
    places |= {"models": f"{visitor.stage.dataset}-train", "version": 1}
    file = send("GET /v1/models/{name}/versions/{version}").content
    stored = send("POST /v1/models/{name}/versions", content=file).json()
    places["version"] = stored["versions"][-1]["version"]
    send("POST /v1/models/{name}/promote", json={"version": places["version"]})
    send("POST /v1/models/{name}/rollback")
    send("DELETE /v1/models/{name}/versions/{version}")
    send("DELETE /v1/models/{name}", params={"force": True})


def _manage_tokens(visitor):
    name = visitor.places["tokens"] = visitor.stage.dataset
    visitor.send("POST /v1/tokens", json={"name": name, "role": "expert"})
    visitor.send("POST /v1/tokens/{name}/sign-in")
    visitor.send("DELETE /v1/tokens/{name}")
    visitor.send("POST /sign-in", data={"token": TOKEN})
    visitor.send("POST /sign-out")


def _manage_dataset(visitor):
    send = visitor.send
    send("POST /v1/campaigns/{name}/reopen")
    send("DELETE /v1/campaigns/{name}", params={"force": True})
    send("PUT /v1/datasets/{name}", json={"roles": {"score": "outcome"}})
    for visitor.places["change"] in ("withdraw", "restore"):
        send("POST /v1/datasets/{name}/batches/{batch}/{change}")
    send("POST /v1/datasets/{name}/runs/{row}/{change}")
    send("DELETE /v1/datasets/{name}")
