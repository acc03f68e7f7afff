"""The file in which `hotwash label` keeps every answer, one JSON line each. It only grows."""

import os
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from hotwash.errors import InvalidInput
from hotwash.schemas.analysis import EVERY_ROW
from hotwash.schemas.base import Label, Schema


class Entry(Schema):
    kind: Literal["answer", "undo", "audit"]
    at: datetime
    row: int = -1
    """An undo without one takes back the audit that has just begun."""
    label: Label | None = None
    """None in an answer means unsure."""
    note: str | None = None
    expert: str = "expert"
    seconds: float | None = None
    values: dict[str, Label | None] = Field(default_factory=dict)
    """The run as the expert saw it, so that a changed table can't take another run's label."""
    cells: dict[str, Label | None] = Field(default_factory=dict)
    """Where `values` sum up several rows, and so change as steps are added, the row's own."""
    per_run: list[str] | None = None
    """What was taken for a run. None is from release 0.2.0, which took each row for a run."""
    rows: list[int] = Field(default_factory=list)
    guesses: list[Label] = Field(default_factory=list)
    """An audit's sample, and the frozen model's label for each of its rows."""


class Journal:
    """Without a path, the entries last only as long as the command."""

    def __init__(self, path: Path | None) -> None:
        if path and not os.access(path if path.exists() else path.parent, os.W_OK):
            raise InvalidInput(f"Can't save answers in {str(path)!r}; name a file with --answers.")
        self.path, self.entries = path, _read(path) if path and path.exists() else []

    @property
    def per_run(self) -> list[str]:
        """How the latest sitting made one row of a run's steps."""
        if not self.entries:
            return []
        latest = self.entries[-1].per_run
        return [EVERY_ROW] if latest is None else latest

    @property
    def read_settings(self) -> bool:
        """Whether release 0.2.0 began it, whose model read an experiment's settings too."""
        return bool(self.entries) and self.entries[0].per_run is None

    def add(self, entry: Entry) -> None:
        """Return once the entry is on disk."""
        if self.path is not None:
            with self.path.open("a", encoding="utf-8") as file:
                file.write(entry.model_dump_json(exclude_defaults=True) + "\n")
                file.flush()
                os.fsync(file.fileno())
        self.entries.append(entry)


def _read(path: Path) -> list[Entry]:
    data, entries = path.read_bytes(), []
    for number, line in enumerate(data.splitlines(keepends=True), 1):
        try:
            entries += [Entry.model_validate_json(line)] if line.strip() else []
        except ValidationError:
            if line.endswith(b"\n") or not line.startswith(b'{"kind":'[: len(line)]):
                raise InvalidInput(
                    f"Line {number} of {str(path)!r} is not a saved answer; mend or remove it, or "
                    "name another file with --answers."
                ) from None
            # A crash cut the last line short, before its answer was acknowledged.
            os.truncate(path, len(data) - len(line))
            return entries
    if data and not data.endswith(b"\n"):
        with path.open("ab") as file:
            file.write(b"\n")
    return entries
