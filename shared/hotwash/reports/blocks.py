"""The pieces from which a view builds a report's page.

They hold plain values. The terminal and HTML renderers format and escape them, and add the
report's summary, warnings and scope themselves. The terminal shows no figures.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

Cell = str | int | float | bool | None


@dataclass(frozen=True)
class Text:
    title: str
    text: str


@dataclass(frozen=True)
class Facts:
    """A few named values."""

    title: str
    facts: dict[str, Cell]


@dataclass(frozen=True)
class Grid:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    terminal_rows: int | None = 25
    """How many rows the terminal shows. None shows them all."""
    page_rows: int = field(default=1000, kw_only=True)
    """How many rows a page shows. Its download holds them all."""
    exact: bool = False
    """The numbers are users' own, so a page shows every digit."""


@dataclass(frozen=True)
class Bars:
    """Horizontal bars, from the top down. `marked` bars stand out."""

    title: str
    axis: str
    names: Sequence[str]
    values: Sequence[float]
    marked: Sequence[bool] | None = None


@dataclass(frozen=True)
class Series:
    name: str
    x: Sequence[float] | Sequence[str]
    y: Sequence[float]


@dataclass(frozen=True)
class Lines:
    title: str
    x_axis: str
    y_axis: str
    series: Sequence[Series]


@dataclass(frozen=True)
class Scatter:
    """Points, with the line y = x where `diagonal` is set."""

    title: str
    x_axis: str
    y_axis: str
    x: Sequence[float]
    y: Sequence[float]
    diagonal: bool = False


@dataclass(frozen=True)
class HeatMap:
    """`signed` values run from -1 to 1. `marked` rows and columns stand out."""

    title: str
    rows: Sequence[str]
    columns: Sequence[str]
    values: Sequence[Sequence[float | None]]
    signed: bool = False
    marked: Sequence[str] = ()


@dataclass(frozen=True)
class Network:
    """Named nodes, joined by `(one, other, strength)` edges."""

    title: str
    edges: Sequence[tuple[str, str, float]]


Figure = Bars | Lines | Scatter | HeatMap | Network
Block = Text | Facts | Grid | Figure
