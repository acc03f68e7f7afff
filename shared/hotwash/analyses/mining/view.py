"""Association rules, as a page."""

from hotwash.reports.blocks import Block, Cell, Facts, Grid, Network
from hotwash.schemas.mining import MineReport


def view(report: MineReport) -> list[Block]:
    """The blocks that show `report`, in a terminal or a browser."""
    if not report.rules:
        return [_search(report)]
    support = "Share of consequent" if report.consequents else "Support"
    return [
        Grid(
            "Rules",
            ["Rule", support, "Confidence", "Lift", "p (corrected)"],
            [[str(r), r.support, r.confidence, r.lift, r.p_value] for r in report.rules],
            terminal_rows=15,
        ),
        Network("Associations", [(link.one, link.other, link.strength) for link in report.links]),
        Grid(
            "Associated sets",
            ["Size", "Columns"],
            [[len(names), ", ".join(names)] for names in report.associated_sets],
        ),
        _search(report),
    ]


def _search(report: MineReport) -> Facts:
    counts = report.counts
    limits = report.thresholds
    facts: dict[str, Cell] = {
        "Thresholds": (
            f"support {limits.support:g}, confidence {limits.confidence:g}, lift {limits.lift:g}, "
            f"up to {limits.max_items} items"
        ),
        "Numbers split at": limits.split,
        "Passed support and confidence": counts.candidates,
        "Rejected by lift": counts.rejected_by_lift,
    }
    if limits.alpha is not None:
        facts["Rejected as chance"] = counts.rejected_by_test
        facts["Rejected as restating a shorter rule"] = counts.rejected_as_restating
    if counts.rejected_as_design:
        facts["Rejected as restating the design"] = counts.rejected_as_design
    if counts.below_thresholds:
        facts["Pairs added from below the thresholds"] = counts.below_thresholds
    return Facts("The search", facts | {"Found": counts.found})
