"""Models: the list, and one model's versions side by side."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from markupsafe import Markup

from hotwash.analyses.model_file import from_bytes
from hotwash.errors import InvalidInput
from hotwash.reports.blocks import Cell, Grid
from hotwash.schemas.jobs import Job
from hotwash.schemas.models import ModelVersion, StoredModel
from hotwash.store import jobs, models
from hotwash.store.catalog import read_file
from hotwash_orchestrator.console.cells import actions, badge, button, link, moment
from hotwash_orchestrator.console.forms import given_params
from hotwash_orchestrator.console.rendering import page
from hotwash_orchestrator.dependencies import Analyst, Db
from hotwash_orchestrator.models.routes import Version

router = APIRouter(prefix="/models", include_in_schema=False)

_SIDE_BY_SIDE = 4
_ACRONYMS = ("mae", "mape", "rmse", "rrmse", "r2")


@router.get("")
def model_list(request: Request, db: Db, _: Analyst) -> Response:
    return page(request, "models.html", models=models.list_models(db))


@router.get("/{name}")
def model_page(
    name: str,
    request: Request,
    db: Db,
    _: Analyst,
    compare: Annotated[list[int] | None, Query(max_length=20)] = None,
) -> Response:
    """`compare` picks the versions to set beside the live one. By default, the newest."""
    model = models.get(db, name)
    newest = model.versions[::-1]
    wanted = {model.live, *(compare or [version.version for version in newest[:_SIDE_BY_SIDE]])}
    compared = [version for version in newest if version.version in wanted]
    facts = [_facts(v, jobs.get(db, v.job) if v.job else None) for v in compared]
    return page(
        request,
        "model.html",
        model=model,
        comparison=_comparison(model, compared, facts),
        versions=_version_grid(model),
    )


@router.get("/{name}/versions/{version}/rules.{form}")
def rules_file(
    name: str, version: Version, form: Literal["txt", "json", "sql"], db: Db, _: Analyst
) -> Response:
    """A rule base to read, to edit and upload again, or to run in a database."""
    from hotwash.analyses.rulebase.model import RuleBase
    from hotwash.analyses.rulebase.predictor.forms import to_json, to_text
    from hotwash.analyses.rulebase.predictor.sql import to_sql

    model = from_bytes(read_file(db, name, version))
    if not isinstance(model, RuleBase):
        raise InvalidInput(f"Version {version} of {name!r} is a {model.kind} model, with no rules.")
    text = to_sql(model) if form == "sql" else to_json(model) if form == "json" else to_text(model)
    return Response(text, media_type="text/plain")


def _facts(version: ModelVersion, job: Job | None) -> dict[str, Cell]:
    facts: dict[str, Cell] = {"Kind": version.kind, "Fields": len(version.fields)}
    if job is None or job.report is None:
        return facts | {"Source": f"stored by {version.created_by}"}
    given = [
        f"{name}: {value}"
        for name, value in given_params(job).items()
        if name not in ("model", "method")
    ]
    return facts | {
        "Source": link(f"{job.kind} {job.id}", f"/jobs/{job.id}"),
        "Dataset": job.dataset,
        "Method": job.report["method"],
        "Parameters": "; ".join(given),
        "Rows": job.report["scope"]["rows"],
        **dict(_figures(job.report)),
        "Summary": version.summary,
    }


def _figures(report: Mapping[str, Any]) -> Iterator[tuple[str, Cell]]:
    """A report's own numbers, and those of its error, whatever kind it is."""
    errors = report["error"] if isinstance(report.get("error"), dict) else {}
    # The error's figures come first, and win over the report's of the same name.
    for name, value in {**errors, **report, **errors}.items():
        if isinstance(value, int | float):
            yield name.upper() if name in _ACRONYMS else name.replace("_", " ").capitalize(), value


def _comparison(
    model: StoredModel, versions: Sequence[ModelVersion], facts: Sequence[Mapping[str, Cell]]
) -> Grid:
    names = sorted({name: 0 for each in facts for name in each}, key="Summary".__eq__)
    columns = [f"Version {v.version}" + " (live)" * (v.version == model.live) for v in versions]
    rows = [[name, *(each.get(name) for each in facts)] for name in names]
    return Grid("Side by side", ["Measure", *columns], rows)


def _version_grid(model: StoredModel) -> Grid:
    tick = Markup('<input type="checkbox" name="compare" value="{0}" aria-label="Compare {0}">')
    file = Markup('<a class="button" href="{}" download="{}">{}</a>')
    rows: list[list[Cell]] = []
    for version in reversed(model.versions):
        number, path = version.version, f"/models/{model.name}/versions/{version.version}"
        stem, idle = f"{model.name}-{number}", number != model.live
        forms = ("txt", "json", "sql") if version.kind == "rulebase" else ()
        promote = button(
            "Promote",
            f"POST /v1/models/{model.name}/promote",
            {"version": number},
            force="Promote it all the same?",
            done="Version {live} is live.",
        )
        delete = button("Delete", f"DELETE /v1{path}", confirm=f"Delete version {number} for good?")
        rows.append(
            [
                actions(tick.format(number)),
                number,
                None if idle else badge("live"),
                version.kind,
                version.created_by,
                moment(version.created_at),
                "Runs that it was fitted on have been withdrawn or replaced." * version.stale,
                actions(
                    idle and promote,
                    file.format(f"/v1{path}", f"{stem}.hw", "Download"),
                    *(file.format(f"{path}/rules.{f}", f"{stem}.{f}", f.upper()) for f in forms),
                    idle and delete,
                ),
            ]
        )
    return Grid("Versions", ["", "Version", "State", "Kind", "By", "Stored", "Note", ""], rows)
