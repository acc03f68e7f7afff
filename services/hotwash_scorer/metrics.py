"""What the scorer counts, and the page that Prometheus reads."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from prometheus_client import Metric, generate_latest

from hotwash.schemas.base import Label
from hotwash_scorer.counters import Counters, Series
from hotwash_scorer.rows import STATES, Batch

_FAMILIES = {
    "hotwash_scorer_requests": ("counter", "Requests for scores, by HTTP status."),
    "hotwash_scorer_request_seconds": ("histogram", "Time taken to answer a request for scores."),
    "hotwash_scorer_database_up": ("gauge", "1 if the last poll of the database succeeded."),
    "hotwash_model_live_version": ("gauge", "The version that answers unless one is pinned."),
    "hotwash_model_rows": ("counter", "Rows received, by whether they could be used."),
    "hotwash_model_inputs": ("counter", "Unusual values received, by field and state."),
    "hotwash_model_input_share": ("gauge", "The share of all values received in each state."),
    "hotwash_model_score": ("histogram", "Scores given."),
    "hotwash_model_labels": ("counter", "Labels given."),
}
# Every status that the scoring routes give. Any other is counted as 400.
_STATUSES = (200, 400, 401, 403, 404, 413, 422, 500, 503)
# Histogram edges: finest around the promised millisecond, and up to the largest request.
_SECONDS = (5e-5, 1e-4, 2.5e-4, 5e-4, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 10.0)


def _series(name: str, **labels: object) -> Series:
    return name, tuple((key, str(value)) for key, value in labels.items())


def _histogram(name: str, edges: Iterable[float], **labels: object) -> list[Series]:
    """The sum, and then each bucket's own count. `exposition` accumulates them."""
    buckets = [_series(f"{name}_bucket", **labels, le=edge) for edge in (*edges, "+Inf")]
    return [_series(f"{name}_sum", **labels), *buckets]


class Traffic:
    """The number and the duration of requests for scores, kept in `counters`."""

    def __init__(self, counters: Counters) -> None:
        requests = [_series("hotwash_scorer_requests_total", status=code) for code in _STATUSES]
        self._requests = counters.block(requests)
        self._seconds = counters.block(_histogram("hotwash_scorer_request_seconds", _SECONDS))

    def count(self, status: int, seconds: float) -> None:
        """One request, which got this HTTP `status` after so many `seconds`."""
        self._requests[_STATUSES.index(status if status in _STATUSES else 400)] += 1
        self._seconds[0] += seconds
        self._seconds[1 + bisect_left(_SECONDS, seconds)] += 1


class Drift:
    """What one version of a model is sent, and what it answers.

    Args:
        counters: Where the counts are kept.
        digest: The hash of the model's file. Its counts are shown while that file is stored.
        fields: The names of the model's inputs.
        edges: The upper edges of the histogram of scores, for a model that gives scores.
        labels: The classes, for a model that gives labels.
        version: The Prometheus labels that name this version.
    """

    def __init__(
        self,
        counters: Counters,
        digest: str,
        fields: Sequence[str],
        edges: Sequence[float],
        labels: Sequence[Label],
        **version: object,
    ) -> None:
        self._edges = edges
        self._places = {label: place for place, label in enumerate(labels)}
        rows = [
            _series("hotwash_model_rows_total", **version, outcome=outcome)
            for outcome in ("scored", "refused")
        ]
        inputs = [
            _series("hotwash_model_inputs_total", **version, field=field, state=state)
            for field in fields
            for state in STATES
        ]
        answers = [_series("hotwash_model_labels_total", **version, label=x) for x in labels]
        answers = answers or _histogram("hotwash_model_score", edges, **version)
        block = counters.block([*rows, *inputs, *answers], digest)
        self._rows = block[: len(rows)]
        self._inputs = block[len(rows) : len(rows) + len(inputs)]
        self._answers = block[len(rows) + len(inputs) :]

    def count_inputs(self, batch: Batch) -> None:
        """Count the rows of `batch`, and take its unusual values from it."""
        self._rows[0] += len(batch.matrix)
        if batch.errors:
            self._rows[1] += len(batch.errors)
        while batch.unusual:
            self._inputs[batch.unusual.pop()] += 1

    def count_scores(self, scores: list[float]) -> None:
        """Add `scores` to the histogram."""
        counts = self._answers
        edges = self._edges
        counts[0] += sum(scores)
        for score in scores:
            counts[1 + bisect_left(edges, score)] += 1

    def count_labels(self, labels: list[Label]) -> None:
        """Count each of the `labels` that were given."""
        for label in labels:
            if label in self._places:
                self._answers[self._places[label]] += 1


def exposition(
    counters: Counters, live: Mapping[str, int], digests: set[str], database_up: bool
) -> bytes:
    """Every worker's `counters` in Prometheus's format, for the model files with these `digests`.

    `live` is each model's live version, and `database_up` whether the last poll succeeded.
    """
    totals = counters.totals(digests)
    samples = [
        *_accumulated(totals),
        *_shares(totals),
        *((_series("hotwash_model_live_version", model=name), live[name]) for name in live),
        (_series("hotwash_scorer_database_up"), database_up),
    ]
    families = {name: Metric(name, text, kind) for name, (kind, text) in _FAMILIES.items()}
    for (name, labels), value in samples:
        family = families.get(name) or families[name.rpartition("_")[0]]
        family.add_sample(name, dict(labels), value)
    return generate_latest(_Collected(list(families.values())))


@dataclass
class _Collected:
    families: list[Metric]

    def collect(self) -> list[Metric]:
        return self.families


def _accumulated(totals: Mapping[Series, float]) -> Iterator[tuple[Series, float]]:
    buckets: dict[Series, dict[str, float]] = defaultdict(dict)
    for (name, labels), count in totals.items():
        if name.endswith("_bucket"):
            buckets[name, labels[:-1]][labels[-1][1]] = count
        else:
            yield (name, labels), count
    for (name, labels), counts in buckets.items():
        so_far = 0.0
        for edge in sorted(counts, key=float):
            so_far += counts[edge]
            yield (name, (*labels, ("le", edge))), so_far
        yield (name.removesuffix("bucket") + "count", labels), so_far


def _shares(totals: Mapping[Series, float]) -> Iterator[tuple[Series, float]]:
    rows: dict[object, float] = defaultdict(float)
    counts: dict[tuple[tuple[str, str], ...], list[float]] = defaultdict(list)
    for (name, labels), count in totals.items():
        if name == "hotwash_model_rows_total":
            rows[labels[:2]] += count
        elif name == "hotwash_model_inputs_total":
            counts[*labels[:2], labels[-1]].append(count)
    for labels, by_field in counts.items():
        values = rows[labels[:2]] * len(by_field)
        yield ("hotwash_model_input_share", labels), sum(by_field) / max(values, 1)
