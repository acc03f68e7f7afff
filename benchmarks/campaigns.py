"""From an expert's click to their next run, over HTTP, on a real orchestrator.

    python -m benchmarks.campaigns small      1,200 runs
    python -m benchmarks.campaigns million    a million runs

A click is two requests: the answer, which is on disk before it returns, and the next run. The runs
and their verdicts are the air-defence demo's synthetic ones. Clicks follow each other without a
pause, so nothing can be worked out while the expert thinks.
"""

import tempfile
import time

import numpy as np
import polars as pl

from benchmarks.harness import arguments, print_table
from hotwash.demo import air_defence
from hotwash.serving.readiness import is_ready
from tests.servers import eventually
from tests.suite.processes import Services

RUNS = {"small": 1200, "million": 1_000_000}
CLICKS_PER_PUSH = 10


def synthetic_runs(count):
    batches = [air_defence.generate(seed) for seed in range(-(-count // 1200))]
    return pl.concat(batches).head(count).with_columns(run_id=pl.int_range(count))


def clicks(client, server, name, verdicts, count, push=None):
    """Each click's milliseconds: on the clock, and of the server's CPU, which counts in tens."""
    row, times = client.next_run(name).row, []
    for click in range(count):
        if push and click % CLICKS_PER_PUSH == 0:
            push()
        cpu, start = sum(server.cpu_times()[:2]), time.perf_counter()
        client.answer(name, row, verdicts[row % len(verdicts)])
        row = client.next_run(name).row
        times.append((time.perf_counter() - start, sum(server.cpu_times()[:2]) - cpu))
    return 1000 * np.array(times).T


def measure(client, server, runs, count):
    verdicts = air_defence.synthetic_verdicts(runs)
    client.push("runs", runs)
    client.request("PUT", "/v1/datasets/runs", json={"roles": air_defence.ROLES})
    more = (runs.slice(row, 1) for row in range(len(runs)))
    for name, push in {"quiet": None, "pushes": lambda: client.push("runs", next(more))}.items():
        start = time.perf_counter()
        client.create_campaign(name, "runs")
        client.next_run(name)
        opening = time.perf_counter() - start
        times, cpu = clicks(client, server, name, verdicts, count, push)
        start = time.perf_counter()
        client.campaign(name)
        status = 1000 * (time.perf_counter() - start)
        figures = [*np.percentile(times, [50, 95, 100]), cpu.mean(), np.percentile(cpu, 95), status]
        yield f"{len(runs):,}", name, *(round(figure) for figure in figures), opening


def main():
    parser = arguments(__doc__, RUNS)
    parser.add_argument("--clicks", type=int, default=300)
    parser.add_argument("--database-url", help="an empty PostgreSQL database, in place of SQLite")
    options = parser.parse_args()
    runs = synthetic_runs(RUNS[options.part])
    with tempfile.TemporaryDirectory() as folder:
        url = options.database_url or f"sqlite:///{folder}/hotwash.db"
        services = Services(folder, url, f"filesystem://{folder}/broker")
        try:
            server = services.start("orchestrator")
            eventually(lambda: is_ready(services.url))
            columns = ["Runs", "Dataset", "p50 ms", "p95 ms", "Slowest ms", "CPU mean ms"]
            columns += ["CPU p95 ms", "Status ms", "Create and first run, s"]
            with services.client() as client:
                print_table(columns, measure(client, server, runs, options.clicks))
        finally:
            services.close()


if __name__ == "__main__":
    main()
