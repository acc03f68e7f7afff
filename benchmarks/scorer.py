"""The scorer as a real process on 127.0.0.1, under load from wrk.

cpu       server CPU for each request, beside plain FastAPI routes that call XGBoost
latency   2,000 one-track requests a second: alone, beside batches, and beside a training job
memory    ten models in memory, CPU while idle, and the time that a switch takes
counters  what counting a request costs, with our counters and with prometheus-client's
workers   requests a second with one worker and with more
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from contextlib import contextmanager, nullcontext
from pathlib import Path

import httpx
import prometheus_client
import psutil
import xgboost

import hotwash
from benchmarks.harness import arguments, print_table
from hotwash.demo import tracks
from hotwash.schemas.models import Promotion
from hotwash.store.database import Database
from hotwash.store.migrate import migrate
from hotwash.store.models import promote
from hotwash.tables.matrix import to_matrix
from hotwash_scorer.counters import Counters
from hotwash_scorer.metrics import Drift, Traffic
from hotwash_scorer.rows import RowReader
from tests.scorer.rig import ADMIN, ADMIN_TOKEN, store
from tests.servers import eventually, free_port

FIELDS = ["type", "speed", "heading", "jamming", "height", "distance"]
SCORE = "/v1/models/air/score"
SCRIPT = """
wrk.method, wrk.body = "POST", [==[%s]==]
wrk.headers["Content-Type"], wrk.headers["Authorization"] = "application/json", "%s"
function done(run, latency)
  local e = run.errors
  print(run.requests, run.duration, e.connect + e.read + e.write + e.status + e.timeout,
        latency:percentile(50), latency:percentile(99), latency:percentile(99.9))
end
"""
TRAINING = """
import os, numpy as np, hotwash
os.nice(10)  # as a worker runs its jobs
x = np.random.default_rng(0).random((100_000, 20))
print(flush=True)
while True:
    hotwash.ThreatModel().fit(x, np.sin(6 * x[:, 0]) * x[:, 1] + x[:, 2])
"""


class Bench:
    """A store that holds the default model of the synthetic demo tracks."""

    def __init__(self, folder):
        self.folder, self.tracks = folder, tracks.generate()
        self.model = hotwash.ThreatModel().fit(self.tracks[FIELDS], self.tracks["threat"]).model_
        self.db = Database(f"sqlite:///{folder}/hotwash.db")
        migrate(self.db)
        store(self.db, "air", self.model)

    def body(self, count):
        rows = self.tracks[FIELDS].sample(count, with_replacement=True, seed=0).to_dicts()
        return json.dumps({"rows": [{"id": f"T{n}", **row} for n, row in enumerate(rows)]})

    def scorer(self, workers=1):
        settings = {"HOTWASH_DATABASE_URL": str(self.db.engine.url), "HOTWASH_TOKEN": ADMIN_TOKEN}
        command = ["hotwash", "serve", "scorer", "--workers", str(workers)]
        return server(command, "/readyz", settings | {"HOTWASH_DIR": str(self.folder)})

    def peer(self):
        features, path = self.model.features, self.folder / "peer.json"
        data = xgboost.DMatrix(to_matrix(self.tracks, features), self.tracks["threat"])
        booster = xgboost.train({"max_depth": 6, "eta": 0.1, "nthread": 1}, data, 100)
        booster.set_attr(words=json.dumps({f.name: f.words for f in features}))
        booster.save_model(path)
        command = ["uvicorn", "benchmarks.scorer_peer:app", "--no-access-log", "--no-proxy-headers"]
        return server(command, "/openapi.json", {"PEER_MODEL": str(path), "OMP_NUM_THREADS": "1"})

    def wrk(self, url, count, seconds, connections=8, pause=""):
        """Starts the load. `pause` is Lua for the milliseconds between a connection's requests."""
        script = self.folder / f"{count}.lua"
        delay = f"function delay() return {pause} end" if pause else ""
        script.write_text(SCRIPT % (self.body(count), ADMIN["Authorization"]) + delay)
        options = ["-t1", f"-c{connections}", f"-d{seconds}s", "-s", script]
        return subprocess.Popen(["wrk", *options, url], stdout=subprocess.PIPE, text=True)


def outcome(wrk):
    """Requests, their rate, and the 50th, 99th and 99.9th percentiles in milliseconds."""
    requests, micros, errors, *latency = map(float, wrk.communicate()[0].splitlines()[-1].split())
    if errors or not requests:
        raise SystemExit(f"{errors:.0f} of {requests:.0f} requests failed.")
    return requests, requests / micros * 1e6, [micros / 1000 for micros in latency]


@contextmanager
def running(command, **options):
    process = psutil.Popen([sys.executable, *command], **options)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


@contextmanager
def server(command, probe, environment):
    port = free_port()
    url, command = f"http://127.0.0.1:{port}", ["-m", *command, "--port", str(port)]
    with running(command, env=os.environ | environment, stderr=subprocess.DEVNULL) as process:
        eventually(lambda: httpx.get(url + probe, trust_env=False).is_success, 120, httpx.HTTPError)
        yield process, url


