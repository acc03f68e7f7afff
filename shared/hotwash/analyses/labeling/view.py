"""A labeling report's page."""

from collections.abc import Sequence

from hotwash.reports.blocks import Bars, Block, Cell, Facts, Grid, HeatMap
from hotwash.schemas.labeling import Audit, LabelReport, Rate, Share

# Beyond this many groups the bars' names can't be read, and the table serves better.
_MOST_BARS = 40


def view(report: LabelReport) -> list[Block]:
    """The blocks that show a `report`, in a terminal or on a page."""
    facts: dict[str, Cell] = {"By experts": report.by_experts, "By the model": report.by_model}
    if report.oracle_accuracy is not None:
        facts["The model's that match the oracle"] = f"{report.oracle_accuracy:.1%}"
    blocks = [Facts("Labels", facts), *share_blocks(report.shares)]
    if report.audit:
        blocks += audit_blocks(report.audit)
    if report.doubts:
        rows = [
            (doubt.row, doubt.label, doubt.suggested, f"{doubt.probability:.0%}")
            for doubt in report.doubts
        ]
        columns = ["Row", "Label", "The model suggests", "Probability"]
        blocks.append(Grid("Labels worth a second look", columns, rows, terminal_rows=10))
    if report.by_model:
        tenths = [f"{tenth * 10}% to {tenth * 10 + 10}%" for tenth in range(10)]
        blocks.append(Bars("The model's confidence", "Runs", tenths[::-1], report.confidence[::-1]))
    return blocks


def share_blocks(shares: Sequence[Share]) -> list[Block]:
    """A table of the overall `shares`. Any groups get a table too, and a figure."""
    blocks: list[Block] = [_share_grid("Shares", [share for share in shares if not share.group])]
    if grouped := [share for share in shares if share.group]:
        blocks.append(_share_grid(f"Shares by {' and '.join(grouped[0].group)}", grouped))
        blocks += _share_figure([share for share in grouped if share.label == shares[0].label])
    return blocks


def audit_blocks(audit: Audit) -> list[Block]:
    """An `audit`'s accuracy: overall, by class and by expert."""
    overall: dict[str, Cell] = {
        "Accuracy": _rate(audit.accuracy),
        "Unsure answers": audit.unsure,
        "Confidence of each interval": f"{audit.level:.2%}, and 95% over all audits",
    }
    by_class = [(each.label, _rate(each.recall), _rate(each.precision)) for each in audit.classes]
    blocks: list[Block] = [
        Facts(f"Audit {audit.number}", overall),
        Grid("Accuracy by class", ["Label", "Found by the model", "Right when given"], by_class),
    ]
    if audit.experts:
        rows = [(approval.expert, _rate(approval.agreement)) for approval in audit.experts]
        blocks.append(Grid("Approval by expert", ["Expert", "Agrees with the model"], rows))
    return blocks


def _rate(rate: Rate) -> str | None:
    if rate.value is None:
        return None
    return f"{rate.value:.1%} of {rate.runs} ({rate.interval})"


def _share_grid(title: str, shares: list[Share]) -> Grid:
    columns = [*shares[0].group, "Label", "Share", "95% interval", "Out of", "Judged by experts"]
    rows = [
        (
            *share.group.values(),
            share.label,
            f"{share.share:.1%}",
            f"{share.low:.1%} to {share.high:.1%}",
            share.runs,
            share.by_experts,
        )
        for share in shares
    ]
    return Grid(title, columns, rows, terminal_rows=50)


def _share_figure(shares: list[Share]) -> list[Block]:
    """One label's shares: a map for two columns, and bars otherwise."""
    title = f"Share of {shares[0].label}"
    values = {tuple(map(str, share.group.values())): share.share for share in shares}
    if len(shares[0].group) == 2:
        rows, columns = (list(dict.fromkeys(names)) for names in zip(*values, strict=True))
        cells = [[values.get((row, column)) for column in columns] for row in rows]
        return [HeatMap(title, rows, columns, cells)]
    names = [", ".join(key) for key in values]
    return [Bars(title, "Share", names, list(values.values()))] if len(names) <= _MOST_BARS else []
