"""Who answers `hotwash label`: a person at the terminal, or a column that holds the answers."""

import getpass
import signal
import sys
import time
from collections.abc import Mapping, Sequence
from typing import Any

from rich.console import Console

from hotwash.cli.label.session import Question, Reply
from hotwash.cli.label.sparkline import sparkline
from hotwash.reports.blocks import Cell, Facts, Text
from hotwash.reports.page import format_cell
from hotwash.reports.terminal import printable, renderable
from hotwash.schemas.base import Label
from hotwash.schemas.features import fold_word

_COMMANDS = {"?": "unsure", "u": "undo", "d": "doubts", "a": "audit", "q": "quit"}


class Person:
    """Reads replies from standard input and writes to standard error, which leaves the report
    alone on standard output."""

    def __init__(
        self, classes: Sequence[Label], criteria: str | None, units: Mapping[str, str]
    ) -> None:
        self.name, self._criteria, self._units = _user(), criteria, units
        self._console = Console(stderr=True)
        # Polars has reads resume after Ctrl-C, which would leave the prompt waiting for Enter.
        signal.siginterrupt(signal.SIGINT, True)
        # Numbers stand for words only, since the key 1 for the class 0 would invite mistakes.
        numbered = not any(fold_word(label).lstrip("-").isdigit() for label in classes)
        keys = {str(key): label for key, label in enumerate(classes, 1)} if numbered else {}
        self._labels = keys | {fold_word(label): label for label in classes}
        shortcuts = {key: word for key, word in _COMMANDS.items() if key not in self._labels}
        self._commands = shortcuts | {word: word for word in _COMMANDS.values()}
        offered = [f"{key} {label}" for key, label in keys.items()] or list(map(str, classes))
        offered += [
            f"{key} {word}" if key in shortcuts else word for key, word in _COMMANDS.items()
        ]
        self._menu = " | ".join(offered)

    def reply(self, question: Question) -> Reply:
        facts: dict[str, Cell] = {n: self._shown(n, v) for n, v in question.values.items()}
        criteria = [Text("Criteria", self._criteria)] if self._criteria else []
        taken = f", taken {question.summary}" if question.summary else ""
        run = Facts(f"{question.heading} (row {question.row}){taken}", facts)
        self._console.print("", renderable([*criteria, run, *_over_time(question)]), "")
        start = time.monotonic()
        while True:
            print(f"{printable(self._menu)}\n> ", end="", file=sys.stderr, flush=True)
            if not (line := sys.stdin.readline()):
                return Reply("quit")
            typed, _, note = (
                (line, "", "") if fold_word(line) in self._labels else line.partition("#")
            )
            word, seconds = fold_word(typed), round(time.monotonic() - start, 1)
            action: Any = self._commands.get(word)
            if word in self._labels or action == "unsure":
                return Reply("answer", self._labels.get(word), note.strip() or None, seconds)
            if action:
                return Reply(action)
            self.hear("Type one of these, with # and a note after it if you like.")

    def hear(self, news: str) -> None:
        print(printable(news), file=sys.stderr)

    def _shown(self, name: str, value: Label | None) -> Cell:
        if value is None:
            return None
        # Experts judge against thresholds, so they see every digit.
        text = str(value) if type(value) in (int, float) else format_cell(value)
        return f"{text} {self._units.get(name, '')}".strip()


class Oracle:
    """Answers with each row's known label, and is unsure where that is blank."""

    name = "oracle"

    def __init__(self, labels: Mapping[int, Label | None]) -> None:
        self._labels = labels

    def reply(self, question: Question) -> Reply:
        return Reply("answer", self._labels[question.row])

    def hear(self, news: str) -> None:
        pass


def _over_time(question: Question) -> list[Facts]:
    if not question.series or not (first := question.series[0]).steps:
        return []
    title = f"Over {first.step}: {first.steps[0]:.10g} to {first.steps[-1]:.10g}"
    return [Facts(title, {series.name: sparkline(series) for series in question.series})]


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "expert"
