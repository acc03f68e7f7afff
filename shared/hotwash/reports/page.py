"""A whole report as blocks: its warnings, its own view, and what it read."""

from collections import defaultdict
from pkgutil import resolve_name

from hotwash.reports.blocks import Block, Cell, Facts, Text
from hotwash.schemas.analysis import Report, Scope
from hotwash.schemas.registry import Analysis

_MOST_NAMES = 30


def report_blocks(analysis: Analysis, report: Report) -> list[Block]:
    cautions = [*report.warnings, *report.scope.notes]
    how: dict[str, Cell] = {"Method": report.method, "Device": _devices(report)}
    return [
        *([Text("Take care", "\n".join(cautions))] if cautions else []),
        *resolve_name(analysis.view)(report),
        Facts("What was read", _scope_facts(report.scope) | how),
    ]


def format_cell(cell: Cell) -> str:
    """A value as people read it: four significant digits, and no exponent for everyday sizes."""
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, float):
        return f"{cell:,.0f}" if 1e3 <= abs(cell) < 1e12 else f"{cell:.4g}"
    return str(cell)


def exact_number(number: object) -> str:
    """Every digit, for a number that is the user's own."""
    return str(number).removesuffix(".0")


def _devices(report: Report) -> str:
    if not report.gpu_steps:
        return report.device
    return f"{report.device} for {' and '.join(report.gpu_steps)}; cpu for the rest"


def _scope_facts(scope: Scope) -> dict[str, Cell]:
    replicates = f", in {scope.scenarios:,} scenarios" if scope.scenarios else ""
    facts: dict[str, Cell] = {"Rows": f"{scope.rows:,}{replicates}", "Inputs": _names(scope.inputs)}
    if scope.targets:
        facts["Targets"] = _names(scope.targets)
    if scope.where:
        facts["Filter"] = scope.where
    if scope.rows_left_out:
        facts["Rows left out"] = "\n".join(f"{r.count:,}: {r.reason}" for r in scope.rows_left_out)
    by_reason = defaultdict(list)
    for column in scope.columns_left_out:
        by_reason[column.reason].append(column.name)
    if by_reason:
        lines = (f"{_names(names)}: {reason}" for reason, names in by_reason.items())
        facts["Columns left out"] = "\n".join(lines)
    return facts


def _names(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more
