"""Datasets: the list, adding a file, and one dataset's columns, runs and pushes."""

from collections.abc import Mapping, Sequence
from typing import Annotated, get_args

from fastapi import APIRouter, Query, Request, Response
from markupsafe import Markup
from starlette.concurrency import run_in_threadpool

from hotwash.reports.blocks import Cell, Grid
from hotwash.reports.views.description import headline, values_text
from hotwash.schemas.base import Name
from hotwash.schemas.columns import ColumnType, Description, Role
from hotwash.schemas.datasets import Batch, Declaration, PushOptions, StoredColumn
from hotwash.schemas.fields import fields_of
from hotwash.schemas.registry import ANALYSES
from hotwash.store import campaigns, datasets, jobs
from hotwash.store.datasets import batches, catalog
from hotwash.store.datasets.loading import describe_dataset
from hotwash.tables.where import matches
from hotwash_orchestrator.console.cells import Rich, actions, button, moment
from hotwash_orchestrator.console.forms import column_choices
from hotwash_orchestrator.console.rendering import page
from hotwash_orchestrator.datasets.media import upload_settings
from hotwash_orchestrator.datasets.routes import preview
from hotwash_orchestrator.dependencies import Analyst, Db

router = APIRouter(include_in_schema=False)

_RUNS_SHOWN = 20
_COLUMNS_SHOWN = 300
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


@router.post("/upload/preview")
async def upload_preview(request: Request, caller: Analyst) -> Response:
    description = await preview(request, caller)
    types = upload_settings(request)[1].types
    declared = {name: StoredColumn(type=kind) for name, kind in types.items()}
    return await run_in_threadpool(_columns, request, description, declared, None)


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


@router.get("/datasets/{name}/columns")
def dataset_columns(name: Name, request: Request, db: Db, _: Analyst) -> Response:
    return _columns(request, describe_dataset(db, name), datasets.snapshot(db, name).columns, name)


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
    shown = frame[:_RUNS_SHOWN, :_COLUMNS_SHOWN]
    rows = [
        [row, *(value if isinstance(value, Cell) else str(value) for value in values)]
        for row, values in zip(positions[:_RUNS_SHOWN], shown.iter_rows(), strict=False)
    ]
    runs = Grid("Runs", ["Row", *shown.columns], rows, exact=True)
    return page(request, "runs.html", dataset=name, runs=runs, count=len(positions), where=where)


def _columns(
    request: Request,
    description: Description,
    declared: Mapping[str, StoredColumn],
    dataset: str | None,
) -> Response:
    """How each column was read, with the controls that correct it."""
    unit = '<input name="units" data-key="{1}" value="{0}" size="4" aria-label="Unit of {1}">'
    rows: list[list[Cell]] = []
    for column in description.columns:
        said = declared.get(column.name, StoredColumn())
        rows.append(
            [
                column.name,
                _chooser("type", column.name, get_args(ColumnType), said.type, column.type),
                _chooser("role", column.name, get_args(Role), said.role, column.role),
                Rich(column.unit or "", unit, column.name),
                column.missing,
                values_text(column),
            ]
        )
    return page(
        request,
        "columns.html",
        dataset=dataset,
        headline=headline(description),
        remarks=description.remarks(),
        table=Grid("Columns", ["Column", "Type", "Role", "Unit", "Blanks", "Values"], rows),
    )


def _chooser(
    what: str, column: str, choices: Sequence[str], declared: str | None, now: str | None
) -> Rich:
    """The first option declares nothing, and shows what then holds."""
    options = Markup("").join(
        Markup("<option{}>{}</option>").format(" selected" * (choice == declared), choice)
        for choice in choices
    )
    html = (
        '<select name="{1}s" data-key="{2}" aria-label="{3} of {2}">'
        '<option value="">{4}</option>{5}</select>'
    )
    usual = "automatic" if declared else f"{now} (as read)" if now else "none"
    return Rich(now or "", html, what, column, what.capitalize(), usual, options)


def _batch_grid(name: str, pushes: Sequence[Batch]) -> Grid:
    rows: list[list[Cell]] = []
    for push in pushes:
        path = f"POST /v1/datasets/{name}/batches/{push.batch}"
        said = {"done": "{rows_changed} run(s) changed; the dataset has {rows}."}
        controls = actions(
            push.rows_withdrawn < push.rows_added
            and button("Withdraw", f"{path}/withdraw", None, **said),
            push.rows_withdrawn > 0 and button("Restore", f"{path}/restore", None, **said),
        )
        counts = [push.batch, push.first_row, push.rows_added, push.rows_withdrawn]
        rows.append([*counts, push.pushed_by, moment(push.pushed_at), controls])
    return Grid("Pushes", ["Push", "First row", "Runs", "Withdrawn", "By", "When", ""], rows)
