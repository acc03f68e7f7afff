"""Keeps the processes of `hotwash up` running, and stops them together."""

import ctypes
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

_PR_SET_PDEATHSIG = 1
_LARGE_LOG = 20_000_000
_STEADY_AFTER_S = 30.0
_GRACE_S = 10.0


@dataclass
class Child:
    name: str
    command: Sequence[str]
    log: Path
    process: subprocess.Popen[bytes] | None = None
    started: float = 0.0
    pause_s: float = 0.0

    def last_words(self) -> str:
        lines = self.log.read_text(errors="replace").splitlines()
        return lines[-1] if lines else "nothing"


class Supervisor:
    def __init__(self, environment: Mapping[str, str], logs: Path) -> None:
        self.environment, self.logs = environment, logs
        self.children: list[Child] = []
        self.errands: list[subprocess.Popen[bytes]] = []

    def start(self, name: str, command: Sequence[str]) -> Child:
        child = Child(name, command, self.logs / f"{name}.log")
        self.children.append(child)
        self._spawn(child)
        return child

    def run_once(self, command: Sequence[str]) -> None:
        """Start a process that prints where this one does, and is not restarted."""
        self.errands.append(self._popen(command, output=None))

    def restart_the_dead(self, tell: Callable[[str], None]) -> None:
        """Restart at once what had run steadily, and ever more slowly what keeps dying."""
        self.errands = [errand for errand in self.errands if errand.poll() is None]
        for child in self.children:
            age = time.monotonic() - child.started
            if child.process and (status := child.process.poll()) is not None:
                tell(f"The {child.name} stopped with status {status}; restarting. See {child.log}")
                steady = age > _STEADY_AFTER_S
                child.pause_s = 0.0 if steady else min(2 * child.pause_s or 1.0, _STEADY_AFTER_S)
                child.process = None
            if child.process is None and age >= child.pause_s:
                self._spawn(child)

    def stop(self, last: str) -> None:
        """Stop every child, and the one named `last` after the others."""
        for errand in self.errands:
            errand.kill()
            errand.wait()
        for wanted in (False, True):
            running = [c.process for c in self.children if c.process and (c.name == last) is wanted]
            for process in running:
                process.terminate()
            deadline = time.monotonic() + _GRACE_S
            for process in running:
                try:
                    process.wait(max(0.0, deadline - time.monotonic()))
                except subprocess.TimeoutExpired:
                    process.kill()
                    process.wait()

    def _spawn(self, child: Child) -> None:
        self.logs.mkdir(exist_ok=True)
        if child.log.exists() and child.log.stat().st_size > _LARGE_LOG:
            child.log.replace(child.log.with_suffix(".old.log"))
        with child.log.open("ab") as log:
            child.process = self._popen(child.command, log)
        child.started = time.monotonic()

    def _popen(self, command: Sequence[str], output: IO[bytes] | None) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            command,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            # Ctrl-C reaches only the supervisor, which stops its children in order.
            process_group=0,
            preexec_fn=_tie_to_parent(),
        )


def python(module: str, *arguments: str) -> list[str]:
    """The command that runs a module unbuffered, and imports nothing from the working folder."""
    return [sys.executable, "-Pu", "-m", module, *arguments]


def _tie_to_parent() -> Callable[[], object] | None:
    """Have Linux stop a child whose supervisor is killed, so that none keeps a port."""
    if sys.platform != "linux":
        return None
    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
