import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from hotwash.learning.threads import one_blas_thread, together
from hotwash.progress import silent


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_the_limit_holds_until_its_last_user_leaves_and_then_is_lifted():
    with threadpool_limits(2, "blas"):
        with one_blas_thread:
            assert one_blas_thread(blas_threads)() == {1}
            assert blas_threads() == {1}
        assert blas_threads() == {2}


MEET = """
from threading import Barrier
from hotwash.learning.threads import on_cores, together

barrier = Barrier(2, timeout=20)
on_cores(lambda _: barrier.wait(), range(2))
together([lambda _: barrier.wait()] * 2, lambda *_: None)
"""


def test_the_pools_run_two_tasks_at_once_under_the_test_scripts_settings():
    script = (Path(__file__).parents[2] / "scripts" / "test").read_text()
    limits = dict(re.findall(r"(\w+_NUM_THREADS)=(\d+)", script))
    subprocess.run([sys.executable, "-c", MEET], env=os.environ | limits, check=True)


def test_tasks_that_run_together_keep_their_order_and_stop_when_the_caller_is_interrupted():
    def endless(progress):
        while True:
            progress(0.5, "Going round")
            time.sleep(0.01)

    def interrupt(share, step):
        raise KeyboardInterrupt

    assert together([lambda _: 1, lambda _: 2], silent) == [1, 2]
    with pytest.raises(KeyboardInterrupt):
        together([endless, endless, endless], interrupt)
