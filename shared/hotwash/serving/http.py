"""How both HTTP services listen, and how they answer an error."""

from typing import Any

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response
from starlette.requests import ClientDisconnect

from hotwash.errors import HotwashError, InvalidInput, NotFound, Unauthorized, Unavailable
from hotwash.schemas.base import Schema, problems
from hotwash.schemas.settings import Settings


class Problem(Schema):
    detail: str
    """What is wrong, and what to fix."""


ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "The request is at fault"},
    503: {"model": Problem, "description": "Try again after `Retry-After` seconds"},
}


def error_response(error: HotwashError) -> Response:
    headers = {}
    if isinstance(error, Unauthorized):
        headers["WWW-Authenticate"] = "Bearer"
    if isinstance(error, Unavailable):
        headers["Retry-After"] = "2"
    # A message may quote a lone surrogate from a JSON body, which UTF-8 can't carry.
    body = Problem(detail=str(error).encode(errors="replace").decode()).model_dump_json()
    return Response(body, error.status, headers, media_type="application/json")


def handle_errors(app: FastAPI) -> None:
    """Answer every mistake with `{"detail": message}`."""

    @app.exception_handler(HotwashError)
    async def hotwash_error(_: Request, error: HotwashError) -> Response:
        return error_response(error)

    @app.exception_handler(RequestValidationError)
    async def invalid_request(_: Request, error: RequestValidationError) -> Response:
        # A location starts with `body` or `query`, which matters only when that is missing.
        errors = [
            {**item, "loc": item["loc"][1:] or (item["loc"] if item["type"] == "missing" else ())}
            for item in error.errors()
        ]
        if errors[0]["type"] == "json_invalid":
            return error_response(InvalidInput("The body is not valid JSON."))
        return error_response(InvalidInput(problems(errors)))

    @app.exception_handler(404)
    async def no_route(request: Request, _: Exception) -> Response:
        path = request.url.path
        hint = " Scoring has a port of its own." if path.endswith(("/score", "/infer")) else ""
        return error_response(NotFound(f"The {app.title} has nothing at {path}.{hint}"))

    @app.exception_handler(ClientDisconnect)
    async def cut_short(_: Request, __: ClientDisconnect) -> Response:
        return error_response(InvalidInput("The request was cut short, and nothing was stored."))


def listen(factory: str, settings: Settings, host: str, port: int, **options: Any) -> None:
    """Serve the app that the dotted `factory` builds, until SIGTERM or Ctrl-C."""
    if (settings.tls_cert is None) != (settings.tls_key is None):
        raise InvalidInput("Set both HOTWASH_TLS_CERT and HOTWASH_TLS_KEY, or neither.")
    uvicorn.run(
        factory,
        factory=True,
        host=host,
        port=port,
        ssl_certfile=settings.tls_cert,
        ssl_keyfile=settings.tls_key,
        log_config=None,
        # Uvicorn's own log would show the query string, where a sign-in code travels.
        access_log=False,
        server_header=False,
        ws="none",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
        **options,
    )
