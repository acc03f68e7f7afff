"""How a table was read."""

from hotwash.errors import counted
from hotwash.reports.blocks import Block, Cell, Grid, Text
from hotwash.schemas.columns import ColumnDescription, Description

_WORDS_SHOWN = 4


def headline(description: Description) -> str:
    origin = (
        description.format,
        description.encoding,
        description.separator and f"separator {description.separator!r}",
        description.sheet and f"sheet {description.sheet!r}",
    )
    how = f" ({', '.join(filter(None, origin))})" if description.format else ""
    rows, columns = counted(description.rows, "row"), counted(len(description.columns), "column")
    return f"{rows} and {columns}{how}. {description.structure}".strip()


def view(description: Description) -> list[Block]:
    columns = ("Column", "Type", "Role", "Missing", "Values")
    rows = [_row(column) for column in description.columns]
    blocks: list[Block] = [Grid("Columns", columns, rows, terminal_rows=None)]
    if remarks := description.remarks():
        blocks.append(Text("Reading", "\n".join(remarks)))
    return blocks


def _row(column: ColumnDescription) -> list[Cell]:
    name = f"{column.name} ({column.unit})" if column.unit else column.name
    return [name, column.type, column.role or "", column.missing, values_text(column)]


def values_text(column: ColumnDescription) -> str:
    values = ""
    if column.mean is not None:
        values = f"{column.min:.6g} to {column.max:.6g}, mean {column.mean:.6g}"
    elif column.earliest is not None:
        values = f"{column.earliest} to {column.latest}"
    elif column.distinct is not None:
        words = (column.words or [])[:_WORDS_SHOWN]
        more = column.distinct - len(words)
        values = (
            ", ".join(words) + f" and {more:,} more" * (more > 0)
            if words
            else f"{more:,} different"
        )
    return values
