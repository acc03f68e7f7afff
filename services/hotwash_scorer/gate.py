"""Middleware that authenticates each request before any of its body is read, and times it."""

import logging
import secrets
import time

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hotwash.errors import HotwashError, Unauthorized
from hotwash.schemas.tokens import Caller
from hotwash.serving.logs import request_id
from hotwash_scorer.catalog import Catalog
from hotwash_scorer.inference import error_answer
from hotwash_scorer.metrics import Traffic

_PUBLIC = ("/healthz", "/readyz")

log = logging.getLogger(__name__)


def bearer_token(authorization: str) -> str | None:
    """The token in an `authorization` header, if its scheme is Bearer."""
    scheme, _, token = authorization.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


class Gate:
    """Wraps `app`, checking tokens with `catalog` and counting requests in `traffic`."""

    def __init__(self, app: ASGIApp, catalog: Catalog, traffic: Traffic) -> None:
        self.app = app
        self.catalog = catalog
        self.traffic = traffic

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in _PUBLIC:
            return await self.app(scope, receive, send)
        start = time.perf_counter()
        # A request that ends without a response has failed.
        status = 500
        identity = secrets.token_hex(8)
        request_id.set(identity)

        async def send_with_identity(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", identity.encode())]
            await send(message)

        answer = self.app
        try:
            scope.setdefault("state", {})["caller"] = await self._identify(scope)
        except HotwashError as error:
            answer = error_answer(scope["path"], error)
        try:
            return await answer(scope, receive, send_with_identity)
        finally:
            if scope["method"] == "POST" and scope["path"].endswith(("/score", "/infer")):
                self.traffic.count(status, time.perf_counter() - start)
            if status >= 400:
                log.info("%s %s %d", scope["method"], scope["path"], status)

    async def _identify(self, scope: Scope) -> Caller:
        token = bearer_token(Headers(scope=scope).get("authorization", ""))
        if token is None:
            raise Unauthorized("Send a token, in the header `Authorization: Bearer TOKEN`.")
        caller = await self.catalog.find_grant(token)
        if caller is None:
            raise Unauthorized("The token is unknown, expired or revoked.")
        return caller
