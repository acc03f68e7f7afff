"""What the benchmarks share: their tables, side-by-side timing and output."""

import argparse
import statistics
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path


def arguments(doc: str | None, parts: Iterable[str]) -> argparse.ArgumentParser:
    """A parser with the part to run and the folder of real tables."""
    parser = argparse.ArgumentParser(description=doc)
    parser.add_argument("part", choices=list(parts))
    parser.add_argument("--data", type=Path, help="a folder of CSV tables, targets last")
    return parser


def side_by_side(calls: Mapping[str, Callable[[], object]], rounds: int = 5) -> dict[str, float]:
    """Each call's median seconds. Calls take turns, after one warm-up, so noise hits all alike."""
    seconds: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds + 1):
        for name, call in calls.items():
            start = time.perf_counter()
            call()
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(times[1:]) for name, times in seconds.items()}


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is ready."""
    print("| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")
    for row in rows:
        cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
    print()
