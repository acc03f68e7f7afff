"""What commands put out: files, reports on standard output, and progress on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from hotwash.atomic_write import save, user_path
from hotwash.errors import InvalidInput
from hotwash.schemas.analysis import Report
from hotwash.schemas.registry import Analysis

HtmlPath = Annotated[
    Path | None, typer.Option("--html", help="Also write the report as one self-contained page.")
]


def check_outputs(file: Path | None, *outputs: Path | None) -> None:
    """Refuse, before any work, a path that can't be written or that would replace the input."""
    file = file and user_path(file)
    for path in map(user_path, filter(None, outputs)):
        if not path.parent.is_dir() or path.is_dir():
            raise InvalidInput(f"Can't write {str(path)!r}; name a file in a folder that exists.")
        if file is not None and file.exists() and path.exists() and path.samefile(file):
            raise InvalidInput(f"Writing {str(path)!r} would replace the input; use another name.")


def show_report(analysis: Analysis, report: Report, as_json: bool, html: Path | None) -> None:
    if as_json:
        print(report.model_dump_json(indent=2))
    else:
        from hotwash.reports.page import report_blocks
        from hotwash.reports.terminal import print_blocks

        print_blocks(report_blocks(analysis, report), headline=report.summary)
    if html is not None:
        from hotwash.reports.html import standalone_page

        save(html, standalone_page(analysis, report).encode())


@contextmanager
def progress_bar() -> Iterator[Callable[[float, str], None]]:
    """A `Progress` callback that draws a bar, when standard error is a terminal."""
    if not sys.stderr.isatty():
        yield lambda share, step: None
        return
    from rich import progress
    from rich.console import Console

    from hotwash.reports.terminal import printable

    columns = (
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=1.0)
        yield lambda share, step: bar.update(task, completed=share, description=printable(step))