def cpu_seconds(process):
    """User and system time of all its threads, from the kernel's nanosecond clock for it."""
    return time.clock_gettime((~process.pid << 3) | 2)


def cpu(bench):
    def micros(process, url, count):
        before = cpu_seconds(process)
        requests, *_ = outcome(bench.wrk(url, count, seconds=2))
        return (cpu_seconds(process) - before) / requests * 1e6

    def row(count):
        rounds = [[micros(*contender, count) for contender in contenders] for _ in range(3)]
        ours, plain, quickest = map(statistics.median, zip(*rounds, strict=True))
        return count, round(ours), round(plain), plain / ours, round(quickest), quickest / ours

    with bench.scorer() as (scorer, url), bench.peer() as (peer, peer_url):
        contenders = [(scorer, url + SCORE), (peer, f"{peer_url}/def"), (peer, f"{peer_url}/async")]
        columns = ["tracks", "scorer µs", "`def` µs", "ratio", "`async def` µs", "ratio"]
        print_table(columns, map(row, (1, 100)))


def latency(bench):
    @contextmanager
    def batches():
        load = bench.wrk(url + SCORE, 10_000, seconds=9, connections=1)
        yield
        print(f"(10,000 tracks took {outcome(load)[2][0]:.0f} ms at the median)", file=sys.stderr)

    @contextmanager
    def training():
        with running(["-c", TRAINING], stdout=subprocess.PIPE) as job:
            job.stdout.readline()
            time.sleep(3)
            yield

    def row(name, beside):
        with beside():
            load = bench.wrk(url + SCORE, 1, 8, connections=22, pause="math.random(5, 15)")
            _, rate, percentiles = outcome(load)
        return name, round(rate), *percentiles

    cases = {"nothing": nullcontext, "10,000-track batches": batches, "a training job": training}
    with bench.scorer() as (_, url):
        columns = ["beside", "requests/s", "p50 ms", "p99 ms", "p99.9 ms"]
        print_table(columns, (row(*case) for case in cases.items()))


def memory(bench):
    names = ["air", *(f"air-{number}" for number in range(2, 11))]
    for name in names[1:]:
        store(bench.db, name, bench.model)
    with bench.scorer() as (scorer, url), httpx.Client(base_url=url, headers=ADMIN) as client:
        for name in names:
            client.post(f"/v1/models/{name}/score", content=bench.body(10_000)).raise_for_status()
        resident = scorer.memory_info().rss / 2**20
        torch = any("/torch/" in area.path for area in scorer.memory_maps())
        before = cpu_seconds(scorer)
        time.sleep(15)
        idle = (cpu_seconds(scorer) - before) / 15

        switches, body = [], bench.body(1)
        for _ in range(10):
            version = store(bench.db, "air", bench.model)
            promote(bench.db, "air", Promotion(version=version))
            start = time.perf_counter()
            while client.post(SCORE, content=body).raise_for_status().json()["version"] != version:
                time.sleep(0.005)
            switches.append(time.perf_counter() - start)
    columns = ["resident MB", "torch loaded", "idle % of a core", "slowest of 10 switches s"]
    print_table(columns, [(resident, torch, 100 * idle, max(switches))])


def counters(bench):
    """Set PROMETHEUS_MULTIPROC_DIR to an empty folder for the mode that several workers need."""
    edges = [tenths / 10 for tenths in range(11)]
    ours = Counters(bench.folder)
    traffic = Traffic(ours)
    drift = Drift(ours, "digest", FIELDS, edges, [], model="air", version=1)
    requests = prometheus_client.Counter("requests", "")
    seconds = prometheus_client.Histogram("seconds", "")
    rows = prometheus_client.Counter("rows", "")
    histogram = prometheus_client.Histogram("scores", "", buckets=edges)

    def micros(call):
        return min(timeit.repeat(call, timer=time.process_time, repeat=5, number=1000)) * 1000

    def row(count):
        batch = RowReader(bench.model.features, False).read(json.loads(bench.body(count))["rows"])
        scores = bench.model.outputs(batch.matrix)["score"].tolist()

        def with_ours():
            traffic.count(200, 2e-5)
            drift.count_inputs(batch)
            drift.count_scores(scores)

        def with_prometheus_client():
            requests.inc()
            seconds.observe(2e-5)
            rows.inc(count)
            for score in scores:
                histogram.observe(score)

        return count, micros(with_ours), micros(with_prometheus_client)

    print_table(["tracks", "ours µs", "prometheus-client µs"], map(row, (1, 100)))


def workers(bench):
    def row(count):
        with bench.scorer(count) as (_, url):
            time.sleep(3)
            return count, round(outcome(bench.wrk(url + SCORE, 100, 5, connections=64))[1])

    counts = [count for count in (1, 2, 4, 8) if count <= psutil.cpu_count()]
    print_table(["workers", "100-track requests/s"], map(row, counts))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cpu, latency, memory, counters, workers)}
    chosen = arguments(__doc__, parts).parse_args().part
    with tempfile.TemporaryDirectory() as folder:
        parts[chosen](Bench(Path(folder)))
