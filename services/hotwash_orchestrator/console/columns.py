"""How each column of a file or a dataset was read, with the controls that correct it."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Annotated, get_args

from fastapi import APIRouter, Query, Request, Response
from markupsafe import Markup
from starlette.concurrency import run_in_threadpool

from hotwash.reports.blocks import Cell, Grid
from hotwash.reports.views.description import headline, values_text
from hotwash.schemas.base import Name
from hotwash.schemas.columns import ColumnDescription, ColumnType, Description, Role
from hotwash.schemas.datasets import StoredColumn
from hotwash.schemas.limits import LONGEST_NAME
from hotwash.store import datasets
from hotwash.store.datasets.loading import describe_dataset
from hotwash_orchestrator.console.cells import Rich
from hotwash_orchestrator.console.rendering import page
from hotwash_orchestrator.datasets.media import upload_settings
from hotwash_orchestrator.datasets.routes import preview
from hotwash_orchestrator.dependencies import Analyst, Db

router = APIRouter(include_in_schema=False)

COLUMNS_SHOWN = 300

_UNDECLARED = StoredColumn()


@router.post("/upload/preview")
async def file_columns(request: Request, caller: Analyst) -> Response:
    description = await preview(request, caller)
    types = upload_settings(request)[1].types
    declared = {name: StoredColumn(type=kind) for name, kind in types.items()}
    return await run_in_threadpool(_columns, request, description, declared)


@router.get("/datasets/{name}/columns")
def dataset_columns(
    name: Name,
    request: Request,
    db: Db,
    _: Analyst,
    find: Annotated[str, Query(max_length=LONGEST_NAME)] = "",
) -> Response:
    """`find` keeps the columns whose names hold it, and so reaches any of thousands."""
    declared = datasets.snapshot(db, name).columns
    return _columns(request, describe_dataset(db, name), declared, name, find)


def _columns(
    request: Request,
    description: Description,
    declared: Mapping[str, StoredColumn],
    dataset: str | None = None,
    find: str = "",
) -> Response:
    rows = [
        _row(column, declared.get(column.name, _UNDECLARED))
        for column in description.columns
        if find.strip().casefold() in column.name.casefold()
    ]
    titles = ["Column", "Type", "Role", "Unit", "Blanks", "Values"]
    return page(
        request,
        "columns.html",
        dataset=dataset,
        find=find,
        headline=headline(description),
        remarks=description.remarks(),
        table=Grid("Columns", titles, rows, page_rows=COLUMNS_SHOWN),
    )


def _row(column: ColumnDescription, declared: StoredColumn) -> list[Cell]:
    unit = '<input name="units" data-key="{1}" value="{0}" size="4" aria-label="Unit of {1}">'
    return [
        column.name,
        _chooser("type", column.name, get_args(ColumnType), declared.type, column.type),
        _chooser("role", column.name, get_args(Role), declared.role, column.role),
        Rich(column.unit or "", unit, column.name),
        column.missing,
        values_text(column),
    ]


def _chooser(
    what: str, column: str, choices: Sequence[str], declared: str | None, now: str | None
) -> Rich:
    html = '<select name="{1}s" data-key="{2}" aria-label="{3} of {2}">{4}</select>'
    return Rich(now or "", html, what, column, what.capitalize(), _options(choices, declared, now))


@cache
def _options(choices: Sequence[str], declared: str | None, now: str | None) -> Markup:
    """The first declares nothing, and shows what then holds."""
    usual = "automatic" if declared else f"{now} (as read)" if now else "none"
    return Markup('<option value="">{}</option>').format(usual) + Markup("").join(
        Markup("<option{}>{}</option>").format(" selected" * (choice == declared), choice)
        for choice in choices
    )
