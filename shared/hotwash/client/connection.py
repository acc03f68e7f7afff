"""Requests to a suite, sent again when that is safe."""

import json
import ssl
import time
import uuid
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

import httpx

from hotwash import errors
from hotwash.atomic_write import atomic_write
from hotwash.schemas.responses import received
from hotwash.schemas.settings import DEFAULT_PORT, Settings

if TYPE_CHECKING:
    import polars as pl

_ERRORS = {
    error.status: error
    for error in (
        errors.InvalidInput,
        errors.TooLarge,
        errors.Unauthorized,
        errors.Forbidden,
        errors.NotFound,
        errors.Conflict,
        errors.Unavailable,
    )
}
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout)


def route(*parts: object) -> str:
    """The path under `/v1`. Each part stays one segment, whatever it holds."""
    return "/v1/" + "/".join(quote(str(part), safe="").replace(".", "%2E") for part in parts)


def once(key: str | None = None) -> dict[str, str]:
    """Headers under which a request takes effect once, however often it is sent."""
    return {"Idempotency-Key": key or uuid.uuid4().hex}


def json_body(value: object) -> bytes:
    """It takes NumPy's values too. NaN and infinity go as they are, for the suite to judge."""
    return json.dumps(value, default=lambda odd: getattr(odd, "tolist", odd.__str__)()).encode()


class Connection:
    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        scorer_url: str | None = None,
        patience_s: float | None = None,
    ) -> None:
        """`patience_s` is how long to keep trying while the suite is unavailable.

        By default it is 30 s, or 5 s for a suite that has never answered, which is more likely to
        be stopped than restarting.
        """
        settings = Settings.from_environment()
        local = settings.url_file.read_text().strip() if settings.url_file.exists() else None
        self.url = (url or settings.url or local or f"http://127.0.0.1:{DEFAULT_PORT}").rstrip("/")
        if not token and settings.token is not None:
            token = settings.token.get_secret_value()
        # The token on disk belongs to the local suite, and is sent nowhere else.
        if not token and self.url == local and settings.token_file.exists():
            token = settings.token_file.read_text().strip()
        if not token:
            raise errors.Unauthorized(
                f"There is no token for {self.url}; set HOTWASH_TOKEN, or HOTWASH_DIR to the "
                "folder of a suite that `hotwash up` runs."
            )
        if not self.url.startswith(("http://", "https://")):
            raise errors.InvalidInput(f"The address {self.url!r} must start with http(s)://.")
        address = httpx.URL(self.url)
        next_port = address.copy_with(port=(address.port or DEFAULT_PORT) + 1)
        self.scorer_url = (scorer_url or settings.scorer_url or str(next_port)).rstrip("/")
        self.patience_s = patience_s
        self._answered = False
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {token.strip()}"},
            timeout=httpx.Timeout(600, connect=5),
            verify=_trusted(settings, secure="https://" in self.url + self.scorer_url),
            # A proxy from the environment can't reach this machine's loopback.
            trust_env=address.host not in ("127.0.0.1", "localhost", "::1"),
        )

    def request(
        self, method: str, path: str, *, scorer: bool = False, **options: Any
    ) -> httpx.Response:
        """Send a request to the orchestrator or the scorer. `options` are httpx's.

        It is repeated if it never left, if it changes nothing, or if it carries `once()`.
        """
        base = self.scorer_url if scorer else self.url
        repeatable = scorer or method in ("GET", "PUT")
        repeatable |= "Idempotency-Key" in options.get("headers", {})
        if "json" in options:
            options["content"] = json_body(options.pop("json"))
            options["headers"] = {"Content-Type": "application/json", **options.get("headers", {})}
        start, pause = time.monotonic(), 0.05
        while True:
            try:
                response = self._http.request(method, base + path, **options)
            except httpx.TransportError as fault:
                error = _no_answer(base, fault)
                again = repeatable or isinstance(fault, _NEVER_SENT)
            else:
                self._answered = True
                if response.is_success:
                    return response
                error = _error_of(response)
                again = repeatable and response.status_code in (502, 503, 504)
            usual = 30 if self._answered else 5
            patience = usual if self.patience_s is None else self.patience_s
            if not again or time.monotonic() - start + pause > patience:
                raise error
            time.sleep(pause)
            pause = min(2 * pause, 2.0)

    def _call[T](self, schema: type[T], method: str, path: str, **options: Any) -> T:
        """A request's answer, without the fields that a later release has added to it."""
        return received(schema, self.request(method, path, **options).content)

    def download(self, path: str, file: Path) -> None:
        """Stream an answer of any size to a private file, which appears only when it is whole."""
        try:
            with self._http.stream("GET", self.url + path) as response:
                if not response.is_success:
                    response.read()
                    raise _error_of(response)
                with atomic_write(file, private=True) as temporary, temporary.open("wb") as out:
                    out.writelines(response.iter_bytes())
        except httpx.TransportError as fault:
            raise _no_answer(self.url, fault) from None

    def _table(self, path: str, **query: str | None) -> "pl.DataFrame":
        """The table at a path. Blank parts of the query are left out."""
        import polars as pl

        params = {name: value for name, value in query.items() if value}
        accept = {"Accept": "application/vnd.apache.parquet"}
        return pl.read_parquet(self.request("GET", path, params=params, headers=accept).content)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _trusted(settings: Settings, secure: bool) -> ssl.SSLContext | bool:
    if settings.tls_ca:
        return ssl.create_default_context(cafile=settings.tls_ca)
    # The usual certificates are slow to load. A context with none trusts nobody.
    return secure or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _no_answer(url: str, fault: httpx.TransportError) -> errors.HotwashError:
    return errors.Unavailable(f"There is no answer from {url} ({fault}); is the suite running?")


def _error_of(response: httpx.Response) -> errors.HotwashError:
    try:
        message = response.json()["detail"]
    except (ValueError, KeyError, TypeError):
        message = f"{response.url} answered {response.status_code} {response.reason_phrase}."
    return _ERRORS.get(response.status_code, errors.HotwashError)(message)
