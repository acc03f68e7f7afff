"""The timings as tables: the worst gaps of each interface, and then a summary."""

import polars as pl

from benchmarks.harness import print_table

UNFELT_S = 0.05
"""Nobody waits for what takes less, whatever its peer takes."""
WORST = 20
TITLES = {
    "what": "What",
    "shape": "Shape",
    "rows": "Rows",
    "seconds": "Seconds",
    "first": "First, s",
    "megabytes": "Peak MB",
    "growth": "Growth",
    "peer": "Peer, s",
}


def print_ranking(timings):
    seconds, peer = pl.col("seconds"), pl.col("peer").cast(float)
    tenth = seconds.filter(size="tenth").first().over("interface", "what", "shape")
    timings = timings.with_columns(
        pl.col("megabytes").cast(int),
        ratio=peer / seconds,
        added=seconds - peer,
        longest=pl.max_horizontal(seconds, pl.col("first").cast(float)),
        growth=pl.when(size="large").then(seconds / tenth),
    ).filter(pl.col("size") != "tenth")
    for (interface,), part in timings.group_by("interface", maintain_order=True):
        felt = part.filter(pl.col("longest") >= UNFELT_S)
        print(f"{interface}: {len(felt)} of {len(part)} timings take {UNFELT_S} s or more.\n")
        if interface == "job":
            titles = TITLES | {"peer": "Python, s", "added": "Added, s"}
            _print_worst(felt.sort("added", descending=True), titles)
        elif interface in ("Python", "command"):
            _print_worst(felt.sort("ratio"), TITLES | {"ratio": "Speed-up"})
        else:
            # Most of these peers do next to nothing, so the seconds lost say more than the ratio.
            worst = felt.sort(pl.col("longest") - peer, descending=True)
            each_once = worst.unique("what", keep="first", maintain_order=True)
            _print_worst(each_once, TITLES | {"ratio": "Speed-up"})
    _print_summary(timings.filter(pl.col("interface").is_in(["Python", "command", "job"])))


def _print_worst(part, titles):
    shown = [name for name in titles if part[name].count()]
    rows = part.head(WORST).iter_rows(named=True)
    print_table([titles[name] for name in shown], ([_cell(r, n) for n in shown] for r in rows))


def _print_summary(timings):
    """For each analysis and size, the least and the most over the shapes."""
    columns = {
        "Python, s": ("Python", "seconds"),
        "Speed-up": ("Python", "ratio"),
        "Growth": ("Python", "growth"),
        "Command, s": ("command", "seconds"),
        "Its speed-up": ("command", "ratio"),
        "Its peak MB": ("command", "megabytes"),
        "A job adds, s": ("job", "added"),
    }

    def span(part, interface, name):
        rows = part.filter(interface=interface).drop_nulls(name).sort(name).to_dicts()
        return " to ".join(dict.fromkeys(_cell(row, name) for row in rows[:1] + rows[-1:]))

    groups = timings.sort("what", maintain_order=True).group_by("what", "size", maintain_order=True)
    rows = ([*key, *(span(part, *column) for column in columns.values())] for key, part in groups)
    print_table(["Analysis", "Size", *columns], rows)


def _cell(row, name):
    value = row[name]
    text = f"{float(f'{value:.2g}'):g}" if isinstance(value, float) else str(value or "")
    return f"over {text}" if row["peer_stopped"] and name in ("peer", "ratio") else text
