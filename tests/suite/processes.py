"""Hotwash's services as real processes."""

import os
import re
import signal
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import psutil

from hotwash.client import Client
from hotwash.serving.readiness import is_ready
from hotwash.store.database import Database
from tests.servers import Postgres, Redis, eventually, free_port

TOKEN = "the-first-admin-token"
HOTWASH = [sys.executable, "-m", "hotwash"]


def clean_environment(**settings):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("HOTWASH_")}
    return inherited | {f"HOTWASH_{name.upper()}": str(value) for name, value in settings.items()}


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def kill_tree(process):
    """SIGKILL a process that a test started, and all that it started in turn."""
    with suppress(psutil.NoSuchProcess):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()


class Services:
    """Services that the test starts and stops one by one, on one database and one broker."""

    def __init__(self, folder, database_url, broker_url, **settings):
        self.folder, self.port = Path(folder), free_port(2)
        self.url, self.scorer_url = (f"http://127.0.0.1:{self.port + n}" for n in (0, 1))
        self.settings = {"database_url": database_url, "broker_url": broker_url} | settings
        self.running, self.launches = {}, {}

    def start(self, name, command=None, environment=None, **settings):
        """Start a service. A second of its kind is named like `miner-2`."""
        service = name.partition("-")[0]
        port = {"orchestrator": self.port, "scorer": self.port + 1}.get(service)
        command = command or [*HOTWASH, "serve", service, *(["--port", str(port)] if port else [])]
        defaults = {"dir": self.folder / name, "token": TOKEN, "scorer_url": self.scorer_url}
        self.launches[name] = (
            command,
            environment or clean_environment(**defaults | self.settings | settings),
        )
        return self.start_again(name)

    def start_again(self, name):
        command, environment = self.launches[name]
        with (self.folder / f"{name}.log").open("ab") as log:
            self.running[name] = psutil.Popen(command, env=environment, stdout=log, stderr=log)
        return self.running[name]

    def start_all(self):
        for name in ("orchestrator", "scorer", "trainer", "miner"):
            self.start(name)
        self.wait_until_ready()

    def wait_until_ready(self):
        eventually(lambda: is_ready(self.url) and is_ready(self.scorer_url))

    def stop(self, name, number=signal.SIGKILL):
        process = self.running.pop(name)
        process.send_signal(number)
        return process.wait(30)

    def freeze(self, name):
        """Stop a service, but not inside a SQLite write, where it would stop every other writer."""
        process = self.running[name]
        with closing(Database(self.settings["database_url"])) as db, db.writing():
            process.suspend()
            eventually(lambda: process.status() == psutil.STATUS_STOPPED)
        return process

    def job_processes(self, name):
        """A worker's jobs are the children of its fork server that run at low priority."""
        with suppress(psutil.NoSuchProcess):
            worker = self.running[name]
            forked = [job for server in worker.children() for job in server.children()]
            return [job for job in forked if job.nice() > worker.nice() and not is_gone(job)]
        return []

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def client(self, **options):
        return Client(self.url, TOKEN, scorer_url=self.scorer_url, **options)

    def close(self):
        for process in self.running.values():
            kill_tree(process)
            process.wait()


class Up:
    """`hotwash up`, as a user runs it."""

    def __init__(self, folder, *options, redis=True):
        self.folder, self.port, self.options = Path(folder), free_port(2), options
        self.output = self.folder.with_suffix(".out")
        self.environment = clean_environment(dir=self.folder) | ({} if redis else {"PATH": ""})
        self.start()

    def start(self):
        command = [*HOTWASH, "up", "--port", str(self.port), *self.options]
        with self.output.open("wb") as out:
            self.process = psutil.Popen(command, env=self.environment, stdout=out, stderr=out)
        self.printed("Hotwash is running")

    def printed(self, pattern, seconds=120):
        """The first match of a pattern in what it has printed, once there is one."""

        def found():
            text = self.output.read_text()
            assert self.process.poll() is None, text
            return re.search(pattern, text)

        return eventually(found, seconds)[0]

    def service(self, name):
        for child in self.process.children():
            with suppress(psutil.Error):
                if name in child.cmdline():
                    return child
        return None

    def client(self, **options):
        token = (self.folder / "admin.token").read_text()
        return Client(f"http://127.0.0.1:{self.port}", token, **options)

    def run(self, *arguments):
        """Another `hotwash` command, which has to find this suite by itself."""
        command = [*HOTWASH, *map(str, arguments)]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True)

    def close(self):
        kill_tree(self.process)
        self.process.wait()


@contextmanager
def running_backend(kind, folder, host="127.0.0.1"):
    """A database and a broker: the `embedded` defaults, or PostgreSQL and Redis `servers`."""
    if kind == "embedded":
        yield SimpleNamespace(
            urls=(f"sqlite:///{folder}/hotwash.db", f"filesystem://{folder}/broker")
        )
        return
    with closing(Postgres(host)) as postgres:
        redis = Redis(host)
        try:
            urls = postgres.new_database(), redis.url
            yield SimpleNamespace(urls=urls, postgres=postgres, redis=redis)
        finally:
            redis.stop()
