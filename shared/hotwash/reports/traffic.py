"""The scorer's request rate, latency and error rate, from readings of its counters."""

import math
import threading
from collections import Counter, deque
from dataclasses import dataclass

from prometheus_client.parser import text_string_to_metric_families

from hotwash.reports.blocks import Text

WINDOW_S = 60

_PREFIX = "hotwash_scorer_"


@dataclass(frozen=True)
class Tally:
    """Requests by their status, and how many took at most each number of seconds."""

    statuses: Counter[int]
    within: Counter[float]

    def __sub__(self, earlier: "Tally") -> "Tally":
        return Tally(self.statuses - earlier.statuses, self.within - earlier.within)

    @property
    def requests(self) -> int:
        return self.statuses.total()

    def share(self, hundred: int) -> float:
        """The share of requests whose status is in that hundred."""
        count = sum(n for status, n in self.statuses.items() if status // 100 == hundred // 100)
        return count / max(self.requests, 1)

    def latency(self, share: float) -> str | None:
        """The histogram's bound on the time that this share of requests took."""
        enough = (edge for edge, n in self.within.items() if n >= share * self.within[math.inf])
        edge = min(enough, default=math.inf)
        if not self.within[math.inf]:
            return None
        return "too slow to measure" if edge == math.inf else f"≤ {1000 * edge:g} ms"


@dataclass(frozen=True)
class Traffic:
    total: Tally
    """Since the scorer started."""
    recent: Tally
    seconds: float
    """The time that `recent` covers. It is 0 at the first reading."""
    database_up: bool


class TrafficWindow:
    """The last minute's readings."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._readings: deque[tuple[float, Tally]] = deque()

    def add(self, metrics: str, now: float) -> Traffic:
        total, database_up = _read(metrics)
        with self._lock:
            readings = self._readings
            if readings and total.requests < readings[-1][1].requests:
                readings.clear()
            readings.append((now, total))
            while readings[0][0] < now - WINDOW_S:
                readings.popleft()
            since, earlier = readings[0]
        return Traffic(total, total - earlier, now - since, database_up)


def traffic_block(traffic: Traffic) -> Text:
    recent = traffic.recent
    if not recent.requests:
        return Text("Scorer", f"No request in the last {traffic.seconds:.0f} s.")
    return Text(
        "Scorer",
        f"{recent.requests / traffic.seconds:,.1f} requests a second over {traffic.seconds:.0f} s, "
        f"median {recent.latency(0.5)}, 99th percentile {recent.latency(0.99)}, "
        f"{recent.share(400):.1%} refused, {recent.share(500):.1%} errors.",
    )


def _read(metrics: str) -> tuple[Tally, bool]:
    tally, database_up = Tally(Counter(), Counter()), False
    # The lines about models can run to thousands, and are not needed.
    own = "\n".join(line for line in metrics.splitlines() if line.startswith(_PREFIX))
    for family in text_string_to_metric_families(own):
        for sample in family.samples:
            match sample.name.removeprefix(_PREFIX):
                case "requests_total":
                    tally.statuses[int(sample.labels["status"])] = int(sample.value)
                case "request_seconds_bucket":
                    tally.within[float(sample.labels["le"])] = int(sample.value)
                case "database_up":
                    database_up = bool(sample.value)
    return tally, database_up
