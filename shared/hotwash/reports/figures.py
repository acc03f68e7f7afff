"""Figure blocks as Plotly specifications. The page's script adds the theme's colours."""

import math
from collections.abc import Sequence
from functools import singledispatch
from html import escape
from typing import Any
from unicodedata import east_asian_width

import numpy as np

from hotwash.reports.blocks import Bars, HeatMap, Lines, Network, Scatter
from hotwash.schemas.arrays import FloatArray

Spec = dict[str, Any]

_BLUE, _ORANGE = "#2f7fd1", "#d1603d"
_MOST_WRITTEN_CELLS = 120
_HEIGHT = 260
_LONGEST_TICK = 32
_LONGEST_TITLE = 48
_MOST_TICKS = 60


@singledispatch
def plotly_spec(figure: object) -> Spec:
    """`data` and `layout`, in SVG traces only, since WebGL ones need `eval`."""
    raise TypeError(f"{type(figure).__name__} is not a figure")


@plotly_spec.register
def _bars(figure: Bars) -> Spec:
    marked = [True] * len(figure.names) if figure.marked is None else figure.marked
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": list(figure.values),
        "y": list(range(len(figure.names))),
        "hovertext": [_plain(name) for name in figure.names],
        "hovertemplate": "%{hovertext}: %{x:.4g}<extra></extra>",
        "marker": {
            "color": [_ORANGE if value < 0 else _BLUE for value in figure.values],
            "opacity": [1.0 if mark else 0.3 for mark in marked],
        },
    }
    bold = [name for name, mark in zip(figure.names, figure.marked or (), strict=False) if mark]
    axes = {
        "xaxis": _axis(figure.axis),
        "yaxis": _named_axis(figure.names, bold, autorange="reversed"),
    }
    return {"data": [trace], "layout": {"height": _height(figure.names), **axes}}


@plotly_spec.register
def _lines(figure: Lines) -> Spec:
    words = any(isinstance(x, str) for series in figure.series for x in series.x)
    traces = [
        {
            "type": "scatter",
            "mode": "markers" if words or len(series.x) == 1 else "lines",
            "marker": {"size": 10},
            "name": _plain(series.name),
            "x": [_plain(x) if isinstance(x, str) else x for x in series.x],
            "y": list(series.y),
        }
        for series in figure.series
    ]
    x_axis = _axis(figure.x_axis) | {"type": "category" if words else "linear"}
    return {
        "data": traces,
        "layout": {"height": _HEIGHT, "xaxis": x_axis, "yaxis": _axis(figure.y_axis)},
    }


@plotly_spec.register
def _scatter(figure: Scatter) -> Spec:
    points = {"x": list(figure.x), "y": list(figure.y), "marker": {"opacity": 0.65}}
    traces: list[Spec] = [{"type": "scatter", "mode": "markers", "name": "", **points}]
    if figure.diagonal and len(figure.x):
        ends = [min(*figure.x, *figure.y), max(*figure.x, *figure.y)]
        line = {"line": {"color": "#888", "dash": "dot", "width": 1}, "hoverinfo": "skip"}
        traces.append({"type": "scatter", "mode": "lines", "x": ends, "y": ends, **line})
    axes = {"xaxis": _axis(figure.x_axis), "yaxis": _axis(figure.y_axis)}
    return {"data": traces, "layout": {"height": _HEIGHT, "showlegend": False, **axes}}


@plotly_spec.register
def _heat_map(figure: HeatMap) -> Spec:
    # Colours fade to nothing at zero, so one scale suits both themes.
    faint = "rgba(47,127,209,0.06)"
    below = [[0, _ORANGE], [0.499, "rgba(209,96,61,0.06)"], [0.501, faint]]
    values = [value for row in figure.values for value in row if value is not None]
    roomy = len(values) <= _MOST_WRITTEN_CELLS and len(figure.columns) <= 12
    trace: Spec = {
        "type": "heatmap",
        "z": [list(row) for row in figure.values],
        "x": [_plain(name) for name in figure.columns],
        "y": [_plain(name) for name in figure.rows],
        "hovertemplate": "%{y}<br>%{x}<br>%{z:.3g}<extra></extra>",
        "colorscale": [*(below if figure.signed else [[0, faint]]), [1, _BLUE]],
        "zmin": -1 if figure.signed else min([0, *values]),
        "zmax": 1 if figure.signed else max(values, default=1),
        "colorbar": {"thickness": 12, "outlinewidth": 0},
        **({"texttemplate": "%{z:.2f}"} if roomy else {}),
    }
    layout: Spec = {
        "height": _height(figure.rows) + (120 if len(figure.columns) > 12 else 0),
        "xaxis": _named_axis(figure.columns, figure.marked, type="category"),
        "yaxis": _named_axis(figure.rows, figure.marked, type="category", autorange="reversed"),
    }
    traces = [trace]
    if len(figure.rows) > _MOST_TICKS:
        # Only some rows have a tick, so the marks go on the diagonal.
        marks = [_plain(name) for name in {*figure.rows} & {*figure.columns} & {*figure.marked}]
        dots = {"mode": "markers", "marker": {"color": "#e8a21a", "size": 6}, "hoverinfo": "skip"}
        traces.append({"type": "scatter", "x": sorted(marks), "y": sorted(marks), **dots})
        layout["xaxis"]["range"] = [-0.5, len(figure.columns) - 0.5]
        layout["yaxis"] |= {"range": [len(figure.rows) - 0.5, -0.5], "autorange": False}
    return {"data": traces, "layout": layout}


