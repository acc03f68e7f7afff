"""One export and the truth about it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.exports.formats import FileFormat


@dataclass(frozen=True)
class Failures:
    """Runs that failed. The last step of each holds the code in place of its numeric results."""

    code: float
    cause: str
    """The setting that makes runs fail. It is active only if it also moves the target."""
    runs: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Export:
    """A simulator's output, and what each of its columns and rows truly is."""

    number: int
    layout: str
    design: str
    noise: str
    frame: pl.DataFrame
    """The table, without the file's preamble or index column."""
    file_format: FileFormat
    target: str
    settings: tuple[str, ...]
    """Every column that the experiment set and varied."""
    active: tuple[str, ...]
    """The settings that move the target."""
    result_kinds: dict[str, str]
    """Each result but the target, and how it relates to the target."""
    aliases: tuple[str, ...]
    """Columns that name a plan whose levers are settings. Either an id or a setting is right."""
    step: str | None
    entity: str | None
    run_of_row: np.ndarray
    """Each row's run. A replicate is a run of its own, and a lost run leaves a gap."""
    group_of_row: np.ndarray
    """Each row's design point, or Saltelli block: the rows that a fold must keep together."""
    failures: Failures | None

    @property
    def name(self) -> str:
        return f"{self.number:03}_{self.layout}_{self.design}_noise-{self.noise}"

    @property
    def results(self) -> tuple[str, ...]:
        """Every column that the simulator produced, but the target."""
        return tuple(self.result_kinds)

    @property
    def runs(self) -> int:
        """The number of runs in the table, failed ones included."""
        return len(np.unique(self.run_of_row))

    def write(self, folder: Path) -> Path:
        """Write the file into a folder as its program would, and return its path."""
        path = folder / f"{self.name}{self.file_format.suffix}"
        path.write_text(self.file_format.text(self.frame), encoding="utf-8")
        return path
