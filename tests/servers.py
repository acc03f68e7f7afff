"""Private PostgreSQL and Redis servers, started and stopped by the tests themselves."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
import redis


def missing(package):
    """Skip the test for want of a program or, under CI, fail it."""
    message = f"install {package} to run this test"
    (pytest.fail if os.environ.get("CI") else pytest.skip)(message)


def free_port(count=1):
    """The first of `count` free ports in a row, below those that the kernel hands to clients."""
    while True:
        first = 20000 + int.from_bytes(os.urandom(2)) % 12000
        try:
            for port in range(first, first + count):
                socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            continue
        return first


def eventually(check, seconds=60, errors=()):
    """The first true value that `check` returns."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if value := check():
                return value
        except errors:
            if time.monotonic() > deadline:
                raise
        assert time.monotonic() <= deadline, f"still false after {seconds} s"
        time.sleep(0.05)


class Postgres:
    def __init__(self, host="127.0.0.1"):
        self.host = host
        packaged = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        initdb = packaged[-1] if packaged else shutil.which("initdb") or missing("postgresql")
        self.bin, self.port = Path(initdb).parent, free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="hotwash-postgres-"))
        # PostgreSQL refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("initdb", "-U", "hotwash", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")
        (self.folder / "data" / "pg_hba.conf").write_text("host all hotwash samenet trust")
        self.start()

    def start(self):
        options = f"-p {self.port} -h {self.host} -k {self.folder} -c max_connections=300"
        self._run("pg_ctl", "start", "-w", "-l", "log", "-o", options)

    def stop(self, mode="fast"):
        self._run("pg_ctl", "stop", "-w", "-m", mode)

    def new_database(self):
        """The URL of an empty database."""
        server, name = f"postgresql://hotwash@{self.host}:{self.port}", f"test_{uuid.uuid4().hex}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def close(self):
        self.stop("immediate")
        shutil.rmtree(self.folder)

    def _run(self, program, *arguments):
        command = [self.bin / program, "-D", self.folder / "data", *arguments]
        subprocess.run(
            command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL
        )


class Redis:
    """It keeps nothing, so after `stop` and `start` it is empty."""

    def __init__(self, host="127.0.0.1"):
        self.host = host
        self.program = shutil.which("redis-server") or missing("redis-server")
        self.port = free_port()
        self.url = f"redis://{host}:{self.port}/0"
        self.start()

    def start(self):
        command = [self.program, "--port", str(self.port), "--bind", self.host]
        command += ["--save", "", "--protected-mode", "no"]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        with redis.Redis.from_url(self.url) as client:
            eventually(client.ping, errors=redis.ConnectionError)

    def stop(self):
        self.process.kill()
        self.process.wait()


@contextmanager
def stopped(server):
    server.stop()
    try:
        yield
    finally:
        server.start()
