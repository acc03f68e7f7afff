"""Datasets: the list, adding a file, and one dataset's runs and pushes."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from hotwash.reports.blocks import Cell, Grid
from hotwash.schemas.base import Name
from hotwash.schemas.datasets import Batch, Declaration, PushOptions
from hotwash.schemas.fields import fields_of
from hotwash.schemas.registry import ANALYSES
from hotwash.store import campaigns, datasets, jobs
from hotwash.store.datasets import batches, catalog
from hotwash.tables.where import matches
from hotwash_orchestrator.console.cells import actions, button, moment
from hotwash_orchestrator.console.columns import COLUMNS_SHOWN
from hotwash_orchestrator.console.forms import column_choices
from hotwash_orchestrator.console.rendering import page
from hotwash_orchestrator.dependencies import Analyst, Db

router = APIRouter(include_in_schema=False)

_RUNS_SHOWN = 20
_BATCHES_SHOWN = 20
_JOBS_SHOWN = 5


@router.get("/datasets")
def dataset_list(request: Request, db: Db, _: Analyst) -> Response:
    found = datasets.list_datasets(db)
    return page(request, "datasets.html", datasets=found, declaration=fields_of(Declaration))


@router.get("/upload")
def upload(request: Request, db: Db, _: Analyst, dataset: str = "") -> Response:
    names = [summary.name for summary in datasets.list_datasets(db)]
    return page(request, "upload.html", dataset=dataset, names=names, fields=fields_of(PushOptions))


@router.get("/datasets/{name}")
def dataset_page(
    name: Name,
    request: Request,
    db: Db,
    _: Analyst,
    before: Annotated[int | None, Query(ge=1, lt=2**31)] = None,
) -> Response:
    """It reads no run, so it opens as quickly for a million. The parts that do follow it."""
    with db.reading() as connection:
        record = catalog.get(connection, name)
    pushes = batches.list_batches(db, name, before, _BATCHES_SHOWN)
    return page(
        request,
        "dataset.html",
        dataset=catalog.summary_of(record),
        columns=column_choices(db, name),
        analyses=ANALYSES.values(),
        campaigns=campaigns.list_campaigns(db, name),
        jobs=jobs.list_jobs(db, _JOBS_SHOWN, dataset=name),
        pushes=_batch_grid(name, pushes),
        older=pushes[-1].batch if pushes and pushes[-1].batch > 1 else None,
        declaration=fields_of(Declaration),
    )


@router.get("/datasets/{name}/runs")
def first_runs(
    name: Name,
    request: Request,
    db: Db,
    _: Analyst,
    where: Annotated[str, Query(max_length=2000)] = "",
) -> Response:
    table = datasets.load(db, datasets.snapshot(db, name))
    frame, positions = table.frame, table.positions
    assert positions is not None
    if where.strip():
        wanted = matches(frame, where)
        frame, positions = frame.filter(wanted), positions.filter(wanted)
    shown = frame[:_RUNS_SHOWN, :COLUMNS_SHOWN]
    rows = [
        [row, *(value if isinstance(value, Cell) else str(value) for value in values)]
        for row, values in zip(positions[:_RUNS_SHOWN], shown.iter_rows(), strict=False)
    ]
    runs = Grid("Runs", ["Row", *shown.columns], rows, exact=True)
    return page(request, "runs.html", dataset=name, runs=runs, shape=frame.shape, where=where)


def _batch_grid(name: str, pushes: Sequence[Batch]) -> Grid:
    rows: list[list[Cell]] = []
    for push in pushes:
        path = f"POST /v1/datasets/{name}/batches/{push.batch}"
        said = {"done": "{rows_changed run} changed; the dataset has {rows}."}
        controls = actions(
            push.rows_withdrawn < push.rows_added
            and button("Withdraw", f"{path}/withdraw", None, **said),
            push.rows_withdrawn > 0 and button("Restore", f"{path}/restore", None, **said),
        )
        counts = [push.batch, push.first_row, push.rows_added, push.rows_withdrawn]
        rows.append([*counts, push.pushed_by, moment(push.pushed_at), controls])
    return Grid("Pushes", ["Push", "First row", "Runs", "Withdrawn", "By", "When", ""], rows)
