"""Answers a small, valid request for scores straight from the HTTP parser.

A task, ASGI's messages and FastAPI's routing cost ten times what the model does. So a connection
holds such a request back, and answers it with one write. Everything else, every refusal included,
is handed to Uvicorn's usual handling as if it had never been held.
"""

import re
import time
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from hotwash_scorer.catalog import Catalog
from hotwash_scorer.dependencies import SCORING_ROLES
from hotwash_scorer.gate import bearer_token
from hotwash_scorer.metrics import Traffic
from hotwash_scorer.scoring import answer_at_once

_MOST_BYTES = 64_000
"""A longer body is parsed in pieces by the usual route, so that it holds up no other request."""
_URL = re.compile(rb"/v1/models/([\w.%-]+)/score(?:\?version=([1-9]\d{0,8}))?")
_ROLES = {"admin", *SCORING_ROLES}
_RESPONSE = b"HTTP/1.1 200 OK\r\n%bcontent-type: application/json\r\ncontent-length: %d\r\n\r\n%b"


@lru_cache(maxsize=256)
def _model_in(url: bytes) -> tuple[str, int | None] | None:
    match = _URL.fullmatch(url)
    return match and (unquote(match[1]), int(match[2]) if match[2] else None)


class FastRoute(HttpToolsProtocol):
    """One connection. Uvicorn makes it, and its parser calls the `on_` methods in order."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._catalog: Catalog = self.app_state["catalog"]
        self._traffic: Traffic = self.app_state["traffic"]
        self._held: tuple[str, int | None] | None = None
        """The model and version of a request that is being held back from Uvicorn."""
        self._body = b""

    def on_headers_complete(self) -> None:
        self._held = self._eligible()
        if self._held is None:
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        if self._held is None:
            return super().on_body(body)
        self._body += body
        if len(self._body) > _MOST_BYTES:
            self._hand_over()
        return None

    def on_message_complete(self) -> None:
        if self._held is not None:
            start = time.perf_counter()
            if answer := self._answer(*self._held):
                self._held = None
                self._body = b""
                defaults = self.server_state.default_headers
                headers = b"".join([b"%b: %b\r\n" % header for header in defaults])
                self.transport.write(_RESPONSE % (headers, len(answer), answer))
                self._traffic.count(200, time.perf_counter() - start)
                return self.on_response_complete()
            self._hand_over()
        return super().on_message_complete()

    def shutdown(self) -> None:
        if self._held is not None:
            self._hand_over()
        super().shutdown()

    def _eligible(self) -> tuple[str, int | None] | None:
        parser = self.parser
        # An earlier answer must go first, and a client that doesn't read must be made to wait.
        is_busy = self.flow.write_paused or (self.cycle and not self.cycle.response_complete)
        is_plain = parser.should_keep_alive() and parser.get_http_version() == "1.1"
        if is_busy or not is_plain or self.expect_100_continue or parser.should_upgrade():
            return None
        if parser.get_method() != b"POST":
            return None
        for name, value in self.headers:
            if name == b"authorization":
                token = bearer_token(value.decode("latin-1"))
                grant = token and self._catalog.grant(token)
                return _model_in(self.url) if grant and grant.role in _ROLES else None
        return None

    def _answer(self, name: str, version: int | None) -> bytes | None:
        try:
            served = self._catalog.loaded(name, version)
            return answer_at_once(served, self._body) if served else None
        except Exception:
            # The parser would report this as a bad request. The usual route meets it, and logs it.
            return None

    def _hand_over(self) -> None:
        body = self._body
        self._held = None
        self._body = b""
        super().on_headers_complete()
        super().on_body(body)
