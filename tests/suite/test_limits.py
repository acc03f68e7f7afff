"""Runaway jobs, a full disk, and TLS."""

import os
import shutil
import subprocess
from contextlib import closing, contextmanager, suppress

import psycopg
import pytest

from hotwash.client import Client
from hotwash.errors import Unavailable
from hotwash.serving.readiness import is_ready
from tests.servers import Postgres, eventually, missing
from tests.suite.faults import ENDLESS
from tests.suite.processes import TOKEN, Services
from tests.suite.steady_use import table


def orchestrator(folder, database_url=None, **settings):
    database_url = database_url or f"sqlite:///{folder}/hotwash.db"
    services = Services(folder, database_url, f"filesystem://{folder}/broker", **settings)
    services.start("orchestrator")
    return closing(services)


@pytest.mark.parametrize(
    ("setting", "reason"),
    [
        ({"job_time_limit_s": 1}, "time limit of 1 s"),
        ({"job_memory_limit_mb": 20}, "limit of 20 MB"),
    ],
)
def test_a_runaway_job_fails_with_its_limit_as_the_reason(tmp_path, setting, reason):
    with orchestrator(tmp_path) as services, services.client() as client:
        services.start("trainer", **setting)
        eventually(lambda: is_ready(services.url))
        client.push("fixed", table())
        job = client.wait(client.submit("screen", "fixed", ENDLESS).id, 120)
        assert (job.state, job.attempts, reason in job.error) == ("failed", 1, True)
        eventually(lambda: not services.job_processes("trainer"))


@pytest.fixture
def postgres():
    """Not the server that other tests share: its next checkpoint after a disk has gone kills it."""
    with closing(Postgres()) as server:
        yield server


@pytest.fixture
def small_disk(tmp_path_factory, postgres):
    """A 16 MB file system that PostgreSQL's user can reach."""
    folder = postgres.folder / tmp_path_factory.mktemp("disk").name
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=16m,mode=700", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True).returncode:
        missing("the right to mount a tmpfs")
    shutil.chown(folder, postgres.user or os.geteuid())
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk):
    filler = disk / "filler"
    with suppress(OSError), filler.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))
    yield
    filler.unlink()


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_full_disk_gives_a_clear_error_and_nothing_half_written(
    tmp_path, small_disk, postgres, kind
):
    url = f"sqlite:///{small_disk}/hotwash.db"
    if kind == "postgresql":
        url, space = postgres.new_database(), small_disk.name
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute(f"CREATE TABLESPACE {space} LOCATION '{small_disk}'")
            connection.execute(
                f"ALTER DATABASE {connection.info.dbname} SET default_tablespace = {space}"
            )
    with orchestrator(tmp_path, url) as services, services.client(patience_s=0) as client:
        eventually(lambda: is_ready(services.url))
        client.push("runs", table(300))
        with filled(small_disk):
            with pytest.raises(Unavailable, match=r"disk is full|No space left"):
                client.push("runs", table(100_000))
            assert client.runs("runs").equals(table(300))
        assert client.push("runs", table(100_000)).rows == 100_300
        assert client.runs("runs")[300:].equals(table(100_000))


def test_tls_is_turned_on_by_settings(tmp_path, monkeypatch):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    openssl = shutil.which("openssl") or missing("openssl")
    subprocess.run([openssl, *request.split(), "-out", cert, "-keyout", key], check=True)
    with orchestrator(tmp_path, tls_cert=cert, tls_key=key) as services:
        url = services.url.replace("http:", "https:")
        eventually(lambda: is_ready(url))
        with pytest.raises(Unavailable, match="CERTIFICATE_VERIFY_FAILED"):
            Client(url, TOKEN, patience_s=0).jobs()
        monkeypatch.setenv("HOTWASH_TLS_CA", str(cert))
        with Client(url, TOKEN) as client:
            link = client.sign_in_link("admin").removeprefix(url)
            assert "Secure" in client._http.get(url + link).headers["set-cookie"]
