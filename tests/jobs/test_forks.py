import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from hotwash.jobs.forks import ForkServer
from tests.jobs.forked import LIBRARIES


def test_a_trainers_job_finds_the_libraries_loaded_and_can_use_their_threads():
    server = ForkServer("hotwash_trainer.fork_server")
    with server.fork("tests.jobs.forked:train_on_threads") as (_, pipe):
        assert pipe.poll(120)
        assert pipe.recv() == list(LIBRARIES)


@pytest.mark.parametrize("service", ["trainer", "miner"])
def test_a_fork_server_starts_no_threads_and_leaves_cuda_alone(service):
    printed = subprocess.check_output(
        [sys.executable, "-m", "tests.jobs.forked", f"hotwash_{service}.fork_server"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"OMP_NUM_THREADS": "2"},
    )
    assert json.loads(printed) == {"new_threads": 0, "asked_of_cuda": []}
