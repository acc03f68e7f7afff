"""The console's calls on the scorer, which a browser may have no way to reach."""

import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

from fastapi import Depends, Request

from hotwash.errors import Unauthorized, Unavailable
from hotwash.reports.traffic import Traffic, TrafficWindow
from hotwash.schemas.settings import Settings
from hotwash.schemas.tokens import AccessRole
from hotwash.store import tokens
from hotwash.store.database import Database

if TYPE_CHECKING:
    from hotwash.client import Client


_TOKEN_LIFE_S = 3600
_METRICS_TIMEOUT_S = 3


class ScorerLink:
    """Calls with tokens of its own, which have the least role that serves and live in memory."""

    def __init__(self, db: Database, settings: Settings) -> None:
        self._db, self._url = db, settings.scorer_url
        self._lock = threading.Lock()
        self._clients: dict[AccessRole, tuple[Client, float]] = {}
        self._window = TrafficWindow()

    def call[T](self, role: AccessRole, request: Callable[["Client"], T]) -> T:
        try:
            return request(self._client(role))
        except Unauthorized:
            self._clients.pop(role, None)
            raise Unavailable(
                "The scorer does not know the console's token; check that it reaches the "
                "orchestrator's database."
            ) from None
        except Unavailable as error:
            raise Unavailable(f"The scorer is not available. {error}") from None

    def traffic(self) -> Traffic:
        def read(client: "Client") -> str:
            return client.request("GET", "/metrics", scorer=True, timeout=_METRICS_TIMEOUT_S).text

        return self._window.add(self.call("operator", read), time.monotonic())

    def _client(self, role: AccessRole) -> "Client":
        # An orchestrator that nobody browses does without the HTTP client and what it imports.
        from hotwash.client import Client

        if self._url is None:
            raise Unavailable("Set HOTWASH_SCORER_URL for the orchestrator.")
        with self._lock:
            if role not in self._clients or time.time() > self._clients[role][1]:
                token = tokens.issue_internal(self._db, role, _TOKEN_LIFE_S)
                client = Client(self._url, token, scorer_url=self._url, patience_s=0)
                self._clients[role] = client, time.time() + _TOKEN_LIFE_S / 2
            return self._clients[role][0]


async def _scorer(request: Request) -> ScorerLink:
    return request.app.state.scorer


Scorer = Annotated[ScorerLink, Depends(_scorer)]
