"""A console page from its template, the page for an error, and the files that pages load."""

import json
from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from jinja2 import PackageLoader
from markupsafe import Markup

from hotwash.errors import counted
from hotwash.reports.blocks import Block
from hotwash.reports.campaigns import state_text
from hotwash.reports.html import STATIC, plotly_script, templates
from hotwash.reports.operations import duration
from hotwash_orchestrator.console import cells, listings
from hotwash_orchestrator.gate import SESSION_COOKIE, csrf_token, is_page

Offset = Annotated[int, Query(ge=0, le=10**9)]

_TEMPLATES = templates(PackageLoader(__package__))
_TEMPLATES.filters |= {
    "duration": duration,
    "moment": cells.moment,
    "badge": cells.badge,
    "state_text": state_text,
    "counted": counted,
    "count": "{:,}".format,
    "percent": "{:.1%}".format,
}
_TEMPLATES.globals |= {"button": cells.button, "listings": listings}
_THEME_COOKIE = "hotwash_theme"


def page(request: Request, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    html = _TEMPLATES.get_template(template).render(
        # Jinja keeps the name `caller` for itself.
        user=getattr(request.state, "caller", None),
        csrf=csrf_token(request.cookies.get(SESSION_COOKIE, "")),
        theme=request.cookies.get(_THEME_COOKIE, ""),
        url=request.url,
        **values,
    )
    return HTMLResponse(html, status, {"Cache-Control": "no-store"})


def blocks_html(blocks: Sequence[Block], sources: str) -> Markup:
    """A table that is too long to show downloads from `sources` plus its place among the blocks."""
    return vars(_TEMPLATES.get_template("blocks.html").module)["show"](blocks, sources)


def error_page(request: Request, answer: Response) -> Response:
    """The API's answer to an error as a page, if a page was asked for."""
    if not is_page(request):
        return answer
    problem = json.loads(bytes(answer.body))["detail"]
    return page(request, "error.html", answer.status_code, problem=problem, code=answer.status_code)


def show_errors_as_pages(app: FastAPI) -> None:
    def as_page(handler: Callable[..., Any]) -> Callable[..., Awaitable[Response]]:
        async def handle(request: Request, error: Exception) -> Response:
            return error_page(request, await handler(request, error))

        return handle

    for error, handler in list(app.exception_handlers.items()):
        app.add_exception_handler(error, as_page(handler))


class _CheckedFiles(StaticFiles):
    """Browsers keep these, but ask whether they have changed, so an upgrade shows at once."""

    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers["Cache-Control"] = "no-cache"
        return response


def mount_static_files(app: FastAPI) -> None:
    app.mount("/static/report", _CheckedFiles(directory=STATIC))
    app.mount("/static/plotly", _CheckedFiles(directory=plotly_script().parent))
    app.mount("/static", _CheckedFiles(packages=[(__package__, "static")]))
