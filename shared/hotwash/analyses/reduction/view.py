"""An indicator reduction, as a page."""

from hotwash.reports.blocks import Block, Facts, Grid, HeatMap, Text
from hotwash.schemas.reduction import Dropped, ReduceReport, ScoreShift

_LONGEST_FORMULA = 6
"""The most terms that are written out, so that a formula fits a table's cell."""


def view(report: ReduceReport) -> list[Block]:
    """The blocks that show `report`, in a terminal or a browser."""
    blocks: list[Block] = [Text("Kept", ", ".join(report.kept) or "Nothing")]
    if report.dropped:
        rows = [(d.name, d.r2, d.adjusted_r2, d.reason, _formula(d)) for d in report.dropped]
        blocks.append(Grid("Dropped", ["Indicator", "R²", "Adjusted", "Why", "Formula"], rows))
    if report.derived:
        sums = [[parent.name, parent.formula] for parent in report.derived]
        blocks.append(Grid("Parents that only sum their children", ["Parent", "Formula"], sums))
    if report.associated_sets:
        sets = [(len(names), ", ".join(names)) for names in report.associated_sets]
        blocks.append(Grid("Associated sets", ["Size", "Indicators"], sets))
    if report.cost_saved is not None:
        blocks.append(Facts("Collection", {"Cost saved": report.cost_saved}))
    if report.score:
        blocks += _score(report.score)
    if names := report.correlations.names:
        blocks.append(
            HeatMap(
                "Correlations, with dropped indicators marked",
                names,
                names,
                report.correlations.values,
                signed=True,
                marked=[indicator.name for indicator in report.dropped if indicator.name in names],
            )
        )
    return blocks


def _formula(indicator: Dropped) -> str:
    if (terms := len(indicator.explained_by)) <= _LONGEST_FORMULA:
        return indicator.formula
    first = ", ".join(indicator.explained_by[:3])
    return f"{first} and {terms - 3} more; the JSON report has the formula"


def _score(score: ScoreShift) -> list[Block]:
    before = score.weights_before
    after = score.weights_after
    moved = [name for name in before | after if before.get(name, 0.0) != after.get(name, 0.0)]
    return [
        Facts(
            "The overall score, without the dropped indicators",
            {
                "Mean change": score.mean_change,
                "Largest change": score.max_change,
                "Rank correlation": score.rank_correlation,
                "Places that a run moves, on average": score.mean_rank_change,
                "Places that a run moves, at most": score.max_rank_change,
                "Best tenth that stays in it": f"{score.top_kept:.0%}",
                "Constant added": score.offset,
            },
        ),
        Grid(
            "Weights that change",
            ["Indicator", "Before", "After"],
            [[name, before.get(name, 0.0), after.get(name, 0.0)] for name in moved],
        ),
    ]
