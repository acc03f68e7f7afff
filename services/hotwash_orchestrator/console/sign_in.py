"""Signing in to the console, by a single-use code or by a token."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from hotwash.errors import Forbidden
from hotwash.store import tokens
from hotwash.store.database import Database
from hotwash_orchestrator.console.rendering import page
from hotwash_orchestrator.dependencies import Anyone, Db
from hotwash_orchestrator.gate import SESSION_COOKIE, SIGN_IN_PATH

router = APIRouter(include_in_schema=False)

_OWN_PAGE = re.compile(r"(/\w[\w.-]*)+")


@router.get(SIGN_IN_PATH)
def sign_in_by_link(request: Request, db: Db, code: str | None = None, then: str = "/") -> Response:
    if code is None:
        return page(request, "sign_in.html", problem=None, then=then)
    return _sign_in(request, db, code, then, "This link has been used, or has expired.")


@router.post(SIGN_IN_PATH)
def sign_in_by_token(
    request: Request, db: Db, token: Annotated[str, Form()] = "", then: Annotated[str, Form()] = "/"
) -> Response:
    if request.headers.get("sec-fetch-site", "same-origin") != "same-origin":
        raise Forbidden("Sign in from the console's own page.")
    return _sign_in(request, db, token.strip(), then, "This token is unknown, expired or revoked.")


@router.post("/sign-out", status_code=204)
def sign_out(request: Request, response: Response, db: Db, _: Anyone) -> None:
    tokens.close_session(db, request.cookies.get(SESSION_COOKIE, ""))
    request.app.state.callers.forget()
    response.delete_cookie(SESSION_COOKIE)


def _sign_in(request: Request, db: Database, secret: str, then: str, problem: str) -> Response:
    session = tokens.open_session(db, secret)
    if session is None:
        return page(request, "sign_in.html", 401, problem=problem, then=then)
    response = RedirectResponse(then if _OWN_PAGE.fullmatch(then) else "/", 303)
    response.set_cookie(
        SESSION_COOKIE,
        session,
        max_age=tokens.SESSION_LIFE_S,
        httponly=True,
        samesite="lax",
        secure=request.url.scheme == "https",
    )
    return response
