"""The timings as tables, the worst gap first."""

import polars as pl

from benchmarks.harness import print_table

UNFELT_S = 0.05
"""Nobody waits for what takes less, whatever its peer takes."""
WORST = 25


def print_ranking(timings: pl.DataFrame) -> None:
    same = ["interface", "what", "shape"]
    tenth = pl.col("seconds").filter(size="tenth").first().over(same)
    timings = timings.with_columns(
        ratio=pl.col("peer") / pl.col("seconds"),
        added=pl.col("seconds") - pl.col("peer"),
        growth=pl.when(size="large").then(pl.col("seconds") / tenth),
    )
    for (interface,), part in timings.group_by("interface", maintain_order=True):
        felt = part.filter(pl.max_horizontal("seconds", "first") >= UNFELT_S)
        print(f"{interface}: {len(felt)} of {len(part)} timings take {UNFELT_S} s or more.\n")
        if interface == "job":
            _print(part.sort("added", descending=True), "Python, s", "Added, s", _added)
        elif interface in ("Python", "command"):
            _print(felt.sort("ratio"), "Peer, s", "Peer ÷ Hotwash", _ratio)
        else:
            slowest = felt.sort(pl.max_horizontal("seconds", "first") - pl.col("peer"))
            _print(
                slowest.reverse().unique("what", keep="first", maintain_order=True),
                "Peer, s",
                "Peer ÷ Hotwash",
                _ratio,
            )


def _print(part, beside, gap, show) -> None:
    part = part.head(WORST)
    plain = {"What": "what", "Shape": "shape", "Rows": "rows", "Seconds": "seconds"}
    plain |= {"First, s": "first", "Peak MB": "megabytes", "Growth": "growth", beside: "peer"}
    plain = {title: name for title, name in plain.items() if part[name].count()}
    rows = part.with_columns(pl.col("megabytes").cast(int)).iter_rows(named=True)
    print_table(
        [*plain, gap], ([*(row[name] or "" for name in plain.values()), show(row)] for row in rows)
    )


def _added(row):
    return row["added"]


def _ratio(row):
    return f"over {row['ratio']:.3g}" if row["peer_stopped"] else row["ratio"]
