"""The door that every request passes: it is identified before any of its body is read."""

import hmac
import logging
import secrets
import time
from collections.abc import Callable
from urllib.parse import quote

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hotwash.errors import Forbidden, HotwashError, Unauthorized
from hotwash.schemas.limits import MOST_BODY_BYTES, MOST_BYTES, MOST_MODEL_BYTES
from hotwash.schemas.tokens import Caller
from hotwash.serving.http import error_response
from hotwash.serving.logs import request_id
from hotwash.store import tokens
from hotwash.store.database import Database

SESSION_COOKIE = "hotwash_session"
CSRF_HEADER = "X-CSRF-Token"
SIGN_IN_PATH = "/sign-in"

_PUBLIC = ("/healthz", "/readyz", SIGN_IN_PATH)
_NOT_PAGES = ("/v1/", "/metrics", "/openapi.json", "/healthz", "/readyz", "/static/")
_MOST_UPLOADED = {"runs": MOST_BYTES, "preview": MOST_BYTES, "versions": MOST_MODEL_BYTES}
_MEMORY_S = 1.0
_POLICY = (
    b"default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    b"base-uri 'none'; form-action 'self'; frame-ancestors 'none'; object-src 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
]

log = logging.getLogger(__name__)


def csrf_token(session: str) -> str:
    """What the console's script sends beside the cookie. Another site can't know it."""
    return tokens.hash_secret(f"csrf {session}")


def is_page(request: Request) -> bool:
    return request.method == "GET" and not request.scope["path"].startswith(_NOT_PAGES)


class Callers:
    """Who holds each secret, remembered for a second so that a busy testbed costs few queries."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._known: dict[str, tuple[Caller, float]] = {}

    async def identify(self, request: Request) -> Caller:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        session = request.cookies.get(SESSION_COOKIE)
        if scheme.lower() == "bearer":
            return await self._holder(token.strip(), tokens.holder)
        if session is None:
            raise Unauthorized("Send a token, in the header `Authorization: Bearer TOKEN`.")
        caller = await self._holder(session, tokens.session_holder)
        sent = request.headers.get(CSRF_HEADER, "").encode()
        forged = not hmac.compare_digest(sent, csrf_token(session).encode())
        if request.method not in ("GET", "HEAD") and forged:
            raise Forbidden("This request did not come from a console page; reload and try again.")
        return caller

    def forget(self) -> None:
        self._known.clear()

    async def _holder(self, secret: str, find: Callable[[Database, str], Caller | None]) -> Caller:
        key = f"{find.__name__} {secret}"
        known = self._known.get(key)
        if known and time.monotonic() - known[1] < _MEMORY_S:
            return known[0]
        caller = await run_in_threadpool(find, self._db, secret)
        if caller is None:
            raise Unauthorized("The token is unknown, expired or revoked.")
        if len(self._known) > 10_000:
            self.forget()
        self._known[key] = caller, time.monotonic()
        return caller


class Gate:
    def __init__(
        self, app: ASGIApp, callers: Callers, error_page: Callable[[Request, Response], Response]
    ) -> None:
        self.app, self.callers, self.error_page = app, callers, error_page

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request, path, identity = Request(scope, receive), scope["path"], secrets.token_hex(8)
        request_id.set(identity)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                extra = [*_HEADERS, (b"x-request-id", identity.encode())]
                message["headers"] = [*message.get("headers", []), *extra]
                # A testbed may push a thousand times a second, and its batches are on record.
                routine = request.method in ("GET", "HEAD") or path.endswith("/runs")
                if message["status"] >= 400 or not routine:
                    log.info("%s %s %d", request.method, path, message["status"])
            await send(message)

        answer = self.app
        if path not in _PUBLIC and not path.startswith("/static/"):
            try:
                request.state.caller = await self.callers.identify(request)
            except HotwashError as error:
                if isinstance(error, Unauthorized) and is_page(request):
                    then = "" if path == "/" else f"?then={quote(path)}"
                    answer = RedirectResponse(SIGN_IN_PATH + then, 303)
                else:
                    answer = self.error_page(request, error_response(error))
        return await answer(scope, _limited(request), send_with_headers)


def _limited(request: Request) -> Receive:
    """The request's body, refused as soon as it is known to pass its route's limit."""
    last = request.scope["path"].rpartition("/")[2]
    most = _MOST_UPLOADED.get(last, MOST_BODY_BYTES)
    declared, received = int(request.headers.get("content-length", 0)), 0

    async def receive() -> Message:
        nonlocal received
        if declared <= most:
            message = await request.receive()
            received += len(message.get("body", b""))
            if received <= most:
                return message
        # FastAPI turns any other exception from a body into a vague 400.
        raise HTTPException(413, f"The body is over the limit of {most >> 20:,} MB; send less.")

    return receive
