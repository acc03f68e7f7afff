"""Random faults on real processes under steady pushes, labels, jobs and scoring.

It fails unless everything acknowledged is there once, and every job has ended once.
"""

import random
import signal
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress

import psutil

from benchmarks.harness import arguments, print_table
from hotwash.serving.readiness import is_ready
from tests.servers import eventually
from tests.suite.processes import Services, is_gone, running_backend
from tests.suite.steady_use import SteadyUse, set_up

WORKERS = ("miner", "miner-2")
# Chance can pick one job's process three times, and that job is then meant to fail.
KILLED_THREE_TIMES = (
    "The job's process was killed by SIGKILL, perhaps for lack of memory, for the last of 3 tries."
)


class Faults:
    def __init__(self, services, backend, rng):
        self.services, self.backend, self.rng = services, backend, rng

    def kill_a_job_process(self):
        with suppress(psutil.NoSuchProcess):
            eventually(lambda: self.services.job_processes(self._busy_worker()))[0].kill()

    def kill_a_busy_worker(self):
        name = self._busy_worker()
        family = self.services.running[name].children(recursive=True)
        self._restart(name)
        eventually(lambda: all(map(is_gone, family)), 30)

    def terminate_a_busy_worker(self):
        self._restart(self._busy_worker(), signal.SIGTERM)

    def freeze_a_busy_worker(self):
        frozen = self.services.freeze(self._busy_worker())
        time.sleep(13)
        frozen.resume()

    def kill_the_orchestrator(self):
        self._restart("orchestrator")
        self.services.wait_until_ready()

    def empty_redis(self):
        self.backend.redis.stop()
        time.sleep(self.rng.uniform(0, 2))
        self.backend.redis.start()

    def crash_postgresql(self):
        self.backend.postgres.stop(self.rng.choice(["fast", "immediate"]))
        time.sleep(self.rng.uniform(0, 2))
        self.backend.postgres.start()
        eventually(lambda: is_ready(self.services.url))

    def _busy_worker(self):
        def busy():
            for name, process in self.services.running.items():
                assert process.poll() is None, f"{name} died: {self.services.log(name)[-3000:]}"
            return [name for name in WORKERS if self.services.job_processes(name)]

        return self.rng.choice(eventually(busy, 120))

    def _restart(self, name, number=signal.SIGKILL):
        self.services.stop(name, number)
        self.services.start_again(name)


def main():
    parser = arguments(__doc__, ["embedded", "servers"])
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    weights = {
        Faults.kill_a_job_process: 8,
        Faults.kill_a_busy_worker: 4,
        Faults.terminate_a_busy_worker: 3,
        Faults.freeze_a_busy_worker: 1,
        Faults.kill_the_orchestrator: 4,
    }
    if options.part == "servers":
        weights |= {Faults.empty_redis: 3, Faults.crash_postgresql: 3}
    rng = random.Random(options.seed)
    chosen = rng.choices(list(weights), list(weights.values()), k=options.faults)
    with (
        tempfile.TemporaryDirectory() as folder,
        running_backend(options.part, folder) as backend,
        closing(Services(folder, *backend.urls)) as services,
    ):
        for name in ("orchestrator", "scorer", *WORKERS):
            services.start(name)
        services.wait_until_ready()
        with services.client() as client:
            set_up(client)
        use, faults = SteadyUse(services.client, job_pause_s=1.0), Faults(services, backend, rng)
        for fault in chosen:
            fault(faults)
            time.sleep(rng.uniform(0.2, 1.2))
        ended = use.stop_and_check(excused=KILLED_THREE_TIMES)
    counts = Counter(fault.__name__.replace("_", " ") for fault in chosen)
    print_table(["Fault", "Times"], counts.most_common())
    totals = {
        "Pushes": len(use.pushed),
        "Labels": len(use.labeled),
        "Jobs": len(ended),
        "Run again": sum(job.attempts > 1 for job in ended),
        "Killed three times": sum(job.state == "failed" for job in ended),
        "Scores": use.scores["answered"],
        "Scores failed": use.scores["unanswered"],
    }
    print_table(list(totals), [list(totals.values())])


if __name__ == "__main__":
    main()
