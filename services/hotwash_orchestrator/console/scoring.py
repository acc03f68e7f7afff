"""The form that scores one track through the scorer, and its answer."""

import math
from collections.abc import Mapping
from typing import Annotated, Any

from fastapi import APIRouter, Body, Request, Response

from hotwash.errors import Unavailable
from hotwash.reports.blocks import Bars
from hotwash.reports.page import exact_number, format_cell
from hotwash.schemas.features import Feature
from hotwash.schemas.scoring import RowResult
from hotwash_orchestrator.console.rendering import page
from hotwash_orchestrator.console.scorer import Scorer
from hotwash_orchestrator.dependencies import Analyst
from hotwash_orchestrator.models.routes import Version

router = APIRouter(prefix="/models", include_in_schema=False)

_MOST_BARS = 15
_EXPLAINED = ("threat", "rulebase")


@router.get("/{name}/versions/{version}/form")
def score_form(
    name: str, version: Version, request: Request, scorer: Scorer, _: Analyst
) -> Response:
    try:
        served = scorer.call("client", lambda client: client.served_model(name, version))
    except Unavailable as error:
        return page(request, "score_form.html", problem=error)
    return page(request, "score_form.html", model=served, start=start_value, problem=None)


@router.post("/{name}/versions/{version}/score")
def score(
    name: str,
    version: Version,
    request: Request,
    scorer: Scorer,
    _: Analyst,
    row: Annotated[dict[str, float | str] | None, Body(embed=True)] = None,
) -> Response:
    served = scorer.call("client", lambda client: client.served_model(name, version))
    track = dict.fromkeys(field.name for field in served.fields) | (row or {})
    explain = served.kind in _EXPLAINED
    scores = scorer.call("client", lambda client: client.score(name, [track], explain, version))
    result = scores.results[0]
    return page(request, "score.html", model=served, result=result, bars=_grounds(result, track))


def start_value(field: Feature) -> str:
    """The mean, to four digits or to a thousandth of the spread, whichever is finer."""
    scale = min(abs(field.mean) or field.std, field.std)
    return exact_number(round(field.mean, 3 - math.floor(math.log10(scale))))


def _grounds(result: RowResult, track: Mapping[str, Any]) -> list[Bars]:
    if not result.contributions:
        return []
    shares = {name: share or 0.0 for name, share in result.contributions.items()}
    top = sorted(shares, key=lambda name: -abs(shares[name]))[:_MOST_BARS]
    names = [f"{name} = {_typed(track[name])}" for name in top]
    values = [shares.pop(name) for name in top]
    if shares:
        names, values = [*names, f"{len(shares)} others"], [*values, sum(shares.values())]
    axis = f"Change from the base score of {format_cell(result.base)}"
    return [Bars("What each attribute adds", axis, names, values)]


def _typed(value: float | str | None) -> str:
    return "blank" if value is None else value if isinstance(value, str) else exact_number(value)
