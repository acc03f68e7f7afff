"""The reader and pushes, against `polars.read_csv` and against a dataset pushed whole.

python -m benchmarks.tables read|push|rate|load|growth [--database URL]
"""

import asyncio
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl
import psutil
import uvloop

import hotwash
from benchmarks.harness import arguments, print_table, side_by_side
from hotwash.serving.readiness import is_ready
from hotwash.store import datasets
from hotwash.store.database import Database

TOKEN = "a-token-for-this-benchmark"
MILLION = 1_000_000
MIXES = {
    "12 floats, 5 integers, 2 categories, an id": (12, 5, 2, 1),
    "20 floats": (20, 0, 0, 0),
    "20 integers": (0, 20, 0, 0),
}


def runs(rows, floats=12, integers=5, categories=2, ids=1):
    """Synthetic runs."""
    rng = np.random.default_rng(0)
    words = pl.Series(["None", "weak", "strong", "barrage"])
    return pl.DataFrame(
        ({"run_id": "R" + pl.int_range(rows, eager=True).cast(pl.String)} if ids else {})
        | {f"x{n}": rng.normal(50, 20, rows).round(4) for n in range(floats)}
        | {f"n{n}": rng.integers(0, 1000, rows) for n in range(integers)}
        | {f"c{n}": words.gather(rng.integers(0, 4, rows)) for n in range(categories)}
    )


