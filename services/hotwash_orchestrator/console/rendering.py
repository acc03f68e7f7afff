"""A console page from its template, and the files that pages load."""

from typing import Any

from fastapi import FastAPI, Request
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from jinja2 import PackageLoader

from hotwash.reports.html import STATIC, plotly_script, templates
from hotwash.reports.operations import ago, duration
from hotwash_orchestrator.gate import SESSION_COOKIE, csrf_token

_TEMPLATES = templates(PackageLoader(__package__))
_TEMPLATES.filters |= {"ago": ago, "duration": duration}


def page(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    html = _TEMPLATES.get_template(template).render(
        caller=getattr(request.state, "caller", None),
        csrf=csrf_token(request.cookies.get(SESSION_COOKIE, "")),
        **values,
    )
    return HTMLResponse(html, status, {"Cache-Control": "no-store"})


def mount_static_files(app: FastAPI) -> None:
    app.mount("/static/report", StaticFiles(directory=STATIC))
    app.mount("/static/plotly", StaticFiles(directory=plotly_script().parent))
    app.mount("/static", StaticFiles(packages=[(__package__, "static")]))
