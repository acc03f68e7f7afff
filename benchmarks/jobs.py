"""What the suite adds to an analysis: start-up, queueing, recovery and idle cost."""

import statistics
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import hotwash
from benchmarks.harness import arguments, print_table, side_by_side
from tests.servers import eventually
from tests.suite.faults import ENDLESS, start_job
from tests.suite.processes import Services, Up, is_gone, running_backend
from tests.suite.steady_use import table

KINDS = ("embedded", "servers")


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


@contextmanager
def suite(kind):
    with (
        tempfile.TemporaryDirectory() as folder,
        running_backend(kind, folder) as backend,
        closing(Services(folder, *backend.urls)) as services,
        services.client() as client,
    ):
        services.start_all()
        client.push("fixed", table())
        eventually(lambda: not client.queues().problems)
        yield services, client


def finish(client, *job):
    assert client.wait(client.submit(*job).id).state == "succeeded"


def demo():
    """From the command to a ready suite, a score and the end of the demo; then at rest."""

    def row(redis):
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            with closing(Up(Path(folder, "state"), "--demo", redis=redis)) as up:
                moments = []
                for words in ("is running", "curl", "jobs have ended"):
                    up.printed(words, 600)
                    moments.append(time.perf_counter() - start)
                time.sleep(3)
                family = [up.process, *up.process.children(recursive=True)]
                busy = -sum(sum(process.cpu_times()[:2]) for process in family)
                time.sleep(20)
                busy += sum(sum(process.cpu_times()[:2]) for process in family)
                memory = sum(process.memory_info().rss for process in family)
        return ["Redis" if redis else "folder", *moments, 100 * busy / 20, round(memory / 1e6)]

    columns = [
        "Broker",
        "Ready, s",
        "First score, s",
        "All jobs, s",
        "Idle, % of a core",
        "Idle, MB",
    ]
    print_table(columns, map(row, (True, False)))


def queue():
    """One small job on an idle suite, and then 1,000 that were queued with no worker."""

    def row(kind):
        with suite(kind) as (services, client):
            small = side_by_side({"job": lambda: finish(client, "reduce", "fixed")}, 9)["job"]
            runs = table()
            work = side_by_side({"python": lambda: hotwash.reduce(runs)})["python"]
            services.stop("miner")
            for _ in range(1000):
                client.submit("reduce", "fixed")
            services.start_again("miner")
            eventually(lambda: time.sleep(0.5) or not client.jobs("queued", limit=1), 600)
            eventually(lambda: not client.jobs("running"))
            jobs = client.jobs(limit=1000)
        assert {(job.state, job.attempts) for job in jobs} == {("succeeded", 1)}
        drain = max(job.finished_at for job in jobs) - min(job.started_at for job in jobs)
        each = statistics.mean((job.finished_at - job.started_at).total_seconds() for job in jobs)
        return [kind, small, drain.total_seconds(), 1000 * (each - work)]

    columns = ["Backend", "One small job, s", "1,000 jobs, s", "Added to each, ms"]
    print_table(columns, map(row, KINDS))


def recovery():
    """Seconds until a running job has stopped, or runs again."""

    def row(kind):
        with suite(kind) as (services, client):

            def until_attempt(number):
                return seconds(lambda: eventually(lambda: client.job(job_id).attempts == number))

            job_id, process = start_job(services, client, ENDLESS)
            process.kill()
            after_crash = until_attempt(2)
            time.sleep(1.1)
            services.stop("trainer")
            services.start_again("trainer")
            after_loss = until_attempt(3)
            [process] = eventually(lambda: services.job_processes("trainer"))
            client.cancel(job_id)
            after_cancel = seconds(lambda: eventually(lambda: is_gone(process)))
            job_id, _ = start_job(services, client, ENDLESS)
            services.running["trainer"].terminate()
            return [kind, after_crash, after_loss, until_attempt(0), after_cancel]

    columns = ["Backend", "Process killed", "Worker killed", "SIGTERM", "Cancelled"]
    print_table(columns, map(row, KINDS))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (demo, queue, recovery)}
    parts[arguments(__doc__, parts).parse_args().part]()