@contextmanager
def orchestrator(folder, database):
    """A client of a real orchestrator process, and that process."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = {
        "HOTWASH_DIR": str(folder),
        "HOTWASH_DATABASE_URL": database,
        "HOTWASH_BROKER_URL": f"filesystem://{folder}/broker",
        "HOTWASH_TOKEN": TOKEN,
    }
    command = [sys.executable, "-m", "hotwash", "serve", "orchestrator", "--port", str(port)]
    with subprocess.Popen(command, env=os.environ | settings) as process:
        try:
            url, watched = f"http://127.0.0.1:{port}", psutil.Process(process.pid)
            # It warms its other parts up in the background at first.
            while not is_ready(url) or watched.cpu_percent(1) > 5:
                assert process.poll() is None, "the orchestrator stopped"
                time.sleep(0.1)
            with hotwash.Client(url, TOKEN) as client:
                yield client, watched
        finally:
            process.terminate()


def push_singly(url, dataset, records, clients, idempotent=False):
    """Push each record alone, over bare sockets so that the clients take little of the machine."""
    bodies = enumerate([json.dumps([record]) for record in records])

    async def client():
        reader, writer = await asyncio.open_connection("127.0.0.1", int(url.rpartition(":")[2]))
        for number, body in bodies:
            once = f"Idempotency-Key: {number}\r\n" if idempotent else ""
            writer.write(
                f"POST /v1/datasets/{dataset}/runs HTTP/1.1\r\nHost: here\r\n{once}"
                f"Authorization: Bearer {TOKEN}\r\nContent-Type: application/json\r\n"
                f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
            )
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            answer = await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
            assert head.startswith(b"http/1.1 201"), answer
        writer.close()

    async def everyone():
        await asyncio.gather(*(client() for _ in range(clients)))

    start = time.perf_counter()
    uvloop.run(everyone())
    return time.perf_counter() - start


def read(folder, _):
    def row(name, mix):
        path = folder / "runs.csv"
        runs(MILLION, *mix).write_csv(path)
        assert hotwash.read_table(path).equals(pl.read_csv(path))
        peer, ours = side_by_side(
            {"peer": lambda: pl.read_csv(path), "ours": lambda: hotwash.read_table(path)}, 3
        ).values()
        return name, peer, ours, ours / peer

    columns = ["A million rows", "polars.read_csv, s", "read_table, s", "Ratio"]
    print_table(columns, (row(*item) for item in MIXES.items()))


def push(folder, database):
    path, names = folder / "runs.csv", count()
    runs(MILLION).write_csv(path)
    with orchestrator(folder, database) as (client, _):
        calls = {
            "peer": lambda: pl.read_csv(path),
            "ours": lambda: client.push(f"whole-{next(names)}", path),
        }
        peer, ours = side_by_side(calls, 3).values()
    print_table(["polars.read_csv, s", "Push, s", "Ratio"], [(peer, ours, ours / peer)])


def rate(folder, database):
    records = runs(5000).to_dicts()

    def row(client, process, clients, guarded):
        name = f"rate-{clients}-{guarded}"
        if guarded:
            client.declare(name, key="run_id")
        before = sum(process.cpu_times()[:2])
        seconds = push_singly(client.url, name, records, clients, idempotent=guarded)
        busy = sum(process.cpu_times()[:2]) - before
        assert client.dataset(name).rows == len(records)
        return clients, guarded, round(len(records) / seconds), 1000 * busy / len(records)

    columns = ["Clients", "Key column and Idempotency-Key", "Pushes a second", "CPU ms a push"]
    with orchestrator(folder, database) as served:
        cases = [(8, False), (32, False), (32, True)]
        print_table(columns, (row(*served, *case) for case in cases))


def load(folder, database):
    frame = runs(100_000)
    with orchestrator(folder, database) as (client, _):
        client.push("whole", frame)
        push_singly(client.url, "tiny", frame.to_dicts(), clients=128)

    def loaded(name):
        # A new connection has nothing cached.
        db = Database(database)
        try:
            return datasets.load(db, datasets.snapshot(db, name)).frame
        finally:
            db.close()

    assert loaded("tiny").sort("run_id").equals(loaded("whole").sort("run_id"))
    calls = {"whole": lambda: loaded("whole"), "tiny": lambda: loaded("tiny")}
    whole, tiny = side_by_side(calls, 15).values()
    print_table(["Pushed whole, s", "100,000 pushes, s", "Ratio"], [(whole, tiny, tiny / whole)])


_MEASURE = """
import sys, time, hotwash
hotwash.read_table(sys.argv[1])
peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024
before, start = peak(), time.process_time()
hotwash.read_table(sys.argv[2])
print(time.process_time() - start, peak() - before)
"""


def growth(folder, _):
    """Each file is read in a fresh Linux process, so that its peak memory is its own."""
    european = {"separator": ";", "decimal_comma": True}
    cases = {
        "clean CSV": ("csv", 500_000, lambda n, path: runs(n).write_csv(path)),
        "decimal commas": ("csv", 50_000, lambda n, path: runs(n).write_csv(path, **european)),
        "NDJSON": ("ndjson", 20_000, lambda n, path: runs(n).write_ndjson(path)),
        "xlsx": ("xlsx", 3_000, lambda n, path: runs(n).write_excel(path)),
        "columns of 200 rows": (
            "csv",
            500,
            lambda n, p: runs(200, n // 2, n // 2 - 3).write_csv(p),
        ),
    }

    def row(name, suffix, size, write):
        first, path = folder / f"first.{suffix}", folder / f"runs.{suffix}"
        write(size, path)
        runs(50).write_csv(first)
        command = [sys.executable, "-c", _MEASURE, first, path]
        seconds, memory = map(float, subprocess.check_output(command).split())
        return name, size, round(path.stat().st_size / 2**20, 1), seconds, round(memory)

    rows = (
        row(name, suffix, size * times, write)
        for name, (suffix, size, write) in cases.items()
        for times in (1, 10)
    )
    print_table(["File", "Size", "MB", "CPU s", "Extra peak MB"], rows)


PARTS = {"read": read, "push": push, "rate": rate, "load": load, "growth": growth}

if __name__ == "__main__":
    parser = arguments(__doc__, PARTS)
    parser.add_argument("--database", help="an empty database's URL; by default, SQLite")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        PARTS[options.part](Path(scratch), options.database or f"sqlite:///{scratch}/hotwash.db")