@plotly_spec.register
def _network(figure: Network) -> Spec:
    names = list(dict.fromkeys(name for edge in figure.edges for name in edge[:2]))
    index = {name: position for position, name in enumerate(names)}
    edges = [(index[one], index[other]) for one, other, _ in figure.edges]
    places = _spring_layout(len(names), edges).round(4)
    ends = [point for one, other in edges for point in (places[one], places[other], (None, None))]
    links = {
        "mode": "lines",
        "x": [x if x is None else float(x) for x, _ in ends],
        "y": [y if y is None else float(y) for _, y in ends],
        "line": {"color": "rgba(128,128,128,0.5)", "width": 1},
        "hoverinfo": "skip",
    }
    nodes = {
        "mode": "markers+text" if len(names) <= _MOST_TICKS else "markers",
        "x": places[:, 0].tolist(),
        "y": places[:, 1].tolist(),
        "text": [_plain(_shortened(name)) for name in names],
        "hovertext": [_plain(name) for name in names],
        "textposition": "top center",
        "textfont": {"size": 11},
        "marker": {"size": 10, "color": _BLUE},
        "hoverinfo": "text",
        "cliponaxis": False,
    }
    hidden = {"visible": False, "range": [-1.15, 1.15]}
    layout = {"height": 600, "showlegend": False, "xaxis": hidden, "yaxis": hidden}
    return {"data": [{"type": "scatter", **links}, {"type": "scatter", **nodes}], "layout": layout}


def _spring_layout(count: int, edges: Sequence[tuple[int, int]]) -> FloatArray:
    """Fruchterman and Reingold's layout, with a pull to the centre that keeps islands near."""
    angles = np.linspace(0, 2 * math.pi, count, endpoint=False)
    places = np.exp(1j * angles)
    linked = np.zeros((count, count))
    for one, other in edges:
        linked[one, other] = linked[other, one] = 1.0
    linked /= np.sqrt(
        np.maximum(linked.sum(axis=0), 1) * np.maximum(linked.sum(axis=1), 1)[:, None]
    )
    spacing = 1.6 / math.sqrt(max(count, 1))
    for heat in np.linspace(0.2, 0.005, 60):
        apart = places[:, None] - places
        distance = np.maximum(np.abs(apart), 0.01)
        force = (apart * (spacing**2 / distance**2 - linked * distance / spacing)).sum(axis=1)
        force -= 3 * places
        places += force * np.minimum(1, heat / np.maximum(np.abs(force), 1e-9))
    points = np.column_stack([places.real, places.imag])
    return points / np.abs(points).max(axis=0, initial=1e-9)


def _plain(text: str) -> str:
    """Plotly reads tags and links in any text, unless they are escaped."""
    return escape(text, quote=False)


def _height(names: Sequence[str]) -> int:
    return max(220, 70 + 18 * min(len(names), _MOST_TICKS))


def _shortened(name: str, longest: int = _LONGEST_TICK) -> str:
    """Its start and its end, where similar names tend to differ. A Chinese character counts two."""
    width = sum(2 if east_asian_width(letter) in "WF" else 1 for letter in name)
    if width <= longest:
        return name
    half = len(name) * longest // width // 2
    return f"{name[:half]}…{name[1 - half :]}"


def _axis(title: str) -> Spec:
    return {
        "title": {"text": _plain(_shortened(title, _LONGEST_TITLE))},
        "automargin": True,
    }


def _named_axis(names: Sequence[str], marked: Sequence[str] = (), **more: Any) -> Spec:
    def tick(name: str) -> str:
        short = _plain(_shortened(name))
        return f"<b>● {short}</b>" if name in marked else short

    shown = range(0, len(names), math.ceil(len(names) / _MOST_TICKS) or 1)
    ticks = {"tickvals": list(shown), "ticktext": [tick(names[i]) for i in shown]}
    return {
        **ticks,
        "ticks": "",
        "ticklabelstandoff": 5,
        "automargin": True,
        "showgrid": False,
        "zeroline": False,
        **more,
    }
