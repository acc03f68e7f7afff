"""The whole suite on one machine, with its state in one folder."""

import os
import secrets
import shutil
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
from filelock import FileLock, Timeout

from hotwash.atomic_write import atomic_write
from hotwash.errors import Conflict, InvalidInput, Unavailable
from hotwash.schemas.settings import Settings
from hotwash.serving.readiness import is_ready
from hotwash.serving.supervisor import Child, Supervisor, python
from hotwash.store import tokens
from hotwash.store.database import Database, sqlite_url
from hotwash.store.migrate import migrate

_START_WITHIN_S = 120


@dataclass(frozen=True)
class Suite:
    url: str
    scorer_url: str
    sign_in_link: str
    supervisor: Supervisor


@contextmanager
def running_suite(settings: Settings, host: str, port: int) -> Iterator[Suite]:
    """Start every service, yield once both HTTP services answer, and then stop them all."""
    folder = settings.dir
    # Everything that the suite writes is for its owner alone.
    umask = os.umask(0o077)
    with ExitStack() as stack:
        stack.callback(os.umask, umask)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            stack.enter_context(FileLock(folder / "up.lock", timeout=1))
        except Timeout:
            raise Conflict(f"A suite already runs in {folder}; stop it, or use --dir.") from None
        for wanted in (port, port + 1):
            _wait_for_port(host, wanted)

        database_url = suite_database_url(settings)
        with closing(Database(database_url)) as db:
            migrate(db)
            code = tokens.new_sign_in_code(db, _admit_admin(db, settings))

        url, scorer_url = (_address(settings, host, number) for number in (port, port + 1))
        environment = {
            **{name: value for name, value in os.environ.items() if name != "HOTWASH_TOKEN"},
            "HOTWASH_DIR": str(folder),
            "HOTWASH_DATABASE_URL": database_url,
            "HOTWASH_SCORER_URL": scorer_url,
        }
        supervisor = Supervisor(environment, folder / "logs")
        stack.callback(supervisor.stop, last="broker")
        if settings.broker_url is None:
            environment["HOTWASH_BROKER_URL"] = _start_broker(supervisor, folder)

        def start(service: str, *options: str) -> Child:
            return supervisor.start(service, python("hotwash", "serve", service, *options))

        orchestrator = start("orchestrator", "--host", host, "--port", str(port))
        scorer = start("scorer", "--host", host, "--port", str(port + 1))
        start("trainer")
        start("miner")
        _write_private(settings.url_file, url)
        _wait_until_ready(orchestrator, url)
        _wait_until_ready(scorer, scorer_url)
        yield Suite(url, scorer_url, f"{url}/sign-in?code={code}", supervisor)


def suite_database_url(settings: Settings) -> str:
    """The database that the settings name, or else the one in the suite's folder."""
    if settings.database_url is not None:
        return settings.database_url.get_secret_value()
    return sqlite_url(settings.database_file)


def _admit_admin(db: Database, settings: Settings) -> str:
    """Put an admin's token in the token file, and return its name."""
    if settings.token is not None:
        token = settings.token.get_secret_value()
    else:
        token = settings.token_file.read_text().strip() if settings.token_file.exists() else ""
        if tokens.holder(db, token) is None:
            token = tokens.new_secret()
    tokens.set_first_admin(db, token)
    holder = tokens.holder(db, token)
    if holder is None or holder.role != "admin":
        raise InvalidInput("HOTWASH_TOKEN is revoked or is not an admin's; change or unset it.")
    _write_private(settings.token_file, token)
    return holder.name


def _start_broker(supervisor: Supervisor, folder: Path) -> str:
    """Start a private Redis if there is one on the PATH, and return the broker's URL."""
    program = shutil.which("redis-server") or shutil.which("valkey-server")
    if program is None:
        return f"filesystem://{folder / 'broker'}"
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    password, config = secrets.token_hex(24), folder / "redis.conf"
    # An empty, private folder keeps Redis from loading another program's dump.
    lines = ["bind 127.0.0.1", f"port {port}", f"requirepass {password}", 'save ""']
    _write_private(config, "\n".join(lines))
    supervisor.start("broker", [program, str(config), "--dir", str(supervisor.logs)])
    return f"redis://:{password}@127.0.0.1:{port}/0"


def _write_private(path: Path, text: str) -> None:
    with atomic_write(path, private=True) as temporary:
        temporary.write_text(text + "\n")


def _address(settings: Settings, host: str, port: int) -> str:
    reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return str(
        httpx.URL(scheme="https" if settings.tls_cert else "http", host=reachable, port=port)
    )


def _wait_for_port(host: str, port: int) -> None:
    """The services of a suite that was just killed take a moment to let go of theirs."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    deadline = time.monotonic() + 6
    while True:
        try:
            return socket.create_server((host, port), family=family).close()
        except OSError as error:
            if time.monotonic() > deadline:
                reason = str(error.strerror).partition(" (")[0]
                message = f"Can't listen on {host}:{port} ({reason}); use another --port or --host."
                raise Conflict(message) from None
            time.sleep(0.1)


def _wait_until_ready(child: Child, url: str) -> None:
    deadline = time.monotonic() + _START_WITHIN_S
    while child.process and child.process.poll() is None and time.monotonic() < deadline:
        if is_ready(url):
            return
        time.sleep(0.05)
    raise Unavailable(f"The {child.name} did not start. {child.log} ends: {child.last_words()}")
