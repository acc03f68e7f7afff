"""Two orchestrators, two scorers and three workers on separate test hosts, with links cut.

The hosts are network namespaces on a private bridge, so this needs root and iproute2.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from functools import partial

from benchmarks.harness import print_table
from hotwash.client import Client
from hotwash.serving.readiness import is_ready
from tests.servers import eventually
from tests.suite.faults import BRIEF, assert_one_result
from tests.suite.processes import HOTWASH, TOKEN, Services, running_backend
from tests.suite.steady_use import SteadyUse, set_up

NAMES = [
    "orchestrator-1",
    "orchestrator-2",
    "scorer-1",
    "scorer-2",
    "trainer-1",
    "trainer-2",
    "miner-1",
]
HUB = "10.77.0.1"
ADDRESSES = {name: f"10.77.0.{10 + number}" for number, name in enumerate(NAMES)}
LINKS = {name: f"link{number}" for number, name in enumerate(NAMES)}
URLS = {name: f"http://{address}:8600" for name, address in ADDRESSES.items()}


def ip(words):
    subprocess.run(["ip", *words.split()], check=True)


def add_host(stack, name):
    host = f"hotwash-{os.getpid()}-{name}"
    ip(f"netns add {host}")
    stack.callback(ip, f"netns delete {host}")
    ip(f"link add {LINKS[name]} master hub up type veth peer name eth0 netns {host}")
    ip(f"-n {host} address add {ADDRESSES[name]}/24 dev eth0")
    ip(f"-n {host} link set eth0 up")
    return ["ip", "netns", "exec", host]


def client_of(number, **options):
    scorer = URLS[f"scorer-{number}"]
    return Client(URLS[f"orchestrator-{number}"], TOKEN, scorer_url=scorer, **options)


def cut_a_workers_link(services, client):
    """The seconds until another worker has its job."""
    job_id = client.submit("screen", "fixed", BRIEF | {"epochs": 100}).id
    # By now the job has read its runs, so it can finish without the network.
    eventually(lambda: client.job(job_id).progress > 0)
    [name] = eventually(lambda: [n for n in NAMES[4:6] if services.job_processes(n)])
    ip(f"link set {LINKS[name]} down")
    start = time.monotonic()
    eventually(lambda: client.job(job_id).attempts == 2)
    seconds = time.monotonic() - start
    assert_one_result(client, job_id, attempts=2)
    ip(f"link set {LINKS[name]} up")
    eventually(lambda: "The lease was lost" in services.log(name))
    assert_one_result(client, job_id, attempts=2)
    eventually(lambda: sum(w.alive for w in client.queues().queues[0].workers) == 2)
    return seconds


def main():
    ip("link set lo up")
    ip("link add hub up type bridge")
    ip(f"address add {HUB}/24 dev hub")
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        hosts = {name: add_host(stack, name) for name in NAMES}
        backend = stack.enter_context(running_backend("servers", folder, HUB))
        services = stack.enter_context(closing(Services(folder, *backend.urls)))
        for name, inside in hosts.items():
            serve = ["serve", name.partition("-")[0], "--host", ADDRESSES[name], "--port", "8600"]
            services.start(name, [*inside, *HOTWASH, *serve])
        eventually(lambda: all(is_ready(URLS[name]) for name in NAMES[:4]), 120)
        client = stack.enter_context(client_of(1))
        set_up(client)
        eventually(lambda: sum(len(queue.workers) for queue in client.queues().queues) == 3, 120)

        uses = [SteadyUse(partial(client_of, number)) for number in (1, 2)]
        seconds = cut_a_workers_link(services, client)
        services.stop("orchestrator-2")
        services.start_again("orchestrator-2")
        # Each orchestrator's clients are checked through the other one.
        for use, other in zip(uses, (2, 1), strict=True):
            use.new_client = partial(client_of, other)
            use.stop_and_check()
    print_table(
        ["Seconds to take over", "Pushes", "Labels", "Jobs", "Scores", "Scores failed"],
        [
            [
                seconds,
                *(
                    sum(len(getattr(use, what)) for use in uses)
                    for what in ("pushed", "labeled", "jobs")
                ),
                *(sum(use.scores[what] for use in uses) for what in ("answered", "unanswered")),
            ]
        ],
    )


if __name__ == "__main__":
    if sys.argv[1:] == ["inside"]:
        main()
    else:
        # The bridge lives in a namespace of its own, so nothing touches this machine's network.
        os.execvp("unshare", ["unshare", "--net", sys.executable, "-m", __spec__.name, "inside"])
