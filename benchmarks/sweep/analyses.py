"""An analysis through Python, the command line and the job API, each beside its peer."""

import subprocess
import sys
import threading
import time
from functools import cache
from pathlib import Path

import psutil

from benchmarks.sweep.tasks import options, params
from benchmarks.sweep.timing import Timing, middle, watched
from hotwash.schemas.registry import ANALYSES, WORKERS

HOTWASH = Path(sys.executable).with_name("hotwash")
CONTENDER = [sys.executable, "-m", "benchmarks.sweep.contender"]
PEER_PATIENCE, LEAST_PATIENCE_S = 2.5, 8.0
"""A peer is stopped once it has taken this many times as long as Hotwash."""


def race(kind, path, stage):
    python, megabytes = _in_python(kind, path)
    command = middle(lambda: run([HOTWASH, kind, path, *options(kind)]))
    patience = max(LEAST_PATIENCE_S, PEER_PATIENCE * command.seconds)
    cold, warm, stopped = _peer(kind, path, patience)
    yield Timing("Python", kind, python, megabytes, warm, stopped)
    yield Timing("command", kind, command.seconds, command.megabytes, cold, stopped)
    job = middle(lambda: as_job(kind, stage))
    yield Timing("job", kind, job.seconds, job.megabytes, python)


def alone(kind, path, _):
    """Only the Python call, on a table that serves to measure growth."""
    yield Timing("Python", kind, *_in_python(kind, path))


def run(command):
    process = psutil.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    with watched(lambda: [process]) as seen:
        process.communicate()
    assert process.returncode == 0, command
    return seen


def as_job(kind, stage):
    """From submission until the client holds the report. Memory is that of the job's process."""
    analysis, client = ANALYSES[kind], stage.client
    model = {"model": f"{stage.dataset}-{kind}"} if analysis.writes == "model" else {}

    @cache
    def job_processes():
        if found := stage.services.job_processes(WORKERS[analysis.queue]):
            return found
        raise psutil.NoSuchProcess(0)

    with watched(job_processes) as seen:
        job = client.wait(client.submit(kind, stage.dataset, params(kind) | model).id)
        client.report(job)
    stage.jobs[kind] = job.id
    return seen


def _in_python(kind, path):
    process = psutil.Popen([*CONTENDER, "hotwash", kind, path], stdout=subprocess.PIPE)
    with watched(lambda: [process]) as seen:
        printed, _ = process.communicate()
    return float(printed.split()[-1]), seen.megabytes


def _peer(kind, path, patience):
    """Its seconds as a script and in a warm process, and whether it was stopped before the end."""
    start = time.perf_counter()
    with subprocess.Popen([*CONTENDER, "peer", kind, path], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        ready = time.perf_counter() - start
        timer = threading.Timer(patience, process.kill)
        timer.start()
        finished = process.stdout.readline()
        cold = time.perf_counter() - start
        timer.cancel()
        if finished:
            return cold, float(process.stdout.readline()), False
    assert cold - ready >= patience, f"The peer of {kind} failed."
    return cold, patience, True
