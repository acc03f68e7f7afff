"""Blocks as terminal text. Users' words never become markup or control codes."""

import re
from collections.abc import Iterable

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text as Styled

from hotwash.reports.blocks import Block, Cell, Facts, Grid, Text
from hotwash.reports.page import format_cell

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_PIPE_WIDTH = 200


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that they can't drive the terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def print_blocks(blocks: Iterable[Block], headline: str | None = None) -> None:
    console = Console()
    if not console.is_terminal:
        console.width = _PIPE_WIDTH
    console.print(renderable(blocks, headline))


def renderable(blocks: Iterable[Block], headline: str | None = None) -> RenderableType:
    parts: list[RenderableType] = [_text(headline, "bold"), ""] if headline else []
    for block in blocks:
        if isinstance(block, Text | Facts | Grid):
            parts += [_text(block.title, "bold cyan"), _body(block), ""]
    return Group(*parts[:-1])


def _text(cell: Cell, style: str = "") -> Styled:
    return Styled(printable(format_cell(cell)), style)


def _body(block: Text | Facts | Grid) -> RenderableType:
    if isinstance(block, Text):
        return _text(block.text)
    if isinstance(block, Facts):
        table = Table.grid(padding=(0, 2))
        table.add_column(overflow="fold")
        table.add_column(overflow="fold")
        for name, value in block.facts.items():
            table.add_row(_text(name, "dim"), _text(value))
        return table
    rows = block.rows[: block.terminal_rows]
    if not rows:
        return _text("None.", "dim")
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(block.columns):
        numbers = any(type(row[index]) in (int, float) for row in rows)
        table.add_column(_text(name), justify="right" if numbers else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(_text, row))
    if hidden := len(block.rows) - len(rows):
        return Group(table, _text(f"and {hidden:,} more; --json or --html shows them", "dim"))
    return table
