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

_TURN_S, _TURN_CELLS = 0.001, 1500
_PROBE_ROWS = 64
_USUAL = ("score", "low", "high", "rank")


class Served:
    """Building one runs the model, so that no request waits for a kernel to load."""

    def __init__(
        self, name: str, version: int, digest: str, model: Model, counters: Counters
    ) -> None:
        self.name, self.version, self.model = name, version, model
        self.fields = [feature.name for feature in model.features]
        self.read = RowReader(model.features, model.takes_unseen_words).read
        self.opening = orjson.dumps({"model": name, "version": version})[:-1] + b',"results":'

        probe = _probe(model.features)
        self.sample = model.outputs(probe)
        timings = timeit.repeat(lambda: model.outputs(probe), number=1, repeat=3)
        row_s = min(timings) / len(probe)
        self.is_slow = row_s > _TURN_S
        self.turn_rows = int(min(_TURN_S / row_s, _TURN_CELLS / (len(self.fields) + 4))) or 1
        """How many rows the event loop may handle before other requests get their turn."""

        self.ranks = "score" in self.sample
        self.outputs = [*self.sample, "rank"] if self.ranks else list(self.sample)
        self.labels: list[Label] = [] if self.ranks else list(getattr(model, "classes", []))
        self._is_usual = tuple(self.outputs) == _USUAL
        edges = _round_edges(self.sample["score"]) if self.ranks else []
        self.drift = Drift(
            counters, digest, self.fields, edges, self.labels, model=name, version=version
        )

    def describe(self) -> ServedModel:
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
        if not len(batch.matrix):
            return {name: [] for name in self.sample}
        columns = {name: array.tolist() for name, array in self.model.outputs(batch.matrix).items()}
        if self.ranks and not math.isfinite(sum(columns["score"])):
            finite = np.abs(columns["score"]) < 1e300
            batch.refuse(
                finite, "The row is so far outside the training range that it has no score."
            )
            return self.predict(batch)
        return columns

    def explain(self, batch: Batch) -> Columns:
        """The prediction and its grounds."""
        columns, matrix = self.predict(batch), batch.matrix
        if not len(matrix):
            return columns
        if isinstance(self.model, RuleBase):
            rules, units = self.model.rules, self.model.units
            columns["reason"] = [rules[number - 1].premise(units) for number in columns["rule"]]
        elif explanation := self.model.explain(matrix):
            base, shares = explanation
            columns["base"] = [float(base)] * len(matrix)
            columns["contributions"] = [
                dict(zip(self.fields, row, strict=True)) for row in shares.tolist()
            ]
        else:
            raise InvalidInput(f"A {self.model.kind} model has no explanations; leave out explain.")
        return columns

    def results(self, batch: Batch, columns: Columns) -> list[Result]:
        """One for each row of the batch, in its order. This counts the answers in the metrics."""
        if self.labels:
            self.drift.count_labels(columns["label"])
        elif self.ranks:
            self.drift.count_scores(columns["score"])

        ids = batch.ids
        if batch.errors:
            ids = [identity for row, identity in enumerate(ids) if row not in batch.errors]
        if self._is_usual and len(columns) == len(_USUAL):
            # A literal is three times as quick to build as `dict(zip(...))`.
            results = [
                {"id": identity, "score": score, "low": low, "high": high, "rank": rank}
                for identity, score, low, high, rank in zip(ids, *columns.values())  # noqa: B905
            ]
        else:
            names, rows = ["id", *columns], zip(ids, *columns.values(), strict=True)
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
    """About a dozen round numbers that span the scores, as a histogram's edges."""
    finite = scores[np.isfinite(scores)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
    least = max(high - low, abs(high) * 1e-6) / 12 or 1.0
    unit = 10.0 ** math.floor(math.log10(least))
    step = next(unit * times for times in (1, 2, 5, 10, 20) if unit * times >= least)
    places = range(math.floor(low / step) - 1, math.ceil(high / step) + 2)
    return [float(f"{place * step:.12g}") for place in places]
