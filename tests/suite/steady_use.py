"""Pushes, labels, jobs and scores that go on while faults happen, with a ledger of the answers."""

import itertools
import threading
import uuid
from collections import Counter

import numpy as np
import polars as pl

from hotwash.errors import Unavailable


def table(rows=300):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 3)).round(3)
    frame = pl.DataFrame(x, schema=["a", "b", "c"])
    return frame.with_columns(total=pl.col("a") + pl.col("b"), high=pl.col("a") > 0)


def set_up(client):
    """A dataset `fixed`, and a live model `rules`."""
    client.push("fixed", table())
    job = client.submit("classify", "fixed", {"target": "high", "model": "rules"})
    assert client.wait(job.id, 400).state == "succeeded"


class SteadyUse:
    """Each request is sent until it is acknowledged, as `hotwash.Client` does for its users."""

    def __init__(self, new_client, pause_s=0.05, job_pause_s=2.0):
        self.new_client, self.name = new_client, f"steady-{uuid.uuid4().hex[:8]}"
        with new_client() as client:
            client.create_campaign(self.name, "fixed")
        self.pushed, self.labeled, self.jobs, self.errors = [], [], [], []
        self.scores = Counter()
        self.done = threading.Event()
        pauses = {self._push: 1, self._label: 4, self._score: 0.5}
        pauses = {work: pause_s * factor for work, factor in pauses.items()}
        self.threads = [
            threading.Thread(target=self._repeat, args=item, daemon=True)
            for item in (pauses | {self._submit: job_pause_s}).items()
        ]
        for thread in self.threads:
            thread.start()

    def stop_and_check(self, excused=None):
        """Everything acknowledged is there once, and every job ended once, which it returns.

        A job has succeeded and stored one model, or has the `excused` error and stored none.
        """
        self.done.set()
        for thread in self.threads:
            thread.join()
        assert not self.errors, self.errors
        assert all((self.pushed, self.labeled, self.jobs, self.scores["answered"]))
        with self.new_client(patience_s=120) as client:
            assert client.runs(self.name)["number"].to_list() == self.pushed
            assert self.labeled == client.campaign_answers(self.name)["note"].to_list()
            ended = [client.wait(job_id, 300) for job_id in self.jobs]
            errors = {job.error or job.state for job in ended if job.state != "succeeded"}
            assert errors <= {excused}, errors
            made_by = [version.job for version in client.model(self.name).versions]
            assert sorted(made_by) == sorted(job.id for job in ended if job.state == "succeeded")
        return ended

    def _repeat(self, work, pause_s):
        with self.new_client(patience_s=0 if work == self._score else 180) as client:
            for number in itertools.count():
                try:
                    work(client, number)
                except Exception as error:
                    self.errors.append(f"{work.__name__} {number}: {error!r}")
                if self.done.wait(pause_s):
                    return

    def _push(self, client, number):
        client.push(self.name, [{"number": number, "value": number / 7}])
        self.pushed.append(number)

    def _label(self, client, number):
        label = ["satisfied", "unsatisfied"][number % 2]
        client.answer(self.name, number % 300, label, note=f"answer {number}")
        self.labeled.append(f"answer {number}")

    def _submit(self, client, number):
        params = {"target": "high", "model": self.name, "seed": number}
        self.jobs.append(client.submit("classify", "fixed", params).id)

    def _score(self, client, number):
        try:
            result = client.score("rules", [{"a": 2.0, "b": 0, "c": 0, "total": 2.0}]).results[0]
        except Unavailable:
            self.scores["unanswered"] += 1
        else:
            assert result.label is True
            self.scores["answered"] += 1
