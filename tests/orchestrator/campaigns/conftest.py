import io

import numpy as np
import polars as pl
import pytest

from hotwash.jobs.process import _analyse
from hotwash.store import leases


class Opened:
    """A campaign `c` on a dataset `d`, called over HTTP. `truth` stands in for the experts."""

    def __init__(self, api, db, database_url):
        self.api, self.db, self.database_url = api, db, database_url
        self.runs = pl.DataFrame()

    def push(self, frame):
        assert self.api.post("/v1/datasets/d/runs", json=frame.to_dicts()).status_code == 201
        self.runs = pl.concat([self.runs, frame], how="diagonal_relaxed")

    def create(self, **settings):
        return self.api.post("/v1/campaigns", json={"name": "c", "dataset": "d", **settings})

    def get(self, path="", who=None, **params):
        return self.api.get(f"/v1/campaigns/c{path}", headers=who, params=params)

    def post(self, path, who=None, **body):
        return self.api.post(f"/v1/campaigns/c{path}", headers=who, json=body or None)

    def status(self, who=None):
        return self.get(who=who).json()

    def next(self, who=None, **body):
        return self.post("/next", who, **body).json()

    def truth(self, row):
        return "satisfied" if self.runs["x"][row] + self.runs["y"][row] > 0 else "unsatisfied"

    def wrong(self, row):
        return "satisfied" if self.truth(row) == "unsatisfied" else "unsatisfied"

    def answer(self, row, who=None, **body):
        label = {} if body.get("unsure") else {"label": self.truth(row)}
        response = self.post("/labels", who, row=row, **label | body)
        assert response.status_code == 201, response.text
        return response.json()

    def answer_with(self, row, label, who=None):
        response = self.post("/labels", who, row=row, label=label)
        assert response.status_code == 201, response.text
        return response.json()

    def label(self, most, who=None):
        """Answer the next runs, and return their rows."""
        rows = []
        while len(rows) < most and (row := self.next(who)["row"]) is not None:
            self.answer(row, who)
            rows.append(row)
        return rows

    def work(self, job):
        """Run a submitted job as a worker would, and return it."""
        assert job.status_code == 202, job.text
        return self.run(job.json()["id"], job.json()["queue"])

    def run(self, job_id, queue):
        claim = leases.claim(self.db, queue, "worker", job_id)
        leases.succeed(self.db, claim, _analyse(self.database_url, claim, lambda *_: None))
        return self.api.get(f"/v1/jobs/{claim.id}").json()

    def submit(self, kind, **params):
        return self.api.post("/v1/jobs", json={"kind": kind, "dataset": "d", "params": params})

    def export(self, **params):
        return pl.read_csv(io.BytesIO(self.get("/export", **params).content))


@pytest.fixture
def runs():
    def draw(count=200, seed=0):
        rng = np.random.default_rng(seed)
        x, y = rng.normal(size=(2, count)).round(4)
        return pl.DataFrame({"x": x, "y": y, "plan": np.where(x > 0, "bold", "timid")})

    return draw


@pytest.fixture
def suite(api, db, database_url):
    return Opened(api, db, database_url)


@pytest.fixture
def campaign(suite, runs):
    suite.push(runs())
    assert suite.create(criteria="Satisfied when x + y > 0.").status_code == 201
    return suite


@pytest.fixture
def experts(bearer):
    return [bearer("expert", f"expert-{number}") for number in (1, 2, 3)]
