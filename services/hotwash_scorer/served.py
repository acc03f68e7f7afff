"""One version of a model, ready to answer."""

import math
import timeit
from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson

from hotwash.analyses.rulebase.model import RuleBase
from hotwash.errors import InvalidInput
from hotwash.learning.model import Model
from hotwash.schemas.arrays import FloatArray
from hotwash.schemas.base import Label
from hotwash.schemas.features import Feature
from hotwash.schemas.scoring import ServedModel
from hotwash_scorer.counters import Counters
from hotwash_scorer.metrics import Drift
from hotwash_scorer.rows import Batch, RowReader

Columns = dict[str, list[Any]]
"""Each field of an answer, with one value for each usable row."""
Result = dict[str, Any]

_TURN_S = 0.001
"""How long a large request's kernel may hold the event loop: the latency that we promise."""
_TURN_CELLS = 1500
"""How many inputs and outputs Python may handle in a turn, to keep within the same time."""
_PROBE_ROWS = 64
"""Enough to time a row and to find the range of the scores, and few enough to load quickly."""
_SCORE_BUCKETS = 12
"""About how many the histogram of scores has. Each is one more series for Prometheus to keep."""
_LARGEST_SCORE = 1e300
"""Below it, the sum of a request's scores stays finite."""
_THREAT_OUTPUTS = ("score", "low", "high", "rank")


class Served:
    """Building one runs the model, so that no request waits for a kernel to load.

    Args:
        name: The name under which clients ask for it.
        version: Its number under that name.
        digest: The hash of its file.
        model: What that file holds.
        counters: Where its inputs and answers are counted.
    """

    def __init__(
        self, name: str, version: int, digest: str, model: Model, counters: Counters
    ) -> None:
        self.name = name
        self.version = version
        self.model = model
        self.fields = [feature.name for feature in model.features]
        self.read = RowReader(model.features, model.takes_unseen_words).read
        self.opening = orjson.dumps({"model": name, "version": version})[:-1] + b',"results":'
        """The JSON with which every answer begins."""

        probe = _probe(model.features)
        self.sample = model.outputs(probe)
        """Its outputs on a few synthetic rows, which show their names and their range."""
        timings = timeit.repeat(lambda: model.outputs(probe), number=1, repeat=3)
        row_s = min(timings) / len(probe)
        self.is_slow = row_s > _TURN_S
        # A threat model's number of outputs is near enough for the other kinds.
        row_cells = len(self.fields) + len(_THREAT_OUTPUTS)
        self.turn_rows = int(min(_TURN_S / row_s, _TURN_CELLS / row_cells)) or 1
        """How many rows the event loop may handle before other requests get their turn."""

        self.ranks = "score" in self.sample
        """Whether it gives scores, to which `scoring` adds each row's `rank` in its request."""
        self.outputs = [*self.sample, "rank"] if self.ranks else list(self.sample)
        self.labels: list[Label] = [] if self.ranks else list(getattr(model, "classes", []))
        self._has_threat_outputs = tuple(self.outputs) == _THREAT_OUTPUTS
        edges = _round_edges(self.sample["score"]) if self.ranks else []
        self.drift = Drift(
            counters, digest, self.fields, edges, self.labels, model=name, version=version
        )

    def describe(self) -> ServedModel:
        """What a client needs to know to call it."""
        return ServedModel(
            name=self.name,
            version=self.version,
            kind=self.model.kind,
            targets=self.model.targets,
            fields=self.model.features,
            outputs=self.outputs,
            labels=self.labels,
        )

    def predict(self, batch: Batch) -> Columns:
        """The outputs for `batch`. A row whose score overflows becomes one of its errors."""
        if not len(batch.matrix):
            return {name: [] for name in self.sample}
        columns = {name: array.tolist() for name, array in self.model.outputs(batch.matrix).items()}
        if self.ranks and not math.isfinite(sum(columns["score"])):
            finite = np.abs(columns["score"]) < _LARGEST_SCORE
            batch.refuse(
                finite, "The row is so far outside the training range that it has no score."
            )
            return self.predict(batch)
        return columns

    def explain(self, batch: Batch) -> Columns:
        """The outputs for `batch`, and their grounds."""
        columns = self.predict(batch)
        matrix = batch.matrix
        if not len(matrix):
            return columns
        if isinstance(self.model, RuleBase):
            rules = self.model.rules
            units = self.model.units
            columns["reason"] = [rules[number - 1].premise(units) for number in columns["rule"]]
        elif explanation := self.model.explain(matrix):
            base, contributions = explanation
            columns["base"] = [float(base)] * len(matrix)
            columns["contributions"] = [
                dict(zip(self.fields, row, strict=True)) for row in contributions.tolist()
            ]
        else:
            raise InvalidInput(f"A {self.model.kind} model has no explanations; leave out explain.")
        return columns

    def results(self, batch: Batch, columns: Columns) -> list[Result]:
        """One for each row of `batch`, in order, from its `columns`. They are counted for drift."""
        if self.labels:
            self.drift.count_labels(columns["label"])
        elif self.ranks:
            self.drift.count_scores(columns["score"])

        ids = batch.ids
        if batch.errors:
            ids = [identity for row, identity in enumerate(ids) if row not in batch.errors]
        if self._has_threat_outputs and len(columns) == len(_THREAT_OUTPUTS):
            # A literal is three times as quick to build as `dict(zip(...))`. The columns are all as
            # long as `ids`, so `zip` need not check.
            results = [
                {"id": identity, "score": score, "low": low, "high": high, "rank": rank}
                for identity, score, low, high, rank in zip(ids, *columns.values())  # noqa: B905
            ]
        else:
            names = ["id", *columns]
            rows = zip(ids, *columns.values(), strict=True)
            results = [dict(zip(names, row, strict=True)) for row in rows]
        for row, error in batch.errors.items():
            blank = dict.fromkeys(self.outputs)
            results.insert(row, {"id": batch.ids[row], **blank, "error": error})
        for row, warnings in batch.warnings.items():
            results[row]["warnings"] = warnings
        return results


def _probe(features: Sequence[Feature]) -> FloatArray:
    """Rows spread over the training ranges: the same ones in every worker."""
    rng = np.random.default_rng(0)
    matrix = np.empty((_PROBE_ROWS, len(features)))
    for column, feature in enumerate(features):
        if feature.type == "category":
            matrix[:, column] = rng.integers(len(feature.words) or 1, size=_PROBE_ROWS)
        else:
            spread = rng.normal(feature.mean, feature.std, _PROBE_ROWS)
            matrix[:, column] = np.clip(spread, feature.min, feature.max)
    return matrix


def _round_edges(scores: FloatArray) -> list[float]:
    """Round numbers that span the scores, as a histogram's edges."""
    finite = scores[np.isfinite(scores)]
    low = float(finite.min()) if len(finite) else 0.0
    high = float(finite.max()) if len(finite) else 0.0
    least = max(high - low, abs(high) * 1e-6) / _SCORE_BUCKETS or 1.0
    unit = 10.0 ** math.floor(math.log10(least))
    step = next(unit * times for times in (1, 2, 5, 10, 20) if unit * times >= least)
    places = range(math.floor(low / step) - 1, math.ceil(high / step) + 2)
    return [float(f"{place * step:.12g}") for place in places]
