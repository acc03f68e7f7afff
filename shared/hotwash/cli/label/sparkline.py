"""A series as one line of a terminal."""

import numpy as np

from hotwash.reports.page import format_cell
from hotwash.schemas.arrays import FloatArray
from hotwash.schemas.labeling import Series

BARS = "▁▂▃▄▅▆▇█"
# With a name, a value and a range beside it, this many characters fit a line of 80.
WIDTH = 30
# The same for a result in words.
MOST_WORDS = 6


def sparkline(series: Series) -> str:
    """Such as `▁▃█▆▂ 0 to 57`. A space stands for a blank."""
    values = np.array(series.values, dtype=np.float64)
    if np.isnan(values).all():
        return ""
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    if series.categories:
        return _changes(series.categories, values)
    heights = (values - low) / (high - low or 1.0)
    usual = np.nanmedian(heights)
    # Each character covers as much time, though the points of a long run lie unevenly.
    edges = np.linspace(series.steps[0], series.steps[-1], min(WIDTH, len(heights)) + 1)
    line = ""
    for stretch in np.split(heights, np.searchsorted(series.steps, edges[1:-1])):
        if not len(stretch):
            line += line[-1]
        elif np.isnan(stretch).all():
            line += " "
        else:
            # A character covers several steps, and shows the most unusual, so that no peak is lost.
            height = stretch[np.nanargmax(np.abs(stretch - usual))]
            line += BARS[round(height * (len(BARS) - 1))]
    return f"{line} {_number(low)} to {_number(high)}"


def _changes(categories: list[str], codes: FloatArray) -> str:
    known = codes[~np.isnan(codes)].astype(np.int64)
    words = [categories[code] for code in known[np.diff(known, prepend=-1) != 0]]
    if len(words) > MOST_WORDS:
        words[MOST_WORDS - 2 : -1] = ["…"]
    return " → ".join(words)


def _number(value: float) -> str:
    return format_cell(int(value) if value.is_integer() else value)
