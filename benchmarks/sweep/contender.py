"""One side of one race, in a process of its own: contender hotwash|peer KIND FILE.

It prints `ready` when it has imported and read, `cold` when it has worked once, as a script would
have, and then the seconds that the work takes in a warm process.
"""

import statistics
import sys
import time
from functools import partial

from benchmarks.sweep.tasks import TARGET_OF, TARGETS, params

ENOUGH_S, MOST_REPEATS = 1.5, 7


def hotwash_work(kind, path):
    from hotwash import analyse, read_table

    table = read_table(path)
    # A first call loads libraries and kernels, which a long run would otherwise count.
    analyse(kind, table.sort("verdict", nulls_last=True).head(400), params(kind))
    return partial(analyse, kind, table, params(kind))


def peer_work(kind, path):
    import pandas as pd

    from benchmarks.sweep import peers

    table = pd.read_csv(path)
    work = getattr(peers, kind)()
    return partial(work, table.drop(columns=list(TARGETS)), table.get(TARGET_OF[kind]))


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main(side, kind, path):
    work = {"hotwash": hotwash_work, "peer": peer_work}[side](kind, path)
    print("ready", flush=True)
    times = [seconds(work)]
    print("cold", flush=True)
    while sum(times) < ENOUGH_S and len(times) < MOST_REPEATS:
        times.append(seconds(work))
    print(statistics.median(times[1:] or times), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
